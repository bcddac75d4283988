"""Passive-aggressive learning (Crammer and others, 2006): the least step that gains a margin."""

from __future__ import annotations

from collections.abc import Iterator

from crftag.kernels.arrays import Floats
from crftag.kernels.margin import Margin
from crftag.training.optimizers.interface import Run, Step
from crftag.training.optimizers.objective import Objective
from crftag.training.optimizers.perceptron import correct_mistakes


def optimize(objective: Objective, values: Floats, run: Run) -> Iterator[Step]:
    """The margin is the root of the number of wrong labels, or 1 if not `error_sensitive`."""
    options = run.margin
    margin = Margin(exponent=0.5 if options.error_sensitive else 0.0)
    if options.pa_type == 1:
        margin = margin._replace(limit=options.c)
    elif options.pa_type == 2:
        margin = margin._replace(slack=1 / (2 * options.c))
    rates = objective.trainable
    return correct_mistakes("pa", objective, values, run, rates, margin, options.averaging)
