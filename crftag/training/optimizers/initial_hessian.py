"""The initial inverse Hessian of L-BFGS: a diagonal, with a block for real-valued features.

Features occur from once to millions of times, so the curvature along them differs as widely. Plain
L-BFGS spends most of its passes finding that out; here the gradient kernel estimates it.
Real-valued features may also be near copies of each other, so the block undoes their correlations.
"""

from __future__ import annotations

import numpy as np

from crftag.kernels.arrays import Doubles, Floats
from crftag.training.optimizers.objective import Objective
from crftag.training.optimizers.real_values import MIN_CURVATURE, RealValues, by_weight

KNEE = 10.0
LEAST_EIGENVALUE = 1e-6  # of the correlations. Single precision cannot follow a smaller one.
_BLOCK = 1 << 16


class InitialHessian:
    """diagonal: where the objective writes its curvature, for `invert` to replace."""

    def __init__(self, objective: Objective, real: RealValues | None) -> None:
        self._objective, self._real = objective, real
        self.diagonal = objective.shape.zeros()
        self._units: Floats | None = None
        self._decorrelation: Doubles | None = None
        if real is not None:
            self._units = by_weight(objective.shape, real.moments.units(objective), 1.0)

    def invert(self) -> None:
        """Turn c, the curvature with the penalty's, into c^−3/4 below KNEE and c^−1/2 above it.

        The exact inverse would rely too much on the diagonal: frequent features fire together, so
        weight can shift between them with no curvature but the penalty's. The rule holds for a
        feature in its own unit.
        """
        objective, curvature, units = self._objective, self.diagonal, self._units
        if units is not None:
            self._decorrelate()
            curvature /= units
        parts = objective.shape.split(curvature)
        if len(parts.full):
            # The kernel's Σ p overstates pairs that are nearly certain, such as O after O. A pair
            # varies no more than its two labels do, and the most frequent features show how much.
            variance = parts.full[:64].max(axis=0)
            for edges in (parts.bigrams, parts.transitions):
                np.minimum(edges, variance[: objective.shape.labels, None] + variance, out=edges)
            for boundary in (parts.start, parts.end):
                np.minimum(boundary, variance / 8, out=boundary)
        for at in range(0, len(curvature), _BLOCK):
            block = curvature[at : at + _BLOCK]
            unit = 1.0 if units is None else units[at : at + _BLOCK].astype(np.float64)
            penalty = np.maximum(2 * objective.l2 / unit + objective.l1 / unit**0.5, MIN_CURVATURE)
            total = np.abs(block) + penalty.astype(np.float32)
            divisor = np.sqrt(total * np.sqrt(np.minimum(total / KNEE, 1)))
            np.divide(objective.trainable[at : at + _BLOCK], divisor, out=block)
        if units is not None:
            curvature /= units

    def multiply(self, out: Floats, vector: Floats) -> None:
        """Set out = H · vector. They may be the same array."""
        real, shape = self._real, self._objective.shape
        if real is None or self._decorrelation is None:
            np.multiply(vector, self.diagonal, out=out)
            return
        root = np.sqrt(real.rows(shape, self.diagonal)[real.correlated], dtype=np.float64)
        block = root * (self._decorrelation @ (root * real.rows(shape, vector)[real.correlated]))
        np.multiply(vector, self.diagonal, out=out)
        real.rows(shape, out)[real.correlated] = block

    def _decorrelate(self) -> None:
        """Rescale the principal axes of the correlations, less the penalty's share of them."""
        objective, real = self._objective, self._real
        if real is None or len(real.correlated) < 2:
            return
        rows = real.rows(objective.shape, self.diagonal)[real.correlated]
        curvature = np.abs(rows[:, : objective.shape.labels]).mean(axis=1, dtype=np.float64)
        share = np.sqrt(curvature / (curvature + 2 * objective.l2 + objective.l1 + 1e-300))
        weakened = real.cosines * share * share[:, None]
        np.fill_diagonal(weakened, 1)
        spreads, axes = np.linalg.eigh(weakened)
        spreads = np.maximum(spreads, LEAST_EIGENVALUE)
        # As on the diagonal, the power is −1/2 for values up to 1, and −1 for the size beyond that.
        units = np.maximum(real.moments.units(objective)[real.correlated], 1)
        sizes = np.exp(np.log(units) @ np.square(axes))
        factors = np.sqrt(np.clip(1 / spreads, 1 / sizes, sizes) / spreads)
        self._decorrelation = (axes * factors) @ axes.T
