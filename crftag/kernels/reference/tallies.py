"""Passes over all the features of a corpus, between reading it and training on it."""

from __future__ import annotations

import numpy as np

from crftag.kernels.arrays import Flags, Floats, Ids, Offsets, offsets_of
from crftag.kernels.batch import Rows
from crftag.kernels.pieces import pieces


def pairs(features: Rows, gold: Ids, sets: Flags, first: int, count: int) -> Offsets:
    """Return, sorted, row · L + label for `count` rows from `first` and the labels they occur with.

    gold: (T) labels. A negative one, ~k, stands for every label of `sets[k]`. sets: (K, L).
    """
    seen = np.zeros((count, sets.shape[1]), bool)
    for piece in pieces(features):
        rows = features.rows[piece.entries] - first
        labels = np.repeat(gold[piece.tokens], piece.sizes)
        inside = (rows >= 0) & (rows < count)
        known, partial = inside & (labels >= 0), inside & (labels < 0)
        seen[rows[known], labels[known]] = True
        which, choices = np.nonzero(sets[~labels[partial]])
        seen[rows[partial][which], choices] = True
    codes: Offsets = np.flatnonzero(seen) + first * sets.shape[1]
    return codes


def renumber(features: Rows, numbers: Ids) -> int:
    """Replace, in place, row r by `numbers[r]`, dropping those of −1. Return how many are left."""
    end = 0
    for piece in pieces(features):
        new = numbers.take(features.rows[piece.entries])
        kept = new >= 0
        before = offsets_of(kept)
        place = slice(end, end + int(before[-1]))
        features.rows[place] = new[kept]
        if features.values is not None:
            features.values[place] = features.values[piece.entries][kept]
        features.offsets[piece.tokens] = end + before[offsets_of(piece.sizes)[:-1]]
        end = place.stop
    features.offsets[-1] = end
    return end


def add_products(features: Rows, amounts: Floats, members: Ids, sums: Floats) -> None:
    """For each label j, add Σ_t amounts[t, j] · f_t f_tᵀ to sums[j] + sums[j]ᵀ.

    How a term is shared between a matrix and its transpose is left open.
    members: (R, L) the place of row r in the f of label j, or −1. Later rows have none.
    amounts: (T, L). sums: (L, K, K).
    """
    from scipy.sparse import csr_array

    known = np.flatnonzero(features.rows < len(members))
    tokens = features.offsets.searchsorted(known, "right") - 1
    values = np.ones(len(known)) if features.values is None else features.values[known]
    for label, block in enumerate(sums):
        places, factors = members[features.rows[known], label], amounts[tokens, label]
        kept = (places >= 0) & (factors != 0)
        plain, scaled = (
            csr_array((each[kept], (tokens[kept], places[kept])), (len(amounts), len(block)))
            for each in (values, values * factors)
        )
        block += (plain.T @ scaled).toarray() / 2
