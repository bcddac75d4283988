"""Splitting a corpus's features into chunks, so that a pass in NumPy needs little memory."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from crftag.kernels.arrays import Offsets
from crftag.kernels.batch import Rows

ENTRIES_AT_ONCE = 1 << 17


class Piece(NamedTuple):
    """A run of tokens, the run of their features, and how many features each token has."""

    tokens: slice
    entries: slice
    sizes: Offsets


def pieces(rows: Rows) -> Iterator[Piece]:
    marks = np.searchsorted(rows.offsets, range(0, len(rows.rows), ENTRIES_AT_ONCE))
    cuts = sorted({0, *marks.tolist(), len(rows.offsets) - 1})
    for first, last in pairwise(cuts):
        offsets = rows.offsets[first : last + 1]
        yield Piece(slice(first, last), slice(offsets[0], offsets[-1]), np.diff(offsets))
