"""Passes over all the features of a batch, a piece at a time so that memory stays bounded."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from crftag import kernels
from crftag.features.keys import KeyTable
from crftag.kernels.arrays import Array, Doubles, Flags, Ids, Offsets
from crftag.kernels.batch import Batch, Rows
from crftag.kernels.pieces import ENTRIES_AT_ONCE, pieces

_PAIRS_AT_ONCE = 1 << 28


def renumber(rows: Rows, numbers: Ids) -> Rows:
    """Return the features under new row numbers, without those of −1. Reuses their memory."""
    end = kernels.tallies.renumber(rows, numbers)
    return Rows(rows.offsets, rows.rows[:end], None if rows.values is None else rows.values[:end])


def seen_pairs(batch: Batch, wanted: Flags, labels: int) -> Offsets:
    """Return, sorted, row · L + label for the wanted state rows and the labels they occur with."""
    assert batch.labels is not None
    sets = np.zeros((0, labels), bool) if batch.label_sets is None else _telling(batch.label_sets)
    found, step = [np.zeros(0, np.int64)], _PAIRS_AT_ONCE // labels
    for first in range(0, len(wanted), step):
        if (chosen := wanted[first : first + step]).any():
            codes = kernels.tallies.pairs(batch.state, batch.labels, sets, first, len(chosen))
            found.append(codes if chosen.all() else codes[wanted[codes // labels]])
    return np.concatenate(found)


def seen_transitions(batch: Batch, rows: Rows | None, labels: int) -> Offsets:
    """Return, sorted, (row · L + previous label) · L + label. Plain bigrams count as row 0."""
    assert batch.labels is not None
    if rows is None:
        rows = Rows(np.arange(batch.tokens + 1), np.zeros(batch.tokens, np.int32))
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
            codes = codes * np.int64(labels) + gold
        table.add(codes.view(np.uint64))
    return np.sort(table.keys().view(np.int64))


def _telling(sets: Flags) -> Flags:
    """Return the sets of labels, with none in the set of all: such a token is evidence for none."""
    telling: Flags = sets & ~sets.all(axis=1, keepdims=True)
    return telling


def _candidates(gold: Array, sets: Flags) -> tuple[Offsets, Array]:
    """Return (place, label) for each label that a token may have, unless it may have any."""
    known, partial = np.flatnonzero(gold >= 0), np.flatnonzero(gold < 0)
    telling = _telling(sets)
    partial = partial[np.count_nonzero(telling, axis=1)[~gold[partial]] > 0]
    which, labels = np.nonzero(telling[~gold[partial]])
    return np.concatenate([known, partial[which]]), np.concatenate([gold[known], labels])


class Moments(NamedTuple):
    """For each row, Σ value² and Σ value⁴ over the tokens where it fires."""

    squares: Doubles
    fourths: Doubles


def moments(rows: Rows | None, counts: Array) -> Moments:
    """`counts` tells how often each row occurs, which is the answer where all values are 1."""
    if rows is None or rows.values is None:
        return Moments(*[counts.astype(np.float64)] * 2)
    totals = Moments(np.zeros(len(counts)), np.zeros(len(counts)))
    for piece in pieces(rows):
        squares = np.square(rows.values[piece.entries], dtype=np.float64)
        np.add.at(totals.squares, rows.rows[piece.entries], squares)
        np.add.at(totals.fourths, rows.rows[piece.entries], np.square(squares))
    return totals


def vector_moments(batch: Batch) -> Moments:
    width = 0 if batch.vectors is None else batch.vectors.shape[1]
    totals = Moments(np.zeros(width), np.zeros(width))
    if batch.vectors is not None:
        for first in range(0, batch.tokens, step := 1 + ENTRIES_AT_ONCE // width):
            squares = np.square(batch.vectors[first : first + step], dtype=np.float64)
            totals.squares[:] += squares.sum(axis=0)
            totals.fourths[:] += np.square(squares).sum(axis=0)
    return totals
