"""Sentences as numbers: the one type that carries features between the layers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from crftag.kernels.arrays import Flags, Floats, Ids, Offsets


@dataclass(frozen=True, eq=False)
class Rows:
    """The features of T tokens: those of token t are `rows[offsets[t]:offsets[t + 1]]`.

    A row that is repeated counts each time. `values` is parallel to `rows`; None means all ones.
    """

    offsets: Offsets
    rows: Ids
    values: Floats | None = None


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
