"""Choosing which (feature, label) pairs get a weight, and laying those weights out."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from crftag.errors import LimitError
from crftag.kernels.arrays import Array, Flags, Floats, Ids, Offsets, offsets_of
from crftag.kernels.weights import Shape, stride_of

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
    """

    shape: Shape
    state_order: Ids
    transition_order: Ids
    limited: Flags
    limits: tuple[Array, Array]


def arrange(
    counts: Array,
    complete: Flags,
    seen: Offsets,
    labels: int,
    transition_order: Ids,
    vector_rows: int,
) -> WeightLayout:
    """Lay out the `complete` rows, and the sorted pairs row · L + label that are `seen` of others.

    A row that is often read and well filled is faster as a full one, even with some entries unused.
    Full rows go most frequent first, so that the hottest share cache lines. Sparse rows keep their
    order of first appearance, in which a pass over the corpus meets most of them.
    """
    rows, pair_labels = np.divmod(seen, labels)
    sizes = np.bincount(rows, minlength=len(counts))
    stride = stride_of(labels)
    is_full = complete | ((counts * sizes >= 4 * stride) & (8 * sizes >= stride))
    full, sparse = np.flatnonzero(is_full), np.flatnonzero(~is_full & (sizes > 0))
    full = full[np.argsort(-counts[full], kind="stable")]
    in_full = is_full[rows]
    if len(seen) > MAX_WEIGHTS:
        raise LimitError(f"more than {MAX_WEIGHTS:,} weights", "Use --min-count or --hash-bits.")
    shape = Shape(
        labels,
        len(transition_order),
        vector_rows,
        len(full),
        offsets_of(sizes[sparse]).astype(np.int32),
        pair_labels[~in_full].astype(np.uint16),
    )
    order = np.concatenate([full, sparse]).astype(np.int32)
    limits = inverse(order, len(counts))[rows[in_full]], pair_labels[in_full]
    return WeightLayout(shape, order, transition_order, ~complete[full], limits)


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
    parts.vectors[:, :labels] = 1
    parts.full[:, :labels] = ~layout.limited[:, None]
    parts.full[layout.limits] = 1
    parts.sparse[:] = 1
    return trainable
