"""The initial inverse Hessian of L-BFGS: a diagonal, with blocks for features that overlap.

Features occur from once to millions of times, so the curvature along them differs as widely. Plain
L-BFGS spends most of its passes finding that out; here the gradient kernel estimates it.
Each label has a block for its frequent features. Real-valued features may be near copies of each
other, so where there are any, one block undoes their correlations instead.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from crftag import kernels
from crftag.kernels.arrays import Doubles, Floats, Offsets
from crftag.training.optimizers.label_blocks import LabelBlocks, RowShifts
from crftag.training.optimizers.objective import Objective
from crftag.training.optimizers.real_values import MIN_CURVATURE, RealValues, by_weight

KNEE = 10.0
OVERLAP = 3.0  # about how many features fire wherever one does, and so move with it
EDGE_STEP, BLOCK_STEP = 2.0, 2.0  # factors for the bigrams, and for the labels' blocks
LEAST_EIGENVALUE = 1e-6  # of the correlations. Single precision cannot follow a smaller one.
_BLOCK = 1 << 16


class InitialHessian:
    """diagonal: where the objective writes its curvature, for `invert` to replace."""

    def __init__(self, objective: Objective, real: RealValues | None) -> None:
        self._objective, self._real = objective, real
        self.diagonal = objective.shape.zeros()
        self._units: Floats | None = None
        self._decorrelation: Doubles | None = None
        self._labels: LabelBlocks | None = None
        self._shifts: RowShifts | None = None
        self._penalty = max(2 * objective.l2, MIN_CURVATURE)
        # The diagonal is this many times the true inverse for a weight that only the penalty holds.
        self._scale: float = (KNEE * self._penalty) ** 0.25
        if real is not None:
            self._units = by_weight(objective.shape, real.moments.units(objective), 1.0)

    @property
    def has_label_blocks(self) -> bool:
        return self._labels is not None

    def invert(self, values: Floats) -> None:
        """Turn c into c^−3/4 below KNEE and c^−1/2 above it, and estimate the blocks.

        c is the penalty's curvature plus the loss's, which beside blocks counts OVERLAP times.
        The exact inverse would rely too much on the diagonal: frequent features fire together, so
        weight can shift between them with no curvature but the penalty's. The rule holds for a
        feature in its own unit.
        """
        objective, curvature, units = self._objective, self.diagonal, self._units
        self._estimate_label_blocks(values)
        overlap, edge_step = (OVERLAP, EDGE_STEP) if self._labels else (1.0, 1.0)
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
            total = np.float32(overlap) * np.abs(block) + penalty.astype(np.float32)
            divisor = np.sqrt(total * np.sqrt(np.minimum(total / KNEE, 1)))
            np.divide(objective.trainable[at : at + _BLOCK], divisor, out=block)
        if units is not None:
            curvature /= units
        curvature[: objective.shape.bounds[3]] *= edge_step

    def learn(self, change: Floats, product: float) -> None:
        """Lower the diagonal where a step s, with the change y in the gradient, shows it too high.

        Along the step the Hessian has H_ii ≥ y_i² / s·y. That finds curvature which the marginals
        do not show, as of a feature that repeats along a sentence whose labels change together.
        """
        threads, labels = self._objective.threads, self._labels
        if labels is not None:
            threads.over(kernels.vectors.cap, self.diagonal, change, product)
            floors = np.square(change[labels.places]) * np.float32(BLOCK_STEP / product)
            labels.raise_diagonal(floors, threads)

    def multiply(self, out: Floats, factor: float, vector: Floats, against: Floats) -> float:
        """Set out = factor · H · vector, and return out · against. `out` may be `vector`."""
        blocks = list(self._blocks_times(vector))
        shifts = self._shifts.solve(vector) if self._shifts else None
        product: float = self._objective.threads.over(
            kernels.vectors.multiply, out, factor, vector, self.diagonal, against
        )
        for places, block in blocks:
            product += float(((factor * block - out[places]) * against[places]).sum())
            out[places] = factor * block
        if self._shifts and shifts is not None:
            product += self._shifts.add(out, factor * self._scale * shifts, against)
        return product

    def _blocks_times(self, vector: Floats) -> Iterator[tuple[Offsets, Doubles]]:
        if self._labels is not None:
            solved = self._labels.solve(vector[self._labels.places]).astype(np.float64)
            yield self._labels.places, BLOCK_STEP * self._scale * solved
        if self._real is not None and self._decorrelation is not None:
            places = self._real.places(self._objective.shape)
            root = np.sqrt(self.diagonal[places], dtype=np.float64)
            yield places, root * (self._decorrelation @ (root * vector[places]))

    def _estimate_label_blocks(self, values: Floats) -> None:
        objective, shape = self._objective, self._objective.shape
        # A block's step needs all its weights to move, and L1 stops some at zero.
        if objective.beam or objective.l1 or self._real is not None:
            return
        self._labels, shifts = None, RowShifts(objective, self.diagonal, self._penalty)
        own, free = (shape.split(each).full for each in (self.diagonal, objective.trainable))
        own *= free
        self._labels = LabelBlocks.of(objective, values, own[:, : shape.labels], self._penalty)
        self._shifts = shifts if self._labels else None

    def _decorrelate(self) -> None:
        """Rescale the principal axes of the correlations, less the penalty's share of them."""
        objective, real = self._objective, self._real
        if real is None or len(real.correlated) < 2:
            return
        rows = self.diagonal[real.places(objective.shape)]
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
