"""The two sparse products of a CRF: features times weights, and marginals back onto weights."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from crftag.kernels.arrays import Array, Doubles, Floats, Ids, Offsets, ranges
from crftag.kernels.batch import Batch
from crftag.kernels.lattice import Lattice
from crftag.kernels.reference.inference import PathSums
from crftag.kernels.weights import Shape, Weights


def _distinct(ids: Array, count: int) -> tuple[Array, Array]:
    """Return sorted numbers below `count` that include the ids, and each id's place among them."""
    if 8 * len(ids) > count:  # Sorting would cost more than the unused numbers do.
        return np.arange(count), ids
    return np.unique(ids, return_inverse=True)


class StateFeatures:
    """A batch's state features as a matrix X, so that scores = X θ and gradient = Xᵀ residuals."""

    def __init__(self, batch: Batch, shape: Shape) -> None:
        from scipy.sparse import csr_array

        self.shape, self.vectors = shape, batch.vectors
        self.shared = StateFeatures(batch, shape.shared) if shape.shared else None
        offsets, rows = batch.state.offsets, batch.state.rows
        values = np.ones(len(rows)) if batch.state.values is None else batch.state.values
        full, others = (
            np.flatnonzero(rows < shape.full_rows),
            np.flatnonzero(rows >= shape.full_rows),
        )
        self.full_rows, columns = _distinct(rows[full], shape.full_rows)
        self.full = csr_array(
            (values[full].astype(np.float64), columns, full.searchsorted(offsets)),
            shape=(batch.tokens, len(self.full_rows)),
        )
        # Each weight of a sparse row links one place in θ with one cell of the flattened scores.
        sparse = rows[others].astype(np.intp) - shape.full_rows
        starts = shape.sparse_offsets[sparse]
        sizes = shape.sparse_offsets[sparse + 1] - starts
        tokens = np.repeat(np.arange(batch.tokens), np.diff(others.searchsorted(offsets)))
        self.places = ranges(starts, sizes)
        self.cells = np.repeat(tokens * shape.stride, sizes) + shape.sparse_labels[self.places]
        self.values = np.repeat(values[others].astype(np.float64), sizes)

    def times(self, weights: Weights) -> Array:
        parts = weights.parts
        scores: Array = self.full @ parts.full[self.full_rows].astype(np.float64)
        amounts = self.values * parts.sparse[self.places]
        scores += np.bincount(self.cells, amounts, scores.size).reshape(scores.shape)
        if self.vectors is not None:
            scores += np.einsum("td,dl->tl", self.vectors.astype(np.float64), parts.vectors)
        if self.shared and weights.shared:
            scores += self.shared.times(weights.shared) @ self.shared.shape.to_labels
        return scores

    def by_part(self, states: Doubles) -> Doubles | None:
        """Return for each part, if labels have any, the sum of the (T, W) amounts of its labels."""
        return None if self.shared is None else states @ self.shared.shape.to_labels.T

    def transposed_times(self, states: Doubles) -> dict[str, tuple[Array | slice, Array]]:
        """Return Xᵀ states, as the places in each kind of state weights and their amounts."""
        vectors = self.vectors
        if vectors is None:
            vectors = np.zeros((len(states), self.shape.vector_rows), np.float32)
        places, which = _distinct(self.places, len(self.shape.sparse_labels))
        sparse = np.bincount(which, self.values * states.take(self.cells), len(places))
        return {
            "vectors": (slice(None), np.einsum("td,tl->dl", vectors, states)),
            "full": (self.full_rows, self.full.T @ states),
            "sparse": (places, sparse),
        }


