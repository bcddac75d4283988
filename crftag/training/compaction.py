"""Making a trained model small, by rounding its weights. Those that become zero are not stored."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from crftag.kernels.arrays import Floats
from crftag.training.held_out import HeldOut
from crftag.training.job import Job
from crftag.training.loop import Fitted
from crftag.training.optimizers import UNPENALIZED
from crftag.training.optimizers.objective import Objective

FEWEST_ROUNDED = 1 << 16  # A model with fewer weights is small as it is.
BITS = range(12, 18)  # of the largest weight, tried in turn
SHARE_OF_TOLERANCE = 0.25
USUAL_LOSS = 0.01  # for each token


def shrunk(
    fitted: Fitted, objective: Objective, tokens: int, job: Job, dev: HeldOut | None
) -> Fitted:
    """Return the model to save, with the objective and the dev score of its own weights."""
    # Other tools' templates and features train as they do in those tools.
    if job.template.dialect != "yaml" or np.count_nonzero(fitted.values) < FEWEST_ROUNDED:
        return fitted
    result = fitted.training["result"]
    # An optimiser that does not minimise the objective may leave it at almost nothing.
    least = USUAL_LOSS * tokens if job.settings.optimizer in UNPENALIZED else 0.0
    allowed = SHARE_OF_TOLERANCE * job.settings.tolerance * max(result["objective"], least)
    values, gradient = objective.shape.zeros(), objective.shape.zeros()
    for bits in BITS if allowed and job.settings.passes else ():
        step = math.ldexp(1, math.frexp(np.abs(fitted.values).max())[1] - bits)
        _round(values, fitted.values, np.float32(step))
        if (reached := objective(values, gradient)) <= result["objective"] + allowed:
            fitted = replace(fitted, values=values, storage="packed").with_result(objective=reached)
            return _scored(fitted, dev)
    return fitted


def _round(out: Floats, values: Floats, steps: Floats | np.float32) -> None:
    np.rint(np.divide(values, steps, out=out), out=out)
    out *= steps
    out += 0  # not −0


def _scored(fitted: Fitted, dev: HeldOut | None) -> Fitted:
    result = fitted.training["result"]
    if dev is None or "dev_score" not in result:
        return fitted
    return fitted.with_result(dev_score=dev.score(fitted.values, result.get("recall_bias", 0.0)))
