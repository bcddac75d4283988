"""Forward-backward and Viterbi in log space, stepping all sentences of one length together.

N sentences of T tokens and L labels. With M_t(i, j) = exp(edges_t(i, j) + scores_t(j)),
Z(X) = start · M_1 ⋯ M_T · end.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from crftag.kernels.arrays import Array, Doubles, Offsets
from crftag.kernels.lattice import Lattice

_STEP_SIZE = 1 << 20  # the most numbers in one (N, L, L) step


def logsumexp(scores: Doubles, axis: int) -> Doubles:
    """Return log Σ exp. SciPy's takes several times as long on small arrays."""
    top = np.maximum(scores.max(axis, keepdims=True), -np.finfo(np.float64).max)
    with np.errstate(divide="ignore"):
        total: Doubles = np.log(np.exp(scores - top).sum(axis)) + top.squeeze(axis)
    return total


@dataclass(frozen=True, eq=False)
class Stack:
    """Sentences of one length. sentences: (N) their numbers. tokens: (T, N) their tokens."""

    lattice: Lattice
    sentences: Offsets
    tokens: Offsets

    def scores(self) -> Doubles:
        """Return (T, N, L) state scores, with the start and end scores added."""
        labels = self.lattice.labels
        scores = self.lattice.scores[self.tokens, :labels].astype(np.float64)
        scores[0] += self.lattice.start[:labels]
        scores[-1] += self.lattice.end[:labels]
        return scores

    def edges(self, t: int) -> Doubles:
        """Return the transition scores into position t: (N, L, L), or (1, L, L) if all alike."""
        tokens = self.tokens[t, :1] if self.lattice.transition is None else self.tokens[t]
        return np.array([self.lattice.edges(token) for token in tokens])


def stacks(lattice: Lattice) -> Iterator[Stack]:
    lengths = np.diff(lattice.offsets)
    most = max(1, _STEP_SIZE // lattice.labels**2)
    for length in np.unique(lengths):
        alike = np.flatnonzero(lengths == length)
        for sentences in np.split(alike, range(most, len(alike), most)):
            tokens = lattice.offsets[sentences] + np.arange(length)[:, None]
            yield Stack(lattice, sentences, tokens)


class PathSums:
    """The sums over all paths of a stack.

    alpha_t(j) sums the paths up to label j at t, with its score; beta_t(j) those after it.
    """

    def __init__(self, stack: Stack) -> None:
        self.stack = stack
        self.scores = scores = stack.scores()
        self.alpha, self.beta = alpha, beta = scores.copy(), np.zeros_like(scores)
        for t in range(1, len(scores)):
            alpha[t] += logsumexp(alpha[t - 1][:, :, None] + stack.edges(t), axis=1)
        for t in range(len(scores) - 1, 0, -1):
            beta[t - 1] = logsumexp(stack.edges(t) + (scores[t] + beta[t])[:, None, :], axis=2)
        self.log_partitions = logsumexp(alpha[-1], axis=1)
        # Where no path is legal every numerator is zero, and so should every probability be.
        self._divisor = np.where(np.isfinite(self.log_partitions), self.log_partitions, 0.0)

    def marginals(self) -> Doubles:
        """Return (T, N, L) p(y_t = j) = alpha_t(j) · beta_t(j) / Z."""
        return np.exp(self.alpha + self.beta - self._divisor[:, None])

    def pair_marginals(self, t: int) -> Doubles:
        """Return (N, L, L) p(y_t-1 = i, y_t = j) = alpha_t-1(i) · M_t(i, j) · beta_t(j) / Z."""
        after = self.scores[t] + self.beta[t] - self._divisor[:, None]
        pairs: Doubles = np.exp(
            self.alpha[t - 1][:, :, None] + self.stack.edges(t) + after[:, None, :]
        )
        return pairs


def best_paths(stack: Stack) -> tuple[Array, Doubles]:
    """Return the (T, N) labels of the best paths and their (N) scores. Ties go to the lower id."""
    best = stack.scores()
    previous = np.zeros(best.shape, np.intp)
    for t in range(1, len(best)):
        candidates = best[t - 1][:, :, None] + stack.edges(t)
        previous[t] = candidates.argmax(axis=1)
        best[t] += candidates.max(axis=1)
    path = np.zeros(stack.tokens.shape, np.intp)
    path[-1] = best[-1].argmax(axis=1)
    for t in range(len(best) - 1, 0, -1):
        path[t - 1] = np.take_along_axis(previous[t], path[t][:, None], axis=1)[:, 0]
    return path, best[-1].max(axis=1)
