"""The averaged perceptron (Collins, 2002): fast, with no penalty and rough probabilities."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from crftag import kernels
from crftag.kernels.arrays import Floats, Offsets
from crftag.kernels.batch import Batch
from crftag.kernels.weights import Weights
from crftag.training.optimizers.objective import Objective, Step


def learn(
    objective: Objective, values: Floats, batch: Batch, sentences: Offsets, epochs: int, seed: int
) -> Iterator[Step]:
    """Yield the mean of the weights after each epoch.

    What stands for the objective is the sum over sentences of the share of tokens mistaken.
    """
    weights, random = Weights(objective.shape, values), np.random.default_rng(seed)
    lag, mean = objective.shape.zeros(), objective.shape.zeros()
    for epoch in range(epochs):
        ages = np.arange(epoch * len(sentences), (epoch + 1) * len(sentences)).astype(np.float32)
        order = random.permutation(sentences)
        loss = kernels.crf.correct(batch, order, ages, weights, objective.trainable, lag)
        kernels.vectors.combine(mean, values, -1 / ((epoch + 1) * len(sentences)), lag)
        reason = "converged" if loss == 0 else "max_iter" if epoch + 1 == epochs else None
        yield Step(mean, "perceptron", loss, reason)
        if reason:
            return
