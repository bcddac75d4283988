"""An array that is appended to in amortised constant time."""

from __future__ import annotations

import math
import mmap
import sys
from contextlib import suppress
from typing import Any

import numpy as np

from crftag.kernels.arrays import Array

_SMALL, _AMPLE = 1 << 16, 1 << 24


def mapped(shape: tuple[int, ...], dtype: np.dtype[Any], huge: bool = False) -> Array:
    """Return zeros on pages of their own. `huge` pages are quicker to fill and to read at random.

    They cost nothing until written and go back to the system when freed, where a heap would keep a
    hole for every array that it has held.
    """
    try:
        pages = mmap.mmap(-1, math.prod(shape) * dtype.itemsize, access=mmap.ACCESS_COPY)
    except OSError:
        raise MemoryError from None
    if huge and sys.platform == "linux":
        with suppress(OSError):
            pages.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(pages, dtype).reshape(shape)


def _room_for(count: int, like: Array) -> Array:
    shape = like.shape[1:]
    item = like.itemsize * math.prod(shape)
    if count * item < _SMALL:
        return np.empty((2 * count, *shape), like.dtype)
    return mapped((max(2 * count, _AMPLE // item), *shape), like.dtype)


class Growing:
    """Appending never changes what an earlier `view` holds, and never writes to `start`."""

    def __init__(self, start: Array) -> None:
        self._room = start
        self.view = start

    def __len__(self) -> int:
        return len(self.view)

    def extend(self, items: Array) -> None:
        start, end = len(self.view), len(self.view) + len(items)
        if end > len(self._room):
            self._room = _room_for(end, self.view)
            self._room[:start] = self.view
        if end > start:
            self._room[start:end] = items
            self.view = self._room[:end]
