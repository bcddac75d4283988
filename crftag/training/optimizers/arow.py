"""Adaptive regularisation of weight vectors (Crammer, Kulesza and Dredze, 2009)."""

from __future__ import annotations

from collections.abc import Iterator

from crftag.kernels.arrays import Floats
from crftag.kernels.margin import Margin
from crftag.training.optimizers.interface import Run, Step
from crftag.training.optimizers.objective import Objective
from crftag.training.optimizers.perceptron import correct_mistakes


def optimize(objective: Objective, values: Floats, run: Run) -> Iterator[Step]:
    """Each weight has a variance, which scales its steps and shrinks with each of them."""
    variances = objective.trainable * run.margin.variance
    margin = Margin(exponent=1.0, slack=run.margin.gamma, adaptive=True)
    return correct_mistakes("arow", objective, values, run, variances, margin, averaging=False)