@dataclass
class Expectations:
    """How often each label and pair of labels occurs, summed with the sentences' weights.

    score: Σ log Z(X), or Σ the score of given paths.
    states: (T, W). bigrams: (L, W). start, end: (W).
    transitions: (E', L, W) for the transition features `transition_rows`, times their values.
    """

    score: float
    states: Doubles
    bigrams: Doubles
    start: Doubles
    end: Doubles
    transition_rows: Ids
    transitions: Doubles

    @staticmethod
    def of_sums(batch: Batch, lattice: Lattice, sums: PathSums) -> Expectations:
        assert batch.weights is not None
        total, labels = Expectations._zero(batch, lattice), lattice.labels
        weights = np.repeat(batch.weights.astype(np.float64), np.diff(batch.offsets))
        total.score = float((batch.weights * sums.log_partitions).sum())
        total.states[:, :labels] = weights[:, None] * sums.marginals()
        if (bigrams := sums.pair_totals(weights)) is not None:
            total.bigrams[:, :labels] = bigrams
            return total._with_boundaries(batch)
        for tokens, pairs in sums.pair_marginals():
            pairs *= weights[tokens, None, None]
            total.bigrams[:, :labels] += pairs.sum(axis=0)
            which, rows, values = total._transitions_at(batch, tokens)
            np.add.at(total.transitions[..., :labels], rows, values[:, None, None] * pairs[which])
        return total._with_boundaries(batch)

    @staticmethod
    def of_paths(batch: Batch, lattice: Lattice, path: Ids) -> Expectations:
        assert batch.weights is not None
        total = Expectations._zero(batch, lattice)
        weights = np.repeat(batch.weights.astype(np.float64), np.diff(batch.offsets))
        tokens = np.arange(batch.tokens)
        total.states[tokens, path] = weights
        later = np.delete(tokens, batch.offsets[:-1])
        np.add.at(total.bigrams, (path[later - 1], path[later]), weights[later])
        which, rows, values = total._transitions_at(batch, later)
        at = later[which]
        np.add.at(total.transitions, (rows, path[at - 1], path[at]), values * weights[at])
        total._with_boundaries(batch)
        assert lattice.transition_weights is not None
        total.score = float(
            (weights * lattice.scores[tokens, path]).sum()
            + (total.bigrams * lattice.bigrams).sum()
            + (total.start * lattice.start + total.end * lattice.end).sum()
            + (total.transitions * lattice.transition_weights[total.transition_rows]).sum()
        )
        return total

    def minus(self, other: Expectations) -> Expectations:
        return Expectations(
            self.score - other.score,
            self.states - other.states,
            self.bigrams - other.bigrams,
            self.start - other.start,
            self.end - other.end,
            self.transition_rows,
            self.transitions - other.transitions,
        )

    @staticmethod
    def _zero(batch: Batch, lattice: Lattice) -> Expectations:
        rows = np.unique(batch.transition.rows) if batch.transition else np.zeros(0, np.int32)
        parts = (lattice.scores, lattice.bigrams, lattice.start, lattice.end)
        states, bigrams, start, end = (np.zeros(part.shape) for part in parts)
        transitions = np.zeros((len(rows), *bigrams.shape))
        return Expectations(0.0, states, bigrams, start, end, rows, transitions)

    def _with_boundaries(self, batch: Batch) -> Expectations:
        self.start = self.states[batch.offsets[:-1]].sum(axis=0)
        self.end = self.states[batch.offsets[1:] - 1].sum(axis=0)
        return self

    def _transitions_at(self, batch: Batch, tokens: Offsets) -> tuple[Offsets, Offsets, Array]:
        """Return, for each transition feature of some tokens: which token, which row, its value."""
        if batch.transition is None:
            return tokens[:0], tokens[:0], np.zeros(0)
        offsets, values = batch.transition.offsets, batch.transition.values
        sizes = offsets[tokens + 1] - offsets[tokens]
        at = ranges(offsets[tokens], sizes)
        return (
            np.repeat(np.arange(len(tokens)), sizes),
            np.searchsorted(self.transition_rows, batch.transition.rows[at]),
            np.ones(len(at)) if values is None else values[at],
        )


@dataclass(frozen=True, eq=False)
class Change:
    """An amount to add to some places of each part of the weights."""

    shape: Shape
    amounts: dict[str, tuple[Array | slice, Array]]
    shared: Change | None = None

    @staticmethod
    def of(features: StateFeatures, counts: Expectations, by_part: Doubles | None = None) -> Change:
        """Return Σ f · counts for each weight. `by_part` replaces those of the parts."""
        whole, shared = slice(None), None
        amounts: dict[str, tuple[Array | slice, Array]] = {
            "bigrams": (whole, counts.bigrams),
            "start": (whole, counts.start),
            "end": (whole, counts.end),
            "transitions": (counts.transition_rows, counts.transitions),
        }
        by_part = features.by_part(counts.states) if by_part is None else by_part
        if features.shared and by_part is not None:
            shared = Change(features.shared.shape, features.shared.transposed_times(by_part))
        return Change(features.shape, amounts | features.transposed_times(counts.states), shared)

    def squared(self) -> Change:
        squares = {name: (at, np.square(amount)) for name, (at, amount) in self.amounts.items()}
        return Change(self.shape, squares, self.shared and self.shared.squared())

    def dot(self, vector: Floats) -> float:
        return float(sum((part[at] * amount).sum() for part, at, amount in self._within(vector)))

    def add_to_inverse(self, vector: Floats, factor: float) -> None:
        """Add factor · the amounts to 1 / vector."""
        for part, at, amount in self._within(vector):
            part[at] /= 1 + factor * part[at] * amount

    def _within(self, vector: Floats) -> list[tuple[Array, Array | slice, Array]]:
        parts = self.shape.split(vector)
        own = [(getattr(parts, name), *placed) for name, placed in self.amounts.items()]
        return own + (self.shared._within(parts.shared) if self.shared else [])

    def add_to(self, vector: Floats, factor: float = 1.0, rates: Floats | None = None) -> None:
        parts, scales = self.shape.split(vector), None if rates is None else self.shape.split(rates)
        for name, (where, amount) in self.amounts.items():
            scale = 1.0 if scales is None else getattr(scales, name)[where]
            getattr(parts, name)[where] += factor * amount * scale
        if self.shared:
            self.shared.add_to(parts.shared, factor, None if scales is None else scales.shared)
