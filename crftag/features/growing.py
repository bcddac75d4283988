"""An array that is appended to in amortised constant time."""

from __future__ import annotations

import numpy as np

from crftag.kernels.arrays import Array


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
            self._room = np.empty((2 * end, *self.view.shape[1:]), self.view.dtype)
            self._room[:start] = self.view
        if end > start:
            self._room[start:end] = items
            self.view = self._room[:end]
