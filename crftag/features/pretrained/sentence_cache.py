"""Keeps sentences' vectors on disk, for a run that extracts the features of a corpus again."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cached_property
from typing import IO

import numpy as np

from crftag.kernels.arrays import Floats

_active: ContextVar[SentenceCache | None] = ContextVar("sentence_cache", default=None)
active = _active.get


@contextmanager
def encoding_once(folder: str | None = None) -> Iterator[None]:
    """Within this block, this thread encodes no sentence twice. folder: for the temporary file."""
    with SentenceCache(folder) as cache:
        cache.callback(_active.reset, _active.set(active() or cache))
        yield


class SentenceCache(ExitStack):
    def __init__(self, folder: str | None) -> None:
        super().__init__()
        self._folder = folder
        self._places: dict[str, tuple[int, int]] = {}

    @cached_property
    def _file(self) -> IO[bytes]:
        import tempfile

        return self.enter_context(tempfile.TemporaryFile(dir=self._folder))

    def __contains__(self, key: str) -> bool:
        return key in self._places

    def add(self, key: str, vectors: Floats) -> None:
        self._places[key] = self._file.seek(0, os.SEEK_END), vectors.nbytes
        self._file.write(vectors.tobytes())

    def read(self, keys: Sequence[str]) -> Floats:
        """Return the values of these sentences' vectors, end to end."""
        data = bytearray()
        for start, size in map(self._places.__getitem__, keys):
            self._file.seek(start)
            data += self._file.read(size)
        return np.frombuffer(data, np.float32)
