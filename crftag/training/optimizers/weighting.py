"""Sentence weights in a form that SGD can step on.

A step is sized for a sentence of weight 1, so one of weight 1,000 would throw the model far off.
Such a sentence is instead visited several times in an epoch, each time with a part of its weight.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crftag.kernels.arrays import Offsets
from crftag.kernels.batch import Batch

# In mean weights, the least that `unit` can be. An epoch has at most 1 + 1/this visits a sentence.
_LEAST_UNIT = 0.25
_TINY = 1e-12  # Rates are divided by the unit, and must stay finite in single precision.


class Visits(NamedTuple):
    """An epoch with the same loss as before. No sentence of `batch` weighs more than `unit`."""

    batch: Batch
    sentences: Offsets
    unit: float


def visits_to(batch: Batch, sentences: Offsets) -> Visits:
    if batch.weights is None or not batch.weights[sentences].any():
        return Visits(batch, sentences, 1.0)
    weights = batch.weights.astype(np.float64)
    counted = weights[sentences][weights[sentences] > 0]
    unit = float(max(np.median(counted), _LEAST_UNIT * counted.mean(), _TINY))
    times = np.ceil(weights / unit)
    parts = (weights / np.maximum(times, 1)).astype(np.float32)
    visited = np.repeat(sentences, times[sentences].astype(np.int64))
    return Visits(replace(batch, weights=parts), visited, unit)
