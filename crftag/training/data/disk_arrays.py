"""Arrays that grow at the end: in memory up to a budget, and past it in mapped files."""

from __future__ import annotations

import mmap
import os
import sys
import tempfile
from contextlib import suppress
from typing import IO

import numpy as np

from crftag.errors import LimitError, OutputError
from crftag.kernels.arrays import Array
from crftag.kernels.batch import Batch, Rows
from crftag.training.settings import Resources

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available_memory() -> int:
    """Return the least of the machine's memory, its container's, and what `ulimit` leaves."""
    limits = [sys.maxsize]
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError), open(path, encoding="ascii") as file:
            limits.append(int(file.read()))
    if sys.platform == "win32":
        import ctypes

        # MEMORYSTATUSEX is 64 bytes. It starts with that size, and its second word is the memory.
        status = (ctypes.c_uint64 * 8)(64)
        ctypes.windll.kernel32.GlobalMemoryStatusEx(status)
        limits.append(status[1])
    else:
        import resource

        for kind, line in ((resource.RLIMIT_AS, "VmSize"), (resource.RLIMIT_DATA, "VmData")):
            if (limit := resource.getrlimit(kind)[0]) > 0:
                limits.append(max(limit - _in_use(line), 1))
    return min(limit for limit in limits if limit > 0)


def _in_use(line: str) -> int:
    """Return a size from the status of this process, or 0 if the system has none."""
    with suppress(OSError, ValueError, IndexError), open("/proc/self/status", "rb") as file:
        return 1024 * int(file.read().partition(f"\n{line}:".encode())[2].split()[0])
    return 0


def require_memory(needed: int, reason: str, remedy: str) -> None:
    if needed > (available := available_memory()):
        raise LimitError(
            f"training would need about {_size(needed)} of memory for {reason}, "
            f"and {_size(available)} is available",
            remedy,
        )


def _size(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.0f} MB"


class MemoryBudget:
    """Free bytes that several arrays share, and the folder for those that do not fit."""

    def __init__(self, free: int, folder: str | None = None) -> None:
        self.free = free
        self.folder = folder

    @staticmethod
    def of(resources: Resources) -> MemoryBudget:
        free = available_memory() // 4 if resources.max_memory is None else resources.max_memory
        return MemoryBudget(free, resources.temp_dir)


class SpillArray:
    """A growing array that moves to a temporary file when it exceeds the budget."""

    def __init__(self, budget: MemoryBudget, dtype: type) -> None:
        self._budget = budget
        self._dtype: np.dtype[np.generic] = np.dtype(dtype)
        self._buffer = bytearray()
        self._file: IO[bytes] | None = None
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def extend(self, items: Array) -> None:
        data = np.ascontiguousarray(items, self._dtype).reshape(-1).view(np.uint8).data
        self._length += items.size
        if self._file is None and data.nbytes <= self._budget.free:
            self._budget.free -= data.nbytes
            self._buffer += data
            return
        folder = self._budget.folder
        try:
            if self._file is None:
                # It has no name, so it disappears however the process ends.
                self._file = tempfile.TemporaryFile(prefix="crftag-", dir=folder)  # noqa: SIM115
                self._file.write(self._buffer)
                self._budget.free += len(self._buffer)
                self._buffer = bytearray()
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            if self._file is not None:
                with suppress(OSError):  # Closing tries again to write what is buffered.
                    self._file.close()
            raise OutputError(
                f"cannot keep features on disk: {error.strerror or error}",
                "Give a folder with more room as --temp-dir, or raise --max-memory.",
                folder,
            ) from None

    def finish(self) -> Array:
        """Return the items as one writable array. No more can be added after this."""
        if self._file is None or not self._length:
            return np.frombuffer(self._buffer, self._dtype)
        try:
            with self._file:
                return np.frombuffer(mmap.mmap(self._file.fileno(), 0), self._dtype)
        except OSError as error:
            raise LimitError(
                f"cannot map the features on disk: {error.strerror or error}",
                "Mapped files count towards `ulimit -v`. Limit memory with `ulimit -d` instead.",
            ) from None


class BatchBuilder:
    """Concatenates batches into spill arrays."""

    def __init__(self, budget: MemoryBudget) -> None:
        self._offsets = _OffsetsBuilder(budget)
        self._state, self._transition = _RowsBuilder(budget), _RowsBuilder(budget)
        self._vectors, self._labels = SpillArray(budget, np.float32), SpillArray(budget, np.int32)
        self._weights = _FactorsBuilder(budget)
        self._tokens = 0

    def extend(self, batch: Batch) -> None:
        self._offsets.extend(batch.offsets)
        self._state.extend(batch.state)
        if batch.transition is not None:
            self._transition.extend(batch.transition)
        if batch.vectors is not None:
            self._vectors.extend(batch.vectors)
        if batch.labels is not None:
            self._labels.extend(batch.labels)
        self._weights.extend(batch.weights, batch.sentences)
        self._tokens += batch.tokens

    def finish(self) -> Batch:
        transition = self._transition.finish()
        return Batch(
            self._offsets.finish(),
            self._state.finish(),
            transition if len(transition.rows) else None,
            self._vectors.finish().reshape(self._tokens, -1) if len(self._vectors) else None,
            self._labels.finish() if len(self._labels) else None,
            weights=self._weights.finish(),
        )


class _OffsetsBuilder:
    def __init__(self, budget: MemoryBudget) -> None:
        self._array, self._end = SpillArray(budget, np.int64), 0
        self._array.extend(np.zeros(1))

    def extend(self, offsets: Array) -> None:
        self._array.extend(offsets[1:] + self._end)
        self._end += int(offsets[-1])

    def finish(self) -> Array:
        return self._array.finish()


class _FactorsBuilder:
    """Factors that default to 1, and are not stored until one differs."""

    def __init__(self, budget: MemoryBudget) -> None:
        self._array, self._count = SpillArray(budget, np.float32), 0

    def extend(self, values: Array | None, count: int) -> None:
        if values is not None and (values != 1).any():
            self._fill_with_ones()
            self._array.extend(values)
        self._count += count

    def finish(self) -> Array | None:
        if not len(self._array):
            return None
        self._fill_with_ones()
        return self._array.finish()

    def _fill_with_ones(self) -> None:
        while missing := self._count - len(self._array):
            self._array.extend(np.ones(min(missing, 1 << 20), np.float32))


class _RowsBuilder:
    def __init__(self, budget: MemoryBudget) -> None:
        self._offsets, self._rows = _OffsetsBuilder(budget), SpillArray(budget, np.int32)
        self._values = _FactorsBuilder(budget)

    def extend(self, rows: Rows) -> None:
        self._offsets.extend(rows.offsets)
        self._rows.extend(rows.rows)
        self._values.extend(rows.values, len(rows.rows))

    def finish(self) -> Rows:
        return Rows(self._offsets.finish(), self._rows.finish(), self._values.finish())
