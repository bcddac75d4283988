"""Stochastic gradient descent, with a rate for each feature and steps that fall to zero.

A step is sized for a sentence of weight 1, so one of weight 1,000 would throw the model far off.
Such a sentence is instead visited several times in an epoch, each time with a part of its weight.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crftag import kernels
from crftag.kernels.arrays import Doubles, Floats, Offsets
from crftag.kernels.batch import Batch
from crftag.kernels.weights import Shape, Weights
from crftag.training.data.counts import Moments
from crftag.training.optimizers.objective import Objective, Step

# These suit corpora from thousands to millions of tokens, since `rates_for` sets the scale.
POWER = 0.25
BIGRAM_RATE = 0.25
LEAST_REACH = 5.0  # with fewer features than this stands for, the bigrams go no faster
LONG_SENTENCE = 40
LARGE_CORPUS = 300_000
STEP = 5.0
SLICES = 6  # how often in an epoch the penalties are applied
TOGETHER = 4  # sentences in a step: as many as the kernel multiplies at once


class Spread(NamedTuple):
    """The moments of the values of each kind of feature, by row of the shape."""

    state: Moments
    transition: Moments
    vectors: Moments


def rates_for(shape: Shape, trainable: Floats, spread: Spread, batch: Batch) -> Floats:
    """Return each weight's share of a step.

    A feature that fires n times gets n^−POWER, over the typical square of its values. All are then
    scaled so that a step of 1 moves a mistaken token's scores by about 1, whatever the template.

    The bigrams take the sum over a whole sentence, and would swing widely on long ones. A large
    corpus has steps to spare, and smaller ones leave less noise.
    """

    def by_row(moments: Moments) -> Floats:
        typical = np.maximum(moments.fourths / np.maximum(moments.squares, 1e-300), 1.0)
        firings = np.maximum(moments.squares / typical, 1.0)
        return np.asarray(firings**-POWER / typical, np.float32)

    state, transition, vectors = by_kind = [by_row(moments) for moments in spread]
    reach = sum(
        (rates * moments.squares).sum() for rates, moments in zip(by_kind, spread, strict=True)
    )
    reach = reach / batch.tokens + BIGRAM_RATE
    brevity = min(1.0, LONG_SENTENCE * batch.sentences / batch.tokens) ** 0.5
    bigrams = BIGRAM_RATE * min(1.0, reach / LEAST_REACH) * brevity
    rates = shape.zeros()
    parts = shape.split(rates)
    parts.bigrams[:] = parts.start[:] = parts.end[:] = bigrams
    parts.transitions[:] = transition[:, None, None]
    parts.vectors[:] = vectors[:, None]
    parts.full[:] = state[: shape.full_rows, None]
    parts.sparse[:] = np.repeat(state[shape.full_rows :], np.diff(shape.sparse_offsets))
    rates *= trainable
    rates /= np.float32(reach * max(1.0, batch.tokens / LARGE_CORPUS) ** (1 / 3))
    return rates


def _steps(progress: Doubles, penalty: float) -> Doubles:
    """Return the step at each point of a run, from 0 to 1: it rises, and then falls to zero.

    Large steps while errors are still large overshoot the weights of rare features, and only the
    penalty brings those back. So the weaker it is, the longer the rise.
    """
    rise = 0.04 / max(penalty, 0.08)
    steps: Doubles = STEP * (1 + rise) * (1 - progress) * np.minimum(0.1 + progress / rise, 1)
    return steps


def minimize(
    objective: Objective,
    values: Floats,
    batch: Batch,
    sentences: Offsets,
    rates: Floats,
    epochs: int,
    seed: int,
) -> Iterator[Step]:
    """Yield after each slice of each epoch. The last step has the reason `max_iter`.

    The kernel steps down the loss alone, and so touches only the weights of a sentence's features.
    The penalties are applied to all weights between slices, for the steps that were taken.
    """
    weights, random = Weights(objective.shape, values), np.random.default_rng(seed)
    groups = math.ceil(len(sentences) / TOGETHER)
    slices = min(groups, SLICES)
    paid, owed = objective.shape.zeros() if objective.l1 else None, 0.0
    for epoch in range(epochs):
        order, loss = random.permutation(sentences), 0.0
        for part in np.array_split(np.arange(groups), slices):
            steps = _steps((epoch + (part + 0.5) / groups) / epochs, objective.l2 + objective.l1)
            chosen = order[part[0] * TOGETHER : (part[-1] + 1) * TOGETHER]
            loss += kernels.crf.descend(
                batch, chosen, TOGETHER, steps.astype(np.float32), weights, rates
            )
            share = float(steps.sum()) / groups
            if objective.l2:
                kernels.vectors.shrink(values, rates, 2 * objective.l2 * share)
            if paid is not None:
                owed += objective.l1 * share
                kernels.vectors.truncate(values, rates, owed, paid)
            yield Step(values, "sgd")
        total = max(loss, 0.0) + objective.penalty(values)
        yield Step(values, "sgd", total, "max_iter" if epoch + 1 == epochs else None)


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
