"""The sizes and correlations of real-valued features, by which the optimisers scale their steps.

The optimisers' constants suit features that are 0 or 1. A real-valued feature is measured in a unit
that makes it like those, and features that vary together share one step.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from crftag.kernels.arrays import Array, Doubles, Floats, Offsets, offsets_of
from crftag.kernels.batch import Batch, Rows
from crftag.kernels.pieces import ENTRIES_AT_ONCE, pieces
from crftag.kernels.weights import Shape
from crftag.training.optimizers.objective import Objective

MIN_CURVATURE = 0.05  # A weaker penalty does little to hold the weight of a feature that is 0 or 1.
MOST_CORRELATED = 1024  # state features whose correlations are measured, beside the dense ones
SAMPLE_VALUES = 1 << 22  # tokens × features, from which they are measured
_LEAST_SQUARE = 1e-24  # Its inverse must stay finite in single precision.


class Moments(NamedTuple):
    """For each feature, Σ value² and Σ value⁴ over the tokens where it fires."""

    squares: Doubles
    fourths: Doubles

    def units(self, objective: Objective, multiple: Doubles | float = 1.0) -> Doubles:
        """Return the square of each feature's typical value, times `multiple`.

        Small values need large weights, so a unit goes below 1 only as far as the penalty allows.
        """
        typical = np.ones(len(self.squares))
        np.divide(self.fourths, self.squares, out=typical, where=self.squares > 0)
        least = max(2 * objective.l2 / MIN_CURVATURE, (objective.l1 / MIN_CURVATURE) ** 2)
        units: Doubles = np.maximum(typical * multiple, np.clip(least, _LEAST_SQUARE, 1.0))
        return units


@dataclass(frozen=True, eq=False)
class RealValues:
    """Features are numbered with the dense ones first, then the state ones, then the transitions.

    moments: zeros for a kind of feature that has no values.
    correlated: (K) the real-valued features with a full row of state weights.
    cosines: (K, K) their correlations about zero.
    """

    moments: Moments
    correlated: Offsets
    cosines: Doubles

    @staticmethod
    def of(objective: Objective) -> RealValues | None:
        """Measure the corpus. Return None if no feature has a value."""
        shape, loss = objective.shape, objective.loss
        found = [each for each in loss.map(partial(_moments, shape)) if each is not None]
        if not found:
            return None
        moments = Moments(*np.sum(found, axis=0))
        real = moments.squares != moments.fourths
        real[: shape.vector_rows] = True
        correlated = np.flatnonzero(real[: shape.vector_rows + shape.full_rows])
        correlated = correlated[: shape.vector_rows + MOST_CORRELATED]
        products = sum(loss.map(partial(_products, correlated)), np.zeros((len(correlated),) * 2))
        lengths = np.sqrt(np.maximum(products.diagonal(), 1e-300))
        cosines = products / lengths / lengths[:, None]
        np.fill_diagonal(cosines, 1)
        return RealValues(moments, correlated, cosines)

    def group_sizes(self) -> Doubles:
        """Return how many features each one moves with: 1 if with no other, and k for k copies."""
        sizes = np.ones(len(self.moments.squares))
        sizes[self.correlated] = np.square(self.cosines).sum(axis=0)
        return sizes

    def places(self, shape: Shape) -> Offsets:
        """Return (K, W): where the weights of the `correlated` features are in the vector."""
        dense_at = shape.bounds[4]  # The full state features follow the dense ones.
        return dense_at + self.correlated[:, None] * shape.stride + np.arange(shape.stride)


def by_weight(shape: Shape, by_feature: Array, edges: float) -> Floats:
    """Return a vector in which each weight has its feature's number.

    edges: the number for the bigrams, starts and ends.
    """
    vectors, state, transition = np.split(by_feature, _starts(shape)[1:-1])
    vector = shape.zeros()
    parts = shape.split(vector)
    parts.bigrams[:] = parts.start[:] = parts.end[:] = edges
    parts.transitions[:] = transition[:, None, None]
    blocks = [(shape, parts)]
    if shape.shared:
        blocks.append((shape.shared, shape.shared.split(parts.shared)))
    for own, block in blocks:
        block.vectors[:] = vectors[:, None]
        block.full[:] = state[: own.full_rows, None]
        block.sparse[:] = np.repeat(state[own.full_rows :], np.diff(own.sparse_offsets))
    return vector


def _starts(shape: Shape) -> Offsets:
    return offsets_of([shape.vector_rows, shape.state_rows, shape.transition_rows])


def _moments(shape: Shape, batch: Batch) -> Moments | None:
    starts = _starts(shape)
    kinds = [(batch.state, starts[1]), (batch.transition, starts[2])]
    if batch.vectors is None and all(rows is None or rows.values is None for rows, _ in kinds):
        return None
    totals = Moments(np.zeros(starts[-1]), np.zeros(starts[-1]))
    if batch.vectors is not None:
        width = shape.vector_rows
        for first in range(0, batch.tokens, step := 1 + ENTRIES_AT_ONCE // width):
            squares = np.square(batch.vectors[first : first + step], dtype=np.float64)
            totals.squares[:width] += squares.sum(axis=0)
            totals.fourths[:width] += np.einsum("td,td->d", squares, squares)
    for rows, start in kinds:
        if rows is not None and rows.values is not None:
            for piece in pieces(rows):
                squares = np.square(rows.values[piece.entries], dtype=np.float64)
                np.add.at(totals.squares[start:], rows.rows[piece.entries], squares)
                np.add.at(totals.fourths[start:], rows.rows[piece.entries], np.square(squares))
    return totals


def _products(features: Offsets, batch: Batch) -> Doubles:
    """Estimate Σ value · value for each pair of the features, from a sample of the tokens."""
    count = min(batch.tokens, SAMPLE_VALUES // max(len(features), 1))
    tokens = np.sort(np.random.default_rng(0).choice(batch.tokens, count, replace=False))
    width = 0 if batch.vectors is None else batch.vectors.shape[1]
    products = np.zeros((len(features), len(features)))
    for first in range(0, count, 2048):
        chosen = tokens[first : first + 2048]
        values = _columns(batch.state, chosen, features[width:] - width)
        if batch.vectors is not None:
            values = np.hstack([batch.vectors[chosen], values])
        products += values.T @ values
    return products * (batch.tokens / max(count, 1))


def _columns(rows: Rows, tokens: Offsets, features: Offsets) -> Doubles:
    """Return the values of some features, which are in rising order, at some tokens."""
    values = np.zeros((len(tokens), len(features)))
    if len(features):
        sizes = rows.offsets[tokens + 1] - rows.offsets[tokens]
        owners = np.repeat(np.arange(len(tokens)), sizes)
        entries = np.arange(len(owners)) + (rows.offsets[tokens] - offsets_of(sizes)[:-1])[owners]
        columns = np.searchsorted(features[:-1], rows.rows[entries])
        kept = features[columns] == rows.rows[entries]
        found = 1.0 if rows.values is None else rows.values[entries[kept]]
        np.add.at(values, (owners[kept], columns[kept]), found)
    return values
