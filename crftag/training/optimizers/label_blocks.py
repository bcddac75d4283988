"""For each label, the Hessian among the state weights that have the most curvature.

Frequent features overlap: a word implies its suffix, and shapes add up to the bias. Weight can
move between them with no curvature but the penalty's, which a diagonal cannot show. The block of
label j is Σ_t p_t(j) (1 − p_t(j)) f_t f_tᵀ, estimated from a sample of the tokens.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial, reduce
from itertools import pairwise
from operator import iadd

import numpy as np

from crftag import kernels
from crftag.kernels.arrays import Array, Floats, Offsets
from crftag.kernels.batch import Batch
from crftag.kernels.lattice import Lattice
from crftag.kernels.weights import Weights
from crftag.training.optimizers.objective import Objective
from crftag.training.optimizers.threads import Threads

WIDEST = 256  # weights in a block
MEMORY = 1.5  # All the blocks take at most this many vectors of weights.
SAMPLE = 16_000  # tokens for a label, at most about
SAMPLED_BELOW = 0.01  # of the penalty's curvature: smaller variances are sampled for any label
DAMPING = 0.003  # of the diagonal. The curvature changes as the weights move.
SLACK = 2  # A block is factorized again only for a floor this many times its diagonal.
SHIFTED_ROWS = 4096  # Rarer features have little more curvature than the penalty gives them.
SHIFTED_TOGETHER = 10  # about how many of them a token has
_CELLS_AT_ONCE = 1 << 15  # tokens × labels


@dataclass(frozen=True, eq=False)
class LabelBlocks:
    """used: (L, K) which places of each block hold a weight.
    places: those weights' positions in the vector, block by block.
    diagonals: (L, K) those of the blocks, with the penalty's curvature.
    factors: (L, K, K) the blocks above the diagonal, and elsewhere their Cholesky factors.
    """

    used: Array
    places: Offsets
    diagonals: Floats
    factors: Floats

    @staticmethod
    def of(
        objective: Objective, values: Floats, curvature: Floats, penalty: float
    ) -> LabelBlocks | None:
        """curvature: (R, L) that of the full rows, and 0 for a weight that must stay out."""
        shape = objective.shape
        width = min(WIDEST, int(math.sqrt(MEMORY * shape.size / shape.labels)))
        chosen = [_largest(column, width, penalty) for column in curvature.T]
        width = max(map(len, chosen))
        if width < 2:
            return None
        used = np.arange(width) < np.array([len(rows) for rows in chosen])[:, None]
        labels, positions = np.nonzero(used)
        rows = np.concatenate(chosen)
        members = np.full((rows.max() + 1, shape.labels), -1, np.int32)
        members[rows, labels] = positions
        # The most frequent feature of a label fires at nearly all of its tokens.
        least = np.maximum(curvature.max(axis=0) / SAMPLE, np.float32(SAMPLED_BELOW * penalty))
        estimate = partial(_estimate, Weights(shape, values), members, least, objective.threads)
        blocks = reduce(iadd, objective.loss.map(estimate))
        for block in blocks:
            block += block.T
        diagonals = np.einsum("lkk->lk", blocks).copy()
        diagonals[used] += DAMPING * np.maximum(curvature[rows, labels], diagonals[used])
        diagonals += np.float32(penalty)
        found = LabelBlocks(used, shape.bounds[5] + rows * shape.stride + labels, diagonals, blocks)
        found._factorize(range(shape.labels), objective.threads)
        return found

    def raise_diagonal(self, floors: Floats, threads: Threads) -> None:
        """floors: parallel to `places`."""
        padded = self._padded(floors)
        low = np.flatnonzero((padded > SLACK * self.diagonals).any(axis=1))
        self.diagonals[low] = np.maximum(self.diagonals[low], padded[low])
        self._factorize(low.tolist(), threads)

    def solve(self, vector: Floats) -> Floats:
        """Return the blocks' inverse times a vector, which is parallel to `places`."""
        padded = self._padded(vector)
        for factor, own in zip(self.factors, padded, strict=True):
            kernels.vectors.solve(factor, own)
        solved: Floats = padded[self.used]
        return solved

    def _padded(self, vector: Floats) -> Floats:
        padded = np.zeros(self.used.shape, np.float32)
        padded[self.used] = vector
        return padded

    def _factorize(self, labels: Iterable[int], threads: Threads) -> None:
        def factorize(label: int) -> None:
            # Rounding may leave a block indefinite. At WIDEST times its diagonal none is.
            for _ in range(WIDEST.bit_length() + 1):
                if kernels.vectors.factorize(self.factors[label], self.diagonals[label]):
                    break
                self.diagonals[label] *= 2

        list(threads.map(factorize, labels))


def _largest(curvature: Floats, count: int, penalty: float) -> Offsets:
    """Return up to `count` rows. Below the penalty's, a curvature is too slight to matter."""
    rows = np.flatnonzero(curvature > penalty)
    return np.sort(rows[np.argsort(-curvature[rows], kind="stable")[:count]])


def _estimate(
    weights: Weights, members: Array, least: Floats, threads: Threads, batch: Batch
) -> Floats:
    """Return matrices that, added to their transposes, are a batch's blocks.

    A token whose variance v is below `least` counts as that, with the probability v / `least`.
    """
    labels, width = weights.shape.labels, int(members.max()) + 1

    def sample(sentences: tuple[int, int]) -> tuple[Batch, Floats]:
        part = batch.between(*sentences)
        lattice = Lattice.of(part, weights, kernels.crf.state_scores(part, weights))
        marginals = kernels.crf.forward_backward(lattice).marginals[:, :labels]
        variances = marginals * (1 - marginals)
        if part.weights is not None:
            variances *= np.repeat(part.weights, np.diff(part.offsets))[:, None]
        chances = np.random.default_rng(sentences).random((part.tokens, 1), np.float32)
        return part, np.maximum(variances, least) * (variances > chances * least)

    marks = batch.offsets.searchsorted(range(0, batch.tokens, _CELLS_AT_ONCE // labels + 1))
    blocks = np.zeros((labels, width, width), np.float32)
    cuts = sorted({*marks.tolist(), batch.sentences})
    for part, variances in threads.map(sample, pairwise(cuts)):
        kernels.tallies.add_products(part.state, variances, members, blocks)
    return blocks


class RowShifts:
    """The inverse curvature along a constant on all the weights of one feature.

    The blocks take that direction to be steep, as each ignores the other labels. It has only the
    penalty's curvature, and that of the labels for which the feature has no weight.
    """

    def __init__(self, objective: Objective, curvature: Floats, penalty: float) -> None:
        self._shape = objective.shape
        self._free = free = self._rows(objective.trainable)
        missing = np.einsum("rl,rl->r", np.abs(self._rows(curvature)), 1 - free)
        self._inverses = 1 / (penalty * free.sum(axis=1).clip(1) + SHIFTED_TOGETHER * missing)

    def solve(self, vector: Floats) -> Floats:
        """Return the shift of each row."""
        shifts: Floats = self._sums(vector) * self._inverses
        return shifts

    def add(self, out: Floats, shifts: Floats, against: Floats) -> float:
        """Add the shifts to `out`, and return their product with `against`."""
        self._rows(out)[:] += shifts[:, None] * self._free
        return float((shifts * self._sums(against)).sum())

    def _sums(self, vector: Floats) -> Floats:
        sums: Floats = np.einsum("rl->r", self._rows(vector))
        return sums

    def _rows(self, vector: Floats) -> Floats:
        return self._shape.split(vector).full[:SHIFTED_ROWS]
