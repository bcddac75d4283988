"""Choosing which (feature, label) pairs get a weight, and laying those weights out."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from crftag.errors import LimitError
from crftag.kernels.arrays import Array, Flags, Floats, Ids, Offsets, offsets_of, ranges
from crftag.kernels.weights import Members, Shape, stride_of

# Under `auto`, a feature is frequent once it occurs this often, and more so with many labels:
# a feature seen 10 times says little about each of 500.
FREQUENT = 10
LABELS_PER_OCCURRENCE = 4
MAX_WEIGHTS = 2**31 - 1


def with_all_labels(counts: Array, pairs: str, labels: int) -> Flags:
    """Return which features have a weight for every label. The rest have their seen labels."""
    least = {"all": 0, "auto": max(FREQUENT, labels / LABELS_PER_OCCURRENCE), "seen": np.inf}[pairs]
    chosen: Flags = counts >= least
    return chosen


@dataclass(frozen=True, eq=False)
class WeightLayout:
    """Where the weights of the features are stored.

    state_order, transition_order: for each row of the shape, its row in the indexed corpus.
    limited: the full rows that may use only some labels, and `limits`: those (row, label) pairs.
    shared: the same for the weights of the labels' parts.
    """

    shape: Shape
    state_order: Ids
    transition_order: Ids
    limited: Flags
    limits: tuple[Array, Array]
    shared: WeightLayout | None = None


class Pairs(NamedTuple):
    """The `complete` rows have all L labels, and others the sorted pairs row · L + label `seen`."""

    complete: Flags
    seen: Offsets
    labels: int

    def sizes(self) -> Offsets:
        return np.bincount(self.seen // self.labels, minlength=len(self.complete))

    def full(self, counts: Array) -> Flags:
        """A row that is often read and well filled is faster as a full one, even with gaps."""
        sizes, stride = self.sizes(), stride_of(self.labels)
        full: Flags = self.complete | ((counts * sizes >= 4 * stride) & (8 * sizes >= stride))
        return full

    def of_parts(self, members: Members) -> Pairs:
        """Return the pairs of each row with the parts of its labels."""
        count = int(members.ids.max()) + 1
        rows, labels = np.divmod(self.seen, self.labels)
        sizes = np.diff(members.offsets)[labels]
        codes = np.repeat(rows * count, sizes) + members.ids[ranges(members.offsets[labels], sizes)]
        codes.sort()
        return Pairs(self.complete, codes[np.diff(codes, prepend=-1) > 0], count)

    def plus(self, codes: Offsets) -> Pairs:
        return self._replace(
            seen=np.union1d(self.seen, codes[~self.complete[codes // self.labels]])
        )


def arrange(
    counts: Array,
    own: Pairs,
    transition_order: Ids,
    vector_rows: int,
    shared: Pairs | None = None,
    members: Members | None = None,
) -> WeightLayout:
    """Lay out the weights of the labels, and any `shared` ones of their parts.

    Full rows go most frequent first, so that the hottest share cache lines. Next come those that
    are full only for the parts. Sparse rows keep their order of first appearance, in which a pass
    over the corpus meets most of them.
    """
    is_full, is_used = own.full(counts), own.sizes() > 0
    is_shared_full = is_full
    if shared:
        is_shared_full, is_used = is_full | shared.full(counts), is_used | (shared.sizes() > 0)
    tiers = np.flatnonzero(is_full), np.flatnonzero(is_shared_full & ~is_full)
    by_count = [rows[np.argsort(-counts[rows], kind="stable")] for rows in tiers]
    order = np.concatenate([*by_count, np.flatnonzero(is_used & ~is_shared_full)]).astype(np.int32)
    layout = _lay_out(own, order, len(tiers[0]), transition_order, vector_rows)
    if not shared:
        return layout
    inner = _lay_out(shared, order, sum(map(len, tiers)), transition_order[:0], vector_rows)
    inner = replace(inner, shape=replace(inner.shape, members=members))
    return replace(layout, shape=replace(layout.shape, shared=inner.shape), shared=inner)


def _lay_out(
    pairs: Pairs, order: Ids, full_rows: int, transition_order: Ids, vector_rows: int
) -> WeightLayout:
    if len(pairs.seen) > MAX_WEIGHTS:
        raise LimitError(f"more than {MAX_WEIGHTS:,} weights", "Use --min-count or --hash-bits.")
    rows, labels = np.divmod(pairs.seen, pairs.labels)
    rows = inverse(order, len(pairs.complete))[rows]
    in_full = rows < full_rows
    shape = Shape(
        pairs.labels,
        len(transition_order),
        vector_rows,
        full_rows,
        offsets_of(pairs.sizes()[order[full_rows:]]).astype(np.int32),
        labels[~in_full].astype(np.uint16)[np.argsort(rows[~in_full], kind="stable")],
    )
    limits = rows[in_full], labels[in_full]
    return WeightLayout(shape, order, transition_order, ~pairs.complete[order[:full_rows]], limits)


def inverse(order: Array, count: int) -> Ids:
    """Return the position in `order` of each of `count` rows, or −1."""
    places = np.full(count, -1, np.int32)
    places[order] = np.arange(len(order))
    return places


def trainable_mask(
    layout: WeightLayout,
    boundaries: bool,
    bigrams: Offsets | None,
    complete_transitions: Flags,
    transitions: Offsets,
) -> Floats:
    """Return 1 for each position that holds a weight, and 0 for padding and pairs without one.

    bigrams: the codes previous · L + label that have a weight; None means all.
    transitions: the codes (row · L + previous) · L + label of the rows that are not complete.
    """
    shape, labels = layout.shape, layout.shape.labels
    trainable = shape.zeros()
    parts = shape.split(trainable)
    parts.bigrams[(slice(None), slice(labels)) if bigrams is None else divmod(bigrams, labels)] = 1
    parts.start[:labels] = parts.end[:labels] = boundaries
    parts.transitions[complete_transitions, :, :labels] = 1
    parts.transitions[np.unravel_index(transitions, (shape.transition_rows, labels, labels))] = 1
    _mark_states(layout, trainable)
    return trainable


def _mark_states(layout: WeightLayout, trainable: Floats) -> None:
    parts, labels = layout.shape.split(trainable), layout.shape.labels
    parts.vectors[:, :labels] = 1
    parts.full[:, :labels] = ~layout.limited[:, None]
    parts.full[layout.limits] = 1
    parts.sparse[:] = 1
    if layout.shared:
        _mark_states(layout.shared, parts.shared)
