"""Score matrices for a batch of sentences: all that decoding needs, with no notion of features."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from crftag.frozen import dataclass
from crftag.kernels.arrays import Doubles, Floats, Offsets
from crftag.kernels.batch import Batch, Rows
from crftag.kernels.weights import Weights

WIDEST_BEAM = 64


@dataclass(frozen=True, eq=False)
class Lattice:
    """A path y scores start[y_1] + Σ_t scores[t, y_t] + Σ_t>1 edges(t)[y_t-1, y_t] + end[y_T].

    Rows are padded to the stride W with values that are ignored. A score of −inf in `scores`,
    `bigrams`, `start` or `end` forbids that choice.

    offsets: (S + 1) token boundaries of the sentences.
    scores: (T, W). bigrams: (L, W), previous label first. start, end: (W).
    transition: for each token, rows of `transition_weights` (E, L, W) that add to the bigrams.
    pruned: few labels of most tokens are allowed. It changes only how fast the results come.
    """

    offsets: Offsets
    scores: Floats
    bigrams: Floats
    start: Floats
    end: Floats
    transition: Rows | None = None
    transition_weights: Floats | None = None
    pruned: bool = False

    @staticmethod
    def of(batch: Batch, weights: Weights, scores: Floats) -> Lattice:
        """Return the lattice of a batch, given its state scores."""
        bigrams, start, end, transitions, *_ = weights.parts
        return Lattice(batch.offsets, scores, bigrams, start, end, batch.transition, transitions)

    @property
    def labels(self) -> int:
        return len(self.bigrams)

    def edges(self, token: int) -> Doubles:
        """Return the (L, L) transition scores into a token from the one before it."""
        total = self.bigrams.astype(np.float64)
        if self.transition is not None and self.transition_weights is not None:
            rows, values = self.transition.rows, self.transition.values
            for at in range(*self.transition.offsets[token : token + 2]):
                value = 1.0 if values is None else float(values[at])
                total += value * self.transition_weights[rows[at]].astype(np.float64)
        return total[:, : self.labels]


class Posterior(NamedTuple):
    """What forward-backward finds. A sentence with no legal path has log Z = −inf and zeros."""

    log_partitions: Doubles  # (S) log Z(X)
    marginals: Floats  # (T, W) p(y_t = j)
    pair_marginals: Floats  # (T, P) p(y_t-1 = i, y_t = j) for each pair asked for; 0 at t = 1
