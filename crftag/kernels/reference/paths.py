"""Particular paths through a lattice: their scores, the n best, and the spans along them."""

from __future__ import annotations

import numpy as np

from crftag.kernels.arrays import Doubles, Ids, Offsets, offsets_of
from crftag.kernels.lattice import Lattice, Posterior


def scores(lattice: Lattice, labels: Ids) -> Doubles:
    """Return the (S) scores of the paths that have these (T) labels."""
    firsts, lasts = lattice.offsets[:-1], lattice.offsets[1:] - 1
    previous = np.roll(labels, 1)
    steps = lattice.bigrams[previous, labels].astype(np.float64)
    if lattice.transition is not None and lattice.transition_weights is not None:
        rows = lattice.transition
        at = np.repeat(np.arange(len(labels)), np.diff(rows.offsets))
        weights = lattice.transition_weights[rows.rows, previous[at], labels[at]].astype(np.float64)
        np.add.at(steps, at, weights if rows.values is None else weights * rows.values)
    steps[firsts] = lattice.start[labels[firsts]]
    steps[lasts] += lattice.end[labels[lasts]]
    steps += lattice.scores[np.arange(len(labels)), labels]
    return np.add.reduceat(steps, firsts)


def nbest(lattice: Lattice, best: Ids, counts: Offsets) -> tuple[Ids, Doubles]:
    """Return the labels and scores of the `counts[s]` best paths of each sentence, end to end.

    The first path of a sentence is the one in `best`, so that a tie falls as it did in Viterbi.
    Where a sentence has too few legal paths, the rest score −inf and their labels mean nothing.
    """
    sizes = counts * np.diff(lattice.offsets)
    label_offsets, path_offsets = offsets_of(sizes), offsets_of(counts)
    labels, totals = np.zeros(label_offsets[-1], np.int32), np.full(path_offsets[-1], -np.inf)
    for sentence, first_score in enumerate(scores(lattice, best)):
        start, end = lattice.offsets[sentence : sentence + 2]
        count = counts[sentence]
        paths, found = _best_paths(lattice, start, end, count)
        others = np.flatnonzero((paths != best[start:end]).any(axis=1))[: count - 1]
        ranked = np.concatenate([best[start:end], *paths[others]])
        labels[label_offsets[sentence] :][: len(ranked)] = ranked
        totals[path_offsets[sentence] :][: 1 + len(others)] = [first_score, *found[others]]
    return labels, totals


def _best_paths(lattice: Lattice, start: int, end: int, count: int) -> tuple[Ids, Doubles]:
    """Viterbi that keeps, for each label j at t, the K best paths up to it: best is (K, L)."""
    labels = lattice.labels
    states = lattice.scores[start:end, :labels].astype(np.float64)
    best = states[:1] + lattice.start[:labels]
    sources = []
    for t in range(1, end - start):
        candidates = (best[:, :, None] + lattice.edges(start + t)).reshape(-1, labels)
        sources.append(np.argsort(-candidates, axis=0, kind="stable")[:count].copy())
        best = np.take_along_axis(candidates, sources[-1], axis=0) + states[t]
    totals = (best + lattice.end[:labels]).ravel()
    cells = [np.argsort(-totals, kind="stable")[:count]]  # a cell is k · L + j
    for source in reversed(sources):
        cells.append(source.ravel()[cells[-1]])
    return (np.array(cells[::-1]).T % labels).astype(np.int32), totals[cells[0]]


def span_probabilities(
    posterior: Posterior, joins: Ids, types: Ids, starts: Offsets, ends: Offsets, kinds: Ids
) -> Doubles:
    """Return for each span the probability that tokens [start, end) are one span of its kind.

    joins: (P, 2) the pairs (i, j) in which j continues the span of i, whose marginals `posterior`
    has. types: (L) the kind of span that each label is part of, which a join does not change.

    The labels are a Markov chain with p(j | i) = p(i, j) / p(i). Let q_t(j) be the probability that
    y_t = j in a span that opened at `start`. Then
        q_start(j) = p(j) − Σ_i p(i, j)        q_t(j) = Σ_i q_t-1(i) · p(j | i)
    with sums over the joining pairs, and the span closes there with Σ q_end-1 − Σ q_end.
    """
    labels = len(types)
    marginals = posterior.marginals[:, :labels].astype(np.float64)
    pairs = np.vstack([posterior.pair_marginals, np.zeros(len(joins))])
    before, after = joins.T
    result = np.zeros(len(starts))
    for span, (start, end) in enumerate(zip(starts, ends, strict=True)):
        q = (marginals[start] - np.bincount(after, pairs[start], labels)) * (types == kinds[span])
        for t in range(start + 1, end + 1):
            reached = q.sum()
            share = q / np.maximum(marginals[t - 1], np.finfo(np.float32).tiny)
            q = np.bincount(after, share[before] * pairs[t], labels)
        result[span] = reached - q.sum()
    return np.clip(result, 0, 1)
