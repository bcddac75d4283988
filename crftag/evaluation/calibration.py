"""Calibration: whether predictions of probability p are correct with frequency p."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from crftag.evaluation.scores import ratio
from crftag.kernels.arrays import Array, Flags

BINS = 10
# Probabilities are summed as integers, so that the sum is the same in any order.
_UNIT = 1 << 24


class Bin(NamedTuple):
    """The predictions with a probability from `low` to `high`: its mean, and their accuracy."""

    low: float
    high: float
    predictions: int
    probability: float
    accuracy: float


class Calibration:
    """A reliability diagram of spans or of tokens, as `unit` says, gathered batch by batch."""

    def __init__(self, unit: str) -> None:
        self.unit = unit
        self._sums = np.zeros((3, BINS), np.int64)

    def add(self, probabilities: Array, correct: Flags) -> None:
        bins = np.minimum((probabilities * BINS).astype(int), BINS - 1)
        for sums, weights in zip(
            self._sums, (None, np.rint(probabilities * _UNIT), correct), strict=True
        ):
            sums += np.bincount(bins, weights, BINS).astype(np.int64)

    def bins(self) -> list[Bin]:
        """Return the bins that are not empty."""
        return [
            Bin(place / BINS, (place + 1) / BINS, count, mass / _UNIT / count, correct / count)
            for place, (count, mass, correct) in enumerate(self._sums.T.tolist())
            if count
        ]

    def error(self) -> float:
        """Return the expected calibration error: Σ_bins share · |probability − accuracy|."""
        counts, mass, correct = self._sums
        return ratio(float(abs(mass / _UNIT - correct).sum()), int(counts.sum()))
