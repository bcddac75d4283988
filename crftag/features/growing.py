"""An array that is appended to in amortised constant time."""

from __future__ import annotations

import math
import mmap

import numpy as np

from crftag.kernels.arrays import Array

_SMALL, _AMPLE = 1 << 16, 1 << 24


def _room_for(count: int, like: Array) -> Array:
    shape = like.shape[1:]
    item = like.itemsize * math.prod(shape)
    if count * item < _SMALL:
        return np.empty((2 * count, *shape), like.dtype)
    # Mapped pages cost nothing until written and go back to the system when freed, where a heap
    # would keep a hole for every size that the array has had.
    try:
        pages = mmap.mmap(-1, max(2 * count, _AMPLE // item) * item, access=mmap.ACCESS_COPY)
    except OSError:
        raise MemoryError from None
    return np.frombuffer(pages, like.dtype).reshape(-1, *shape)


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
