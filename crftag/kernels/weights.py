"""The weights θ as one flat vector, and the position of each in it."""

from __future__ import annotations

import math
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from crftag.frozen import dataclass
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
    shared: Array  # the weights of the labels' parts, laid out as `Shape.shared` says
    sparse: Array  # for the other state features, parallel to `Shape.sparse_labels`


class Members(NamedTuple):
    """Label j has the parts `ids[offsets[j]:offsets[j + 1]]`, each at most once."""

    offsets: Ids
    ids: Ids


@dataclass(frozen=True, eq=False)
class Shape:
    """Which weights exist.

    State feature r < full_rows has a place for every label. Feature full_rows + k has weights only
    for `sparse_labels[sparse_offsets[k]:sparse_offsets[k + 1]]` (uint16, each label at most once).

    shared: if labels have parts, a shape with the same state and dense features whose "labels" are
        the parts. It has `members` and no transitions. A label's state score gains its parts'.
    """

    labels: int
    transition_rows: int
    vector_rows: int
    full_rows: int
    sparse_offsets: Ids
    sparse_labels: Array
    shared: Shape | None = None
    members: Members | None = None

    @property
    def stride(self) -> int:
        return stride_of(self.labels)

    @property
    def state_rows(self) -> int:
        return self.full_rows + len(self.sparse_offsets) - 1

    @property
    def size(self) -> int:
        return self.bounds[-1]

    @cached_property
    def bounds(self) -> tuple[int, ...]:
        """Return where each of the `Parts` starts, and where the last one ends."""
        return tuple(accumulate(map(math.prod, self._dimensions()), initial=0))

    @cached_property
    def to_labels(self) -> Floats:
        """For a shape of parts, return (padded parts, padded labels): 1 where one has the other."""
        assert self.members is not None
        offsets, ids = self.members
        matrix = np.zeros((self.stride, stride_of(len(offsets) - 1)), np.float32)
        matrix[ids, np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))] = 1
        return matrix

    def split(self, vector: Array) -> Parts:
        """Return views of the parts of any vector that is laid out like the weights."""
        places = zip(pairwise(self.bounds), self._dimensions(), strict=True)
        return Parts(*(vector[start:end].reshape(sizes) for (start, end), sizes in places))

    def zeros(self) -> Floats:
        """Return a vector of zeros that starts on a cache line, so that no load straddles two."""
        spare = np.zeros(self.size + 16, np.float32)
        skip = -spare.__array_interface__["data"][0] % 64 // 4
        return spare[skip : skip + self.size]

    def _dimensions(self) -> list[tuple[int, ...]]:
        labels, stride, chained = self.labels, self.stride, self.members is None
        return [
            (labels * chained, stride),
            (stride * chained,),
            (stride * chained,),
            (self.transition_rows, labels, stride),
            (self.vector_rows, stride),
            (self.full_rows, stride),
            (self.shared.size if self.shared else 0,),
            (len(self.sparse_labels),),
        ]


@dataclass(frozen=True, eq=False)
class Weights:
    shape: Shape
    values: Floats

    @property
    def parts(self) -> Parts:
        return self.shape.split(self.values)

    @property
    def shared(self) -> Weights | None:
        """Return the weights of the labels' parts, as a view."""
        return Weights(self.shape.shared, self.parts.shared) if self.shape.shared else None

    def total_vectors(self) -> Floats:
        """Return (D, W): each dense feature's weight for a label, with those for its parts."""
        vectors, shared = self.parts.vectors, self.shared
        if shared is None:
            return vectors
        total: Floats = vectors + np.einsum(
            "dp,pl->dl", shared.parts.vectors, shared.shape.to_labels
        )
        return total
