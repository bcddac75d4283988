"""A model's weights by the names of their features and labels.

Names are bytes, and need not be UTF-8. Here a byte that is not stands as Python's surrogate escape.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from crftag.kernels.arrays import Array, Floats, Strings
from crftag.parameters import Parameters, state_weights

NONE = -1  # in place of a label


class Evidence(NamedTuple):
    """Names and weights of state features, the strongest first."""

    supporting: list[tuple[str, float]]
    opposing: list[tuple[str, float]]


class Listing(NamedTuple):
    """Weights of one kind: `state`, `transition`, `bigram`, `start` or `end`.

    Weight n is `values[n]`, for feature `names[rows[n]]` and labels `previous[n]` and `labels[n]`.
    Only transitions and bigrams have a previous label, and only states and transitions a name.
    """

    kind: str
    names: list[str]
    rows: Array
    previous: Array
    labels: Array
    values: Floats

    def take(self, which: Array | slice) -> Listing:
        arrays = self.rows[which], self.previous[which], self.labels[which], self.values[which]
        return Listing(self.kind, self.names, *arrays)

    def named(self, matches: Callable[[str], object]) -> Listing:
        return self.take(np.array([bool(matches(name)) for name in self.names], bool)[self.rows])

    def about(self, labels: Sequence[int]) -> Listing:
        return self.take(np.isin(self.labels, labels) | np.isin(self.previous, labels))


def texts_of(names: Strings) -> list[str]:
    return [name.decode("utf-8", "surrogateescape") for name in names.to_bytes()]


def listings(model: Parameters) -> list[Listing]:
    """Return every weight that is not zero."""
    names, tables = texts_of(model.transition_index.names()), model.weights.parts.transitions
    return [*chain(model), _listed("transition", names, tables), _states(model)]


def chain(model: Parameters) -> list[Listing]:
    """Return the weights that do not depend on the input."""
    parts = model.weights.parts
    return [
        _listed("start", [""], parts.start[None, None]),
        _listed("bigram", [""], parts.bigrams[None]),
        _listed("end", [""], parts.end[None, None]),
    ]


def _listed(kind: str, names: list[str], tables: Floats) -> Listing:
    rows, previous, labels = np.nonzero(tables)
    values = tables[rows, previous, labels]
    if kind in ("start", "end"):
        previous = np.full_like(labels, NONE)
    return Listing(kind, names, rows, previous, labels, values)


def _states(model: Parameters) -> Listing:
    names, vectors = texts_of(model.state_index.names()), model.weights.parts.vectors
    rows, labels, values = state_weights(model.weights)
    if model.template is not None and len(vectors):
        dimensions, vector_labels = np.nonzero(vectors)
        rows, labels = np.append(rows, len(names) + dimensions), np.append(labels, vector_labels)
        values = np.append(values, vectors[dimensions, vector_labels])
        names += model.template.vector_names
    return Listing("state", names, rows, np.broadcast_to(NONE, len(rows)), labels, values)


def strongest(model: Parameters, top: int = 10) -> dict[str, Evidence]:
    """Return for each learnt label its `top` largest positive and negative state weights."""
    states = _states(model)
    order = np.argsort(states.labels.astype(np.uint16), kind="stable")
    bounds = np.cumsum(np.bincount(states.labels, minlength=len(model.labels)))

    def leading(places: Array, sign: int) -> list[tuple[str, float]]:
        strengths = sign * states.values[places]
        best = np.argsort(-strengths, kind="stable")[:top]
        chosen = states.take(places[best[strengths[best] > 0]])
        return [
            (states.names[row], shortest(value))
            for row, value in zip(chosen.rows, chosen.values, strict=True)
        ]

    return {
        label: Evidence(leading(places, 1), leading(places, -1))
        for label, places in zip(model.labels, np.split(order, bounds[:-1]), strict=True)
    }


def shortest(weight: np.float32) -> float:
    """Return the shortest decimal that reads back as this weight."""
    return float(str(weight))
