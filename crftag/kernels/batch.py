"""Sentences as numbers: the one type that carries features between the layers."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crftag.frozen import dataclass
from crftag.kernels.arrays import Flags, Floats, Ids, Offsets


@dataclass(frozen=True, eq=False)
class Rows:
    """The features of T tokens: those of token t are `rows[offsets[t]:offsets[t + 1]]`.

    A row that is repeated counts each time. `values` is parallel to `rows`; None means all ones.
    """

    offsets: Offsets
    rows: Ids
    values: Floats | None = None

    def between(self, first: int, last: int) -> Rows:
        """Return the features of the tokens from `first` up to `last`."""
        offsets = self.offsets[first : last + 1]
        entries = slice(offsets[0], offsets[-1])
        values = None if self.values is None else self.values[entries]
        return Rows(offsets - offsets[0], self.rows[entries], values)


class Sums(NamedTuple):
    """State scores that are already summed, for V distinct windows of text at K shifts each.

    Token t gains `scores[windows[places[t] + shifts[k]], k]` for each k. Shifts are ascending.
    """

    scores: Floats  # (V, K, W)
    windows: Ids
    places: Offsets
    shifts: Offsets


@dataclass(frozen=True, eq=False)
class Batch:
    """S sentences of T tokens in all, none of them empty.

    offsets: (S + 1) token boundaries of the sentences.
    state: features that are paired with the label.
    transition: features that are paired with the previous label and the label. Plain bigrams are
        not among them, and those of a sentence's first token are ignored.
    vectors: (T, D) dense real-valued state features. In scoring alone, None means all zeros.
    labels: (T) gold labels. A negative one, ~k, stands for any label of `label_sets[k]`.
    label_sets: (K, L) the labels that a partly labelled token may have.
    weights: (S) how much each sentence counts in the objective; None means all ones.
    sums: in tagging, the scores of further state features.
    """

    offsets: Offsets
    state: Rows
    transition: Rows | None = None
    vectors: Floats | None = None
    labels: Ids | None = None
    label_sets: Flags | None = None
    weights: Floats | None = None
    sums: tuple[Sums, ...] = ()

    @property
    def sentences(self) -> int:
        return len(self.offsets) - 1

    @property
    def tokens(self) -> int:
        return int(self.offsets[-1])

    def between(self, first: int, last: int) -> Batch:
        """Return the training sentences from `first` up to `last`."""
        start, end = self.offsets[first], self.offsets[last]
        return Batch(
            self.offsets[first : last + 1] - start,
            self.state.between(start, end),
            self.transition and self.transition.between(start, end),
            None if self.vectors is None else self.vectors[start:end],
            None if self.labels is None else self.labels[start:end],
            self.label_sets,
            None if self.weights is None else self.weights[first:last],
        )

    def without(self, sentences: range) -> Batch:
        """Return the batch with a weight of 0 for some sentences."""
        weights = np.ones(self.sentences, np.float32)
        if self.weights is not None:
            weights[:] = self.weights
        weights[sentences.start : sentences.stop] = 0
        return replace(self, weights=weights)
