"""The weights θ as one flat vector, and the position of each in it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crftag.kernels.arrays import Array, Floats, Ids

LANES = 8


def stride_of(labels: int) -> int:
    """Return the length of a row of labels once it is padded to whole SIMD vectors."""
    return -(-labels // LANES) * LANES


class Parts(NamedTuple):
    """Views into a flat vector, in storage order. W is the stride; padding is zero."""

    bigrams: Array  # (L, W), previous label first
    start: Array  # (W)
    end: Array  # (W)
    transitions: Array  # (E, L, W), for each transition feature
    vectors: Array  # (D, W), for each dense feature
    full: Array  # (R, W), for the first R state features
    sparse: Array  # for the other state features, parallel to `Shape.sparse_labels`


@dataclass(frozen=True, eq=False)
class Shape:
    """Which weights exist.

    State feature r < full_rows has a place for every label. Feature full_rows + k has weights only
    for `sparse_labels[sparse_offsets[k]:sparse_offsets[k + 1]]` (uint16, each label at most once).
    """

    labels: int
    transition_rows: int
    vector_rows: int
    full_rows: int
    sparse_offsets: Ids
    sparse_labels: Array

    @property
    def stride(self) -> int:
        return stride_of(self.labels)

    @property
    def state_rows(self) -> int:
        return self.full_rows + len(self.sparse_offsets) - 1

    @property
    def size(self) -> int:
        return sum(map(math.prod, self._dimensions()))

    def split(self, vector: Array) -> Parts:
        """Return views of the parts of any vector that is laid out like the weights."""
        parts, at = [], 0
        for dimensions in self._dimensions():
            size = math.prod(dimensions)
            parts.append(vector[at : at + size].reshape(dimensions))
            at += size
        return Parts(*parts)

    def zeros(self) -> Floats:
        """Return a vector of zeros that starts on a cache line, so that no load straddles two."""
        spare = np.zeros(self.size + 16, np.float32)
        skip = -spare.__array_interface__["data"][0] % 64 // 4
        return spare[skip : skip + self.size]

    def _dimensions(self) -> list[tuple[int, ...]]:
        labels, stride = self.labels, self.stride
        return [
            (labels, stride),
            (stride,),
            (stride,),
            (self.transition_rows, labels, stride),
            (self.vector_rows, stride),
            (self.full_rows, stride),
            (len(self.sparse_labels),),
        ]


@dataclass(frozen=True, eq=False)
class Weights:
    shape: Shape
    values: Floats

    @property
    def parts(self) -> Parts:
        return self.shape.split(self.values)
