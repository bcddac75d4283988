"""Which labels the features of a batch occur with, found piecewise to bound memory."""

from __future__ import annotations

import numpy as np

from crftag import kernels
from crftag.features.keys import KeyTable
from crftag.kernels.arrays import Array, Flags, Offsets
from crftag.kernels.batch import Batch, Rows
from crftag.kernels.pieces import pieces

_PAIRS_AT_ONCE = 1 << 28


def seen_pairs(batch: Batch, wanted: Flags, labels: int) -> Offsets:
    """Return, sorted, row · L + label for the wanted state rows and the labels they occur with."""
    assert batch.labels is not None
    sets = (
        np.zeros((0, labels), bool) if batch.label_sets is None else _informative(batch.label_sets)
    )
    found, step = [np.zeros(0, np.int64)], _PAIRS_AT_ONCE // labels
    for first in range(0, len(wanted), step):
        if (chosen := wanted[first : first + step]).any():
            codes = kernels.tallies.pairs(batch.state, batch.labels, sets, first, len(chosen))
            found.append(codes if chosen.all() else codes[wanted[codes // labels]])
    return np.concatenate(found)


def seen_transitions(batch: Batch, labels: int, bigrams: bool) -> Offsets:
    """Return, sorted, (row · L + previous label) · L + label. Plain bigrams count as row 0."""
    assert batch.labels is not None
    rows = batch.transition
    if bigrams:
        rows = Rows(np.arange(batch.tokens + 1), np.zeros(batch.tokens, np.int32))
    if rows is None:
        return np.zeros(0, np.int64)
    follows = np.ones(batch.tokens, bool)
    follows[batch.offsets[:-1]] = False
    table = KeyTable()
    for piece in pieces(rows):
        tokens = np.repeat(np.arange(piece.tokens.start, piece.tokens.stop), piece.sizes)
        codes, tokens = rows.rows[piece.entries][follows[tokens]], tokens[follows[tokens]]
        for shift in (-1, 0):
            gold = batch.labels[tokens + shift]
            if batch.label_sets is not None:
                which, gold = _candidates(gold, batch.label_sets)
                codes, tokens = codes[which], tokens[which]
            codes = codes.astype(np.int64) * labels + gold
        table.add(codes.view(np.uint64))
    return np.sort(table.keys().view(np.int64))


def _informative(sets: Flags) -> Flags:
    """Empty the set of all labels: a token that may have any label is evidence for none."""
    informative: Flags = sets & ~sets.all(axis=1, keepdims=True)
    return informative


def _candidates(gold: Array, sets: Flags) -> tuple[Offsets, Array]:
    """Return (position, label) for each label that a token may have, unless it may have any."""
    known, partial = np.flatnonzero(gold >= 0), np.flatnonzero(gold < 0)
    informative = _informative(sets)
    partial = partial[np.count_nonzero(informative, axis=1)[~gold[partial]] > 0]
    which, labels = np.nonzero(informative[~gold[partial]])
    return np.concatenate([known, partial[which]]), np.concatenate([gold[known], labels])
