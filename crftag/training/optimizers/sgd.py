"""Stochastic gradient descent, with a rate for each feature and steps that fall to zero.

A step is sized for a sentence of weight 1, so one of weight 1,000 would overshoot.
Such a sentence is instead visited several times in an epoch, each time with a part of its weight.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crftag import kernels
from crftag.kernels.arrays import Array, Doubles, Floats, Offsets
from crftag.kernels.batch import Batch, Rows
from crftag.kernels.pieces import ENTRIES_AT_ONCE, pieces
from crftag.kernels.weights import Shape, Weights
from crftag.training.optimizers.interface import Examples, Run, Step
from crftag.training.optimizers.objective import Objective

# These suit corpora from thousands to millions of tokens, since `_rates` sets the scale.
POWER = 0.25
BIGRAM_RATE = 0.25
MIN_SCORE_CHANGE = 5.0  # below it, as with few features, the rate of the bigrams is reduced
LONG_SENTENCE = 40
LARGE_CORPUS = 300_000
STEP = 5.0
SLICES = 6  # how often in an epoch the penalties are applied
MINIBATCH = 4  # sentences in a step: as many as the kernel multiplies at once
_MIN_UNIT = 0.25  # of the mean weight, so an epoch has at most 1 + 1/this visits per sentence
_TINY = 1e-12  # Rates are divided by the unit, and must stay finite in single precision.


def optimize(objective: Objective, values: Floats, run: Run) -> Iterator[Step]:
    """Yield after each slice of each epoch. The last step has the reason `max_iter`.

    The kernel descends the loss alone, so it touches only the weights of a sentence's features.
    The penalties are applied to all weights between slices, for the steps that were taken.
    """
    assert run.examples is not None
    rates, epochs = _rates(objective.shape, objective.trainable, run.examples), run.passes
    batch, sentences, unit = _split_heavy_sentences(run.examples.batch)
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


def _rates(shape: Shape, trainable: Floats, examples: Examples) -> Floats:
    """Return each weight's learning rate, relative to the step size.

    A feature that fires n times gets n^−POWER, over the typical square of its values. All are then
    scaled so that a step of 1 moves a mislabelled token's scores by about 1, whatever the template.

    The bigrams take the sum over a whole sentence, and would swing widely on long ones. A large
    corpus has steps to spare, and smaller ones leave less noise.
    """

    batch = examples.batch
    all_moments = (
        _moments(batch.state, examples.state_counts),
        _moments(batch.transition, examples.transition_counts),
        _vector_moments(batch),
    )

    def by_row(moments: _Moments) -> Floats:
        typical = np.maximum(moments.fourths / np.maximum(moments.squares, 1e-300), 1.0)
        firings = np.maximum(moments.squares / typical, 1.0)
        return np.asarray(firings**-POWER / typical, np.float32)

    state, transition, vectors = by_kind = [by_row(moments) for moments in all_moments]
    score_change = sum(
        (rates * moments.squares).sum() for rates, moments in zip(by_kind, all_moments, strict=True)
    )
    score_change = score_change / batch.tokens + BIGRAM_RATE
    brevity = min(1.0, LONG_SENTENCE * batch.sentences / batch.tokens) ** 0.5
    bigrams = BIGRAM_RATE * min(1.0, score_change / MIN_SCORE_CHANGE) * brevity
    rates = shape.zeros()
    parts = shape.split(rates)
    parts.bigrams[:] = parts.start[:] = parts.end[:] = bigrams
    parts.transitions[:] = transition[:, None, None]
    blocks = [(shape, parts)]
    if shape.shared:
        blocks.append((shape.shared, shape.shared.split(parts.shared)))
    for own, block in blocks:
        block.vectors[:] = vectors[:, None]
        block.full[:] = state[: own.full_rows, None]
        block.sparse[:] = np.repeat(state[own.full_rows :], np.diff(own.sparse_offsets))
    rates *= trainable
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


def _split_heavy_sentences(batch: Batch) -> tuple[Batch, Offsets, float]:
    """Return an epoch with the same loss, in which no sentence weighs more than some unit.

    That is a reweighted batch, the sentences to visit (heavy ones repeatedly), and the unit.
    """
    sentences = np.arange(batch.sentences)
    if batch.weights is None or not batch.weights.any():
        return batch, sentences, 1.0
    weights = batch.weights.astype(np.float64)
    positive = weights[weights > 0]
    unit = float(max(np.median(positive), _MIN_UNIT * positive.mean(), _TINY))
    times = np.ceil(weights / unit)
    parts = (weights / np.maximum(times, 1)).astype(np.float32)
    return replace(batch, weights=parts), np.repeat(sentences, times.astype(np.int64)), unit


class _Moments(NamedTuple):
    """For each row, Σ value² and Σ value⁴ over the tokens where it fires."""

    squares: Doubles
    fourths: Doubles


def _moments(rows: Rows | None, counts: Array) -> _Moments:
    """`counts` are the occurrences of each row, which are its moments if all values are 1."""
    if rows is None or rows.values is None:
        return _Moments(*[counts.astype(np.float64)] * 2)
    totals = _Moments(np.zeros(len(counts)), np.zeros(len(counts)))
    for piece in pieces(rows):
        squares = np.square(rows.values[piece.entries], dtype=np.float64)
        np.add.at(totals.squares, rows.rows[piece.entries], squares)
        np.add.at(totals.fourths, rows.rows[piece.entries], np.square(squares))
    return totals


def _vector_moments(batch: Batch) -> _Moments:
    width = 0 if batch.vectors is None else batch.vectors.shape[1]
    totals = _Moments(np.zeros(width), np.zeros(width))
    if batch.vectors is not None:
        for first in range(0, batch.tokens, step := 1 + ENTRIES_AT_ONCE // width):
            squares = np.square(batch.vectors[first : first + step], dtype=np.float64)
            totals.squares[:] += squares.sum(axis=0)
            totals.fourths[:] += np.square(squares).sum(axis=0)
    return totals
