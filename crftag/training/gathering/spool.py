"""Arrays that grow at the end: in memory up to a budget, and past it in mapped files."""

from __future__ import annotations

import mmap
from contextlib import suppress
from typing import IO

import numpy as np

from crftag.errors import LimitError, OutputError
from crftag.kernels.arrays import Array
from crftag.training import memory
from crftag.training.settings import Resources


class Store:
    """A budget of memory that several spools share."""

    def __init__(self, budget: int, folder: str | None = None) -> None:
        self.budget = budget
        self.folder = folder

    @staticmethod
    def within(resources: Resources) -> Store:
        budget = memory.available() // 4 if resources.max_memory is None else resources.max_memory
        return Store(budget, resources.temp_dir)

    def open(self) -> IO[bytes]:
        """Return a file that has no name, so that it goes with the process however that ends."""
        import tempfile

        return tempfile.TemporaryFile(prefix="crftag-", dir=self.folder)

    def refuse(self, error: OSError) -> OutputError:
        return OutputError(
            f"cannot keep features on disk: {error.strerror or error}",
            "Give a folder with more room as --temp-dir, or raise --max-memory.",
            self.folder,
        )


class Spool:
    def __init__(self, store: Store, dtype: type) -> None:
        self._store = store
        self._dtype: np.dtype[np.generic] = np.dtype(dtype)
        self._held = bytearray()
        self._file: IO[bytes] | None = None
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def extend(self, items: Array) -> None:
        data = np.ascontiguousarray(items, self._dtype).reshape(-1).view(np.uint8).data
        self._length += items.size
        if self._file is None and data.nbytes <= self._store.budget:
            self._store.budget -= data.nbytes
            self._held += data
            return
        try:
            if self._file is None:
                self._file = self._store.open()
                self._file.write(self._held)
                self._store.budget += len(self._held)
                self._held = bytearray()
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            if self._file is not None:
                with suppress(OSError):  # Closing tries again to write what is buffered.
                    self._file.close()
            raise self._store.refuse(error) from None

    def finish(self) -> Array:
        """Return the items as one writable array. The spool cannot grow after this."""
        if self._file is None or not self._length:
            return np.frombuffer(self._held, self._dtype)
        try:
            with self._file:
                return np.frombuffer(mmap.mmap(self._file.fileno(), 0), self._dtype)
        except OSError as error:
            raise LimitError(
                f"cannot map the features on disk: {error.strerror or error}",
                "Mapped files count towards `ulimit -v`. Limit memory with `ulimit -d` instead.",
            ) from None
