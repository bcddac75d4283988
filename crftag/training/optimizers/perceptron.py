"""The averaged perceptron (Collins, 2002): fast, with no penalty and rough probabilities."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from crftag import kernels
from crftag.kernels.arrays import Floats
from crftag.kernels.margin import Margin
from crftag.kernels.weights import Weights
from crftag.training.optimizers.interface import Run, Step
from crftag.training.optimizers.objective import Objective


def optimize(objective: Objective, values: Floats, run: Run) -> Iterator[Step]:
    """Yield the averaged weights after each epoch.

    The reported objective is the sum over sentences of the fraction of wrongly labelled tokens.
    """
    return correct_mistakes("perceptron", objective, values, run, objective.trainable)


def correct_mistakes(
    method: str,
    objective: Objective,
    values: Floats,
    run: Run,
    rates: Floats,
    margin: Margin | None = None,
    averaging: bool = True,
) -> Iterator[Step]:
    """Take a step for each wrongly tagged sentence, and yield the weights after each epoch.

    An epoch without a mistake is `converged`, but further ones would still move the average.
    """
    assert run.examples is not None
    batch, epochs = run.examples.batch, run.passes
    sentences = np.arange(batch.sentences)
    weights, random = Weights(objective.shape, values), np.random.default_rng(run.seed)
    lag, mean = objective.shape.zeros(), objective.shape.zeros()
    for epoch in range(epochs):
        ages = np.arange(epoch * len(sentences), (epoch + 1) * len(sentences)).astype(np.float32)
        order = random.permutation(sentences)
        loss = kernels.crf.correct(batch, order, ages, weights, rates, lag, objective.beam, margin)
        kernels.vectors.combine(mean, values, -1 / ((epoch + 1) * len(sentences)), lag)
        reason = "converged" if loss == 0 else "max_iter" if epoch + 1 == epochs else None
        yield Step(mean if averaging else values, method, loss, reason)
