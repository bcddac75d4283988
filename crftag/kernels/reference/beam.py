"""Beam search, which chooses the few labels of each token that pruned inference considers."""

from __future__ import annotations

import numpy as np

from crftag.kernels.arrays import Doubles, Flags
from crftag.kernels.lattice import Lattice
from crftag.kernels.reference.inference import edges_into, node_scores, steps_of

MARGIN = 8.0


def kept_labels(lattice: Lattice, beam: int) -> Flags:
    """Return (T, W): the labels that Viterbi keeps if it goes on from only a few of each token.

    Those are the `beam` labels with the best paths up to them, and of equals the lower ids. Unless
    the beam has room for all labels, it also drops any that is MARGIN or more behind the best.
    """
    best, firsts = node_scores(lattice), lattice.offsets[:-1]
    best[firsts] = _narrowed(best[firsts], beam)
    for step in steps_of(lattice.offsets):
        for tokens, edges in edges_into(lattice, step):
            before = np.argsort(-best[tokens - 1], axis=1)[:, :beam]
            leaving = edges[np.arange(len(edges))[:, None], before]
            arriving = (best[tokens[:, None] - 1, before][:, :, None] + leaving).max(axis=1)
            best[tokens] = _narrowed(best[tokens] + arriving, beam)
    kept = np.zeros(lattice.scores.shape, bool)
    kept[:, : lattice.labels] = best > -np.inf
    return kept


def _narrowed(rows: Doubles, beam: int) -> Doubles:
    if beam < rows.shape[1]:
        np.put_along_axis(rows, np.argsort(-rows, axis=1, kind="stable")[:, beam:], -np.inf, axis=1)
        rows[rows <= rows.max(axis=1, keepdims=True) - MARGIN] = -np.inf
    return rows
