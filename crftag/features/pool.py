"""The pieces of names that an extractor has met, as the arrays that the kernels read."""

from __future__ import annotations

import numpy as np

from crftag import kernels
from crftag.features.growing import Growing
from crftag.kernels.arrays import Array, Strings
from crftag.kernels.recipes import Pieces


class Pool:
    """Only ever appended to, so that an earlier `pieces()` can still spell its keys."""

    def __init__(self, start: Pieces) -> None:
        self._hashes, self._spans = Growing(start.hashes), Growing(start.spans)
        self._data, self._cells = Growing(start.data), Growing(start.cells)
        self._numbers = None if start.numbers is None else Growing(start.numbers)

    @staticmethod
    def empty(numeric: bool) -> Pool:
        pairs = np.zeros((0, 2), np.int32)
        numbers = np.zeros(0, np.float32) if numeric else None
        return Pool(Pieces(pairs.astype(np.uint64), pairs, np.zeros(0, np.uint8), numbers, pairs))

    def pieces(self) -> Pieces:
        numbers = None if self._numbers is None else self._numbers.view
        return Pieces(
            self._hashes.view, self._spans.view, self._data.view, numbers, self._cells.view
        )

    @property
    def size(self) -> int:
        """The bytes in use."""
        return sum(array.nbytes for array in self.pieces() if array is not None)

    def add_pieces(self, strings: Strings, numbers: Array | None = None) -> int:
        """Append pieces and return the number of the first."""
        first, shift = len(self._hashes), len(self._data)
        if shift + len(strings.data) > np.iinfo(np.int32).max:
            raise MemoryError
        self._hashes.extend(kernels.hashing.hash_pieces(strings))
        self._spans.extend(np.array([strings.starts, strings.ends]).T + shift)
        self._data.extend(np.frombuffer(strings.data, np.uint8))
        if self._numbers is not None:
            self._numbers.extend(np.ones(len(strings)) if numbers is None else numbers)
        return first

    def add_cells(self, firsts: Array, counts: Array) -> int:
        """Append cells and return the number of the first."""
        first = len(self._cells)
        self._cells.extend(np.array([firsts * (counts > 0), counts]).T)
        return first
