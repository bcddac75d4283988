"""Forward-backward and Viterbi in log space, stepping all the sentences of a batch together.

T tokens in all, and L labels. With M_t(i, j) = exp(edges_t(i, j) + scores_t(j)),
Z(X) = start · M_1 ⋯ M_n · end for a sentence of n tokens.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from crftag.kernels.arrays import Doubles, Ids, Offsets
from crftag.kernels.lattice import Lattice

_STEP_SIZE = 1 << 18  # the most numbers in one (N, L, L) array
_LOWEST = -np.finfo(np.float64).max
# A double underflows near e^-745, which cannot affect a sum above e^-_SAFE.
_SAFE = 500.0


def logsumexp(scores: Doubles, axis: int) -> Doubles:
    """Return log Σ exp. SciPy's takes several times as long on small arrays."""
    top = np.maximum(scores.max(axis, keepdims=True), _LOWEST)
    with np.errstate(divide="ignore"):
        total: Doubles = np.log(np.exp(scores - top).sum(axis)) + top.squeeze(axis)
    return total


def _scaled(scores: Doubles) -> tuple[Doubles, Doubles]:
    """Return exp(scores − top) and top, which is the maximum of each row."""
    top = scores.max(1, keepdims=True, initial=_LOWEST)
    return np.exp(scores - top), top


def node_scores(lattice: Lattice) -> Doubles:
    """Return (T, L) state scores, with the start and end scores added."""
    labels = lattice.labels
    scores = lattice.scores[:, :labels].astype(np.float64)
    scores[lattice.offsets[:-1]] += lattice.start[:labels]
    scores[lattice.offsets[1:] - 1] += lattice.end[:labels]
    return scores


def steps_of(offsets: Offsets) -> list[Offsets]:
    """Return the second tokens of all sentences, then the third ones, and so on."""
    lengths = np.diff(offsets)
    longest_first = offsets[np.argsort(-lengths, kind="stable")]
    longer = len(lengths) - np.bincount(lengths).cumsum()
    return [longest_first[:count] + t for t, count in enumerate(longer[1:-1].tolist(), 1)]


def edges_into(lattice: Lattice, tokens: Offsets) -> Iterator[tuple[Offsets, Doubles]]:
    """Yield the tokens N at a time, with the transition scores into them: (N or 1, L, L)."""
    most = max(1, _STEP_SIZE // lattice.labels**2)
    for at in range(0, len(tokens), most):
        some = tokens[at : at + most]
        different = some[:1] if lattice.transition is None else some
        yield some, np.array([lattice.edges(token) for token in different])


class PathSums:
    """The sums over all paths of each sentence.

    alpha_t(j) sums the paths up to label j at t, with its score; beta_t(j) those after it.
    """

    def __init__(self, lattice: Lattice) -> None:
        self._lattice, offsets = lattice, lattice.offsets
        bigrams = lattice.bigrams[:, : lattice.labels].astype(np.float64)
        self._top = bigrams.max(initial=_LOWEST)
        self._factors = np.exp(bigrams - self._top)

        steps, scores = steps_of(offsets), node_scores(lattice)
        self._alpha, self._beta = alpha, beta = scores.copy(), np.zeros_like(scores)
        for tokens in steps:
            alpha[tokens] += self._product(alpha[tokens - 1], tokens, forward=True)
        for tokens in reversed(steps):
            beta[tokens - 1] = self._product(scores[tokens] + beta[tokens], tokens, forward=False)
        self.log_partitions = logsumexp(alpha[offsets[1:] - 1], axis=1)

        # Where no path is legal every numerator is zero, and so should every probability be.
        divisors = np.where(np.isfinite(self.log_partitions), self.log_partitions, 0.0)
        beta -= np.repeat(divisors, np.diff(offsets))[:, None]
        self._onward = scores + beta
        self._later = np.delete(np.arange(len(scores)), offsets[:-1])

    def _product(self, rows: Doubles, tokens: Offsets, forward: bool) -> Doubles:
        """Return log(exp(rows) · exp(edges)) at some tokens, with the edges transposed if backward.

        It is a plain matrix product where the edges are all alike and nothing underflows.
        """
        if self._lattice.transition is None:
            factors, top = _scaled(rows)
            sums = factors @ (self._factors if forward else self._factors.T)
            if sums.min() > np.exp(-_SAFE):
                logs: Doubles = np.log(sums) + (top + self._top)
                return logs
        done, parts = 0, []
        for some, edges in edges_into(self._lattice, tokens):
            own, done = rows[done : done + len(some), :, None], done + len(some)
            parts.append(logsumexp(own + (edges if forward else edges.swapaxes(1, 2)), axis=1))
        return np.concatenate(parts)

    def marginals(self) -> Doubles:
        """Return (T, L) p(y_t = j) = alpha_t(j) · beta_t(j) / Z."""
        return np.exp(self._alpha + self._beta)

    def pair_marginals(self) -> Iterator[tuple[Offsets, Doubles]]:
        """Yield N tokens that are not first, with (N, L, L) p(y_t-1 = i, y_t = j).

        That is alpha_t-1(i) · M_t(i, j) · beta_t(j) / Z.
        """
        for tokens, edges in edges_into(self._lattice, self._later):
            before, after = self._alpha[tokens - 1], self._onward[tokens]
            yield tokens, np.exp(before[:, :, None] + edges + after[:, None, :])

    def pair_totals(self, weights: Doubles) -> Doubles | None:
        """Return (L, L) Σ_t weights_t · p(y_t-1 = i, y_t = j), if one product can give it."""
        before, top = _scaled(self._alpha[self._later - 1])
        with np.errstate(over="ignore"):  # to −inf, where no path is legal
            after = self._onward[self._later] + top + self._top
        if self._lattice.transition is not None or after.max(initial=0) > _SAFE:
            return None
        totals: Doubles = (weights[self._later, None] * before).T @ np.exp(after) * self._factors
        return totals


def best_paths(lattice: Lattice) -> tuple[Ids, Doubles]:
    """Return the (T) labels of the best paths and their (S) scores. Ties go to the lower id."""
    best, steps, lasts = node_scores(lattice), steps_of(lattice.offsets), lattice.offsets[1:] - 1
    for step in steps:
        for tokens, edges in edges_into(lattice, step):
            best[tokens] += (best[tokens - 1].T[:, :, None] + edges.swapaxes(0, 1)).max(axis=0)
    path = np.zeros(len(best), np.int32)
    path[lasts] = best[lasts].argmax(axis=1)
    for step in reversed(steps):
        for tokens, edges in edges_into(lattice, step):
            arrivals = edges[np.arange(len(edges)), :, path[tokens]]
            path[tokens - 1] = (best[tokens - 1] + arrivals).argmax(axis=1)
    return path, best[lasts].max(axis=1)
