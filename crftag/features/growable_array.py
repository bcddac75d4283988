"""An array that is appended to in amortised constant time."""

from __future__ import annotations

import math
import mmap
import sys
from contextlib import suppress
from typing import Any

import numpy as np

from crftag.kernels.arrays import Array

_MMAP_FROM_BYTES, _MIN_MMAP_BYTES = 1 << 16, 1 << 24
_HUGE_FROM_BYTES = 1 << 21  # An array that stays smaller would waste most of a huge page.


def mapped(
    shape: tuple[int, ...], dtype: np.dtype[Any], huge: bool = False, skip: int = 0
) -> Array:
    """Return zeros in an anonymous memory map. `huge` pages are faster to fill and read at random.

    The pages cost nothing until written, and return to the system when freed, where they would
    fragment the heap. skip: how many bytes at the start keep ordinary pages.
    """
    # Private pages are not shared after a fork. Windows, which has none, would keep them twice.
    access = mmap.ACCESS_WRITE if sys.platform == "win32" else mmap.ACCESS_COPY
    try:
        pages = mmap.mmap(-1, math.prod(shape) * dtype.itemsize, access=access)
    except OSError:
        raise MemoryError from None
    if huge and sys.platform == "linux":
        with suppress(OSError):
            pages.madvise(mmap.MADV_HUGEPAGE, skip)
    return np.frombuffer(pages, dtype).reshape(shape)


def _allocate(count: int, like: Array) -> Array:
    shape = like.shape[1:]
    item = like.itemsize * math.prod(shape)
    if count * item < _MMAP_FROM_BYTES:
        return np.empty((2 * count, *shape), like.dtype)
    rows = max(2 * count, _MIN_MMAP_BYTES // item)
    return mapped((rows, *shape), like.dtype, huge=True, skip=_HUGE_FROM_BYTES)


class GrowableArray:
    """Appending never changes what an earlier `view` holds, and never writes to `start`."""

    def __init__(self, start: Array) -> None:
        self._buffer = start
        self.view = start

    def __len__(self) -> int:
        return len(self.view)

    def extend(self, items: Array) -> None:
        start, end = len(self.view), len(self.view) + len(items)
        if end > len(self._buffer):
            self._buffer = _allocate(end, self.view)
            self._buffer[:start] = self.view
        if end > start:
            self._buffer[start:end] = items
            self.view = self._buffer[:end]
