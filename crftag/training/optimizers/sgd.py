"""Stochastic gradient descent, with a rate for each feature and steps that fall to zero.

A step is sized for a sentence of weight 1, so one of weight 1,000 would overshoot.
Such a sentence is instead visited several times in an epoch, each time with a part of its weight.
So is one whose dense features add up to a large step, such as a long table of like tokens.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from crftag import kernels
from crftag.kernels.arrays import Doubles, Floats, Offsets
from crftag.kernels.batch import Batch
from crftag.kernels.weights import Weights
from crftag.training.optimizers.interface import Examples, Run, Step
from crftag.training.optimizers.objective import Objective
from crftag.training.optimizers.real_values import RealValues, by_weight

# These suit corpora from thousands to millions of tokens, since `_rates` sets the scale.
POWER = 0.25
BIGRAM_RATE = 0.25
MIN_SCORE_CHANGE = 5.0  # below it, as with few features, the rate of the bigrams is reduced
LONG_SENTENCE = 40
LARGE_CORPUS = 300_000
STEP = 5.0
MEAN_SHIFT, MAX_SHIFT = 4.0, 8.0  # see `_limit_shifts`; the ratio bounds the extra visits
SLICES = 6  # how often in an epoch the penalties are applied
MINIBATCH = 4  # sentences in a step: as many as the kernel multiplies at once
_MIN_UNIT = 0.25  # of the mean weight, so an epoch has at most 1 + 1/this visits per sentence
_TINY = 1e-12  # Rates are divided by the unit, and must stay finite in single precision.


def optimize(objective: Objective, values: Floats, run: Run) -> Iterator[Step]:
    return descend(objective, values, run, RealValues.of(objective))


def descend(
    objective: Objective, values: Floats, run: Run, real: RealValues | None
) -> Iterator[Step]:
    """Yield after each slice of each epoch. The last step has the reason `max_iter`.

    The kernel descends the loss alone, so it touches only the weights of a sentence's features.
    The penalties are applied to all weights between slices, for the steps that were taken.
    """
    assert run.examples is not None
    rates, epochs = _rates(objective, run.examples, real), run.passes
    excess = _limit_shifts(run.examples.batch, Weights(objective.shape, rates))
    batch, sentences, unit = _split_heavy_sentences(run.examples.batch, excess)
    rates /= np.float32(unit)
    weights, random = Weights(objective.shape, values), np.random.default_rng(run.seed)
    groups = math.ceil(len(sentences) / MINIBATCH)
    slices = min(groups, SLICES)
    paid, owed = objective.shape.zeros() if objective.l1 else None, 0.0
    for epoch in range(epochs):
        order, loss = random.permutation(sentences), 0.0
        for part in np.array_split(np.arange(groups), slices):
            steps = _step_sizes(
                (epoch + (part + 0.5) / groups) / epochs, objective.l2 + objective.l1
            )
            chosen = order[part[0] * MINIBATCH : (part[-1] + 1) * MINIBATCH]
            loss += kernels.crf.descend(
                batch, chosen, MINIBATCH, steps.astype(np.float32), weights, rates, objective.beam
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


def _rates(objective: Objective, examples: Examples, real: RealValues | None) -> Floats:
    """Return each weight's learning rate, relative to the step size.

    A feature that fires n times gets n^−POWER, over the square of its unit, and correlated ones
    count as one feature with larger values. All are then scaled so that a step of 1 moves a
    mislabelled token's scores by about 1, whatever the template.

    The bigrams take the sum over a whole sentence, and would swing widely on long ones. A large
    corpus has steps to spare, and smaller ones leave less noise.
    """
    batch, shape = examples.batch, objective.shape
    counts = [np.zeros(shape.vector_rows), examples.state_counts, examples.transition_counts]
    ends = np.cumsum([len(each) for each in counts[:-1]])
    for kind, rows in ((1, batch.state), (2, batch.transition)):
        if rows is not None and rows.values is not None:
            counts[kind] = np.zeros(len(counts[kind]))
    squares, units = np.concatenate(counts), np.ones(1)
    if real is not None:
        squares += real.moments.squares
        units = real.moments.units(objective, real.group_sizes())
    by_feature = (np.maximum(squares / units, 1.0) ** -POWER / units).astype(np.float32)
    vectors, state, transition = (each.sum() for each in np.split(by_feature * squares, ends))
    score_change = state + transition + vectors
    score_change = score_change / batch.tokens + BIGRAM_RATE
    brevity = min(1.0, LONG_SENTENCE * batch.sentences / batch.tokens) ** 0.5
    bigrams = BIGRAM_RATE * min(1.0, score_change / MIN_SCORE_CHANGE) * brevity
    rates = by_weight(shape, by_feature, bigrams)
    rates *= objective.trainable
    rates /= np.float32(score_change * max(1.0, batch.tokens / LARGE_CORPUS) ** (1 / 3))
    return rates


def _step_sizes(progress: Doubles, penalty: float) -> Doubles:
    """Return the step size at each point of a run, from 0 to 1: it rises, and then falls to zero.

    Large steps while errors are still large overshoot the weights of rare features, and only the
    penalty brings those back. So the weaker it is, the longer the rise.
    """
    rise = 0.04 / max(penalty, 0.08)
    steps: Doubles = STEP * (1 + rise) * (1 - progress) * np.minimum(0.1 + progress / rise, 1)
    return steps


def _limit_shifts(batch: Batch, rates: Weights) -> Doubles:
    """Lower the dense features' rates to MEAN_SHIFT. Return each sentence's shift over MAX_SHIFT.

    A sentence's shift is how far a step of 1 moves its scores through the dense features, if all
    its tokens have the same error. It grows with their number and their likeness.
    """
    shifts, offsets = np.zeros(batch.sentences), batch.offsets
    if batch.vectors is not None:
        by_feature = rates.total_vectors().max(axis=1)
        for number, (first, last) in enumerate(pairwise(offsets.tolist())):
            total = batch.vectors[first:last].sum(axis=0).astype(np.float64)
            shifts[number] = (total * total * by_feature).sum() / (last - first)
        factor = max(1.0, np.average(shifts, weights=np.diff(offsets)) / MEAN_SHIFT)
        for block in filter(None, (rates, rates.shared)):
            block.parts.vectors[:] /= np.float32(factor)
        shifts /= factor
    return shifts / MAX_SHIFT


def _split_heavy_sentences(batch: Batch, excess: Doubles) -> tuple[Batch, Offsets, float]:
    """Return an epoch with the same loss, in which no sentence weighs more than some unit.

    That is a reweighted batch, the sentences to visit (heavy ones repeatedly), and the unit.
    excess: above 1, how many times its weight a sentence counts here.
    """
    weights = np.ones(batch.sentences) if batch.weights is None else batch.weights.astype(float)
    if not weights.any() or (batch.weights is None and excess.max() <= 1):
        return batch, np.arange(batch.sentences), 1.0
    positive = weights[weights > 0]
    unit = float(max(np.median(positive), _MIN_UNIT * positive.mean(), _TINY))
    times = np.ceil(weights / unit * np.maximum(excess, 1))
    parts = (weights / np.maximum(times, 1)).astype(np.float32)
    visits = np.repeat(np.arange(batch.sentences), times.astype(np.int64))
    return replace(batch, weights=parts), visits, unit
