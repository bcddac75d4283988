"""Making a trained model small, by rounding its weights. Those that become zero are not stored.

A compact model is not trained again without the weights that it lacks. That lowers its objective,
but takes its probabilities on new text further from those of the whole model.
"""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np

from crftag.kernels.arrays import Array, Doubles, Floats
from crftag.kernels.batch import Batch
from crftag.kernels.weights import Shape, Weights
from crftag.training.held_out import HeldOut
from crftag.training.job import Job
from crftag.training.loop import Fitted
from crftag.training.optimizers import UNPENALIZED
from crftag.training.optimizers.objective import Objective
from crftag.training.optimizers.real_values import RealValues, by_weight
from crftag.training.problem import Problem

FEWEST_ROUNDED = 1 << 16  # A model with fewer weights is small as it is.
BITS = range(12, 18)  # of the largest weight, tried in turn
SHARE_OF_TOLERANCE = 0.25
USUAL_LOSS = 0.01  # for each token

# A compact model's unit of error grows with the tokens that are labelled and with their share of
# the corpus. Where spans are few, rare features find them, and each one moves the score.
FINEST, COARSEST, COARSEST_FROM = 1 / 128, 1 / 16, 200_000
USUAL_SQUARES = 16  # of a token's weights, summed. Smaller weights get a smaller unit.
DISCOUNT = 0.7  # A feature that occurred n times recurs about n − 0.7 times in as much new text.
STEP_RANGE = 16  # No step is finer than the unit by more than this.
LEAST_KEPT = 0.6  # of a step
FEATURE_COST = 4  # the squared error, in units, that a feature must save to be worth its name
DEV_LOSS, REFINEMENTS = 0.001, 3


def shrunk(fitted: Fitted, problem: Problem, job: Job, dev: HeldOut | None) -> Fitted:
    """Return the model to save, with the objective and the dev score of its own weights."""
    objective = problem.structure.objective(problem.loss, job.settings)
    if job.compact:
        return _compact(fitted, objective, dev)
    # Other tools' templates and features train as they do in those tools.
    if job.template.dialect != "yaml" or np.count_nonzero(fitted.values) < FEWEST_ROUNDED:
        return fitted
    result = fitted.training["result"]
    # An optimiser that does not minimise the objective may leave it at almost nothing.
    least = USUAL_LOSS * int(problem.offsets[-1]) if job.settings.optimizer in UNPENALIZED else 0.0
    allowed = SHARE_OF_TOLERANCE * job.settings.tolerance * max(result["objective"], least)
    values, gradient = objective.shape.zeros(), objective.shape.zeros()
    for bits in BITS if allowed and job.settings.passes else ():
        step = math.ldexp(1, math.frexp(np.abs(fitted.values).max())[1] - bits)
        _round(values, fitted.values, np.float32(step))
        if (reached := objective(values, gradient)) <= result["objective"] + allowed:
            fitted = replace(fitted, values=values, storage="packed").with_result(objective=reached)
            return _scored(fitted, dev)
    return fitted


def _compact(whole: Fitted, objective: Objective, dev: HeldOut | None) -> Fitted:
    """Round each weight as coarsely as its feature's frequency allows, and drop weak features."""
    structure, shape, result = whole.structure, objective.shape, whole.training["result"]
    sizes = objective.loss.map(partial(_count_tokens, structure.labels.outside))
    tokens, labelled = np.sum(sizes, axis=0)
    counts = np.concatenate(
        [
            np.full(shape.vector_rows, tokens),
            structure.state.counts[structure.state_order],
            structure.transition.counts[structure.transition_order],
        ]
    ).clip(1)
    squares = np.ones(len(counts))  # of each feature's typical value
    if real := RealValues.of(objective):
        moments = real.moments
        np.divide(moments.fourths, moments.squares, out=squares, where=moments.squares > 0)

    unit = max(COARSEST * min(labelled * (labelled / tokens) / COARSEST_FROM, 1), FINEST)
    per_token = _by_feature(shape, np.square(whole.values)) @ (counts * squares) / tokens
    unit *= min(math.sqrt(per_token / USUAL_SQUARES), 1) or 1
    for _ in range(1 + REFINEMENTS):
        values = _coarsened(whole.values, shape, counts, squares, unit)
        fitted = _scored(replace(whole, values=values, storage="compact"), dev)
        if fitted.training["result"].get("dev_score", 0) >= result.get("dev_score", 0) - DEV_LOSS:
            break
        unit /= 2
    before = {key: result[key] for key in ("objective", "dev_score") if key in result}
    return fitted.with_result(
        objective=objective(values, shape.zeros()),
        before_compacting={**before, "weights": int(np.count_nonzero(whole.values))},
    )


def _coarsened(
    values: Floats, shape: Shape, counts: Array, squares: Doubles, unit: float
) -> Floats:
    """Return the weights that are cheapest to store for their error, Σ importance · (θ' − θ)².

    A feature's importance is only the root of its frequency in new text: rare ones tend to fire at
    the tokens that are in doubt.
    """
    importance = np.sqrt(counts - DISCOUNT) * squares
    wanted = unit / np.sqrt(np.minimum(importance, STEP_RANGE**2 * squares))
    # Powers of two leave few distinct values.
    powers = np.rint(np.log2(np.append(wanted, unit / STEP_RANGE))).clip(-80, 80)
    steps = by_weight(shape, np.exp2(powers[:-1]), 2 ** powers[-1])
    rounded = shape.zeros()
    _round(rounded, values, steps)
    rounded[np.abs(values) < LEAST_KEPT * steps] = 0
    saved = _by_feature(shape, np.square(values) - np.square(values - rounded)) * importance
    rounded[by_weight(shape, saved < FEATURE_COST * unit**2, False) > 0] = 0
    return rounded


def _by_feature(shape: Shape, vector: Floats) -> Doubles:
    """Return the sum over each feature's weights. The features are numbered as for `by_weight`."""
    weights = Weights(shape, vector)
    total = np.zeros(shape.vector_rows + shape.state_rows)
    for block in filter(None, (weights, weights.shared)):
        parts, sizes = block.parts, np.diff(block.shape.sparse_offsets)
        sparse = np.bincount(np.repeat(np.arange(len(sizes)), sizes), parts.sparse, len(sizes))
        total += np.concatenate([parts.vectors.sum(axis=1), parts.full.sum(axis=1), sparse])
    return np.append(total, weights.parts.transitions.sum(axis=(1, 2)))


def _count_tokens(outside: list[int], batch: Batch) -> tuple[int, int]:
    """Return the number of tokens, and of those that have one label, which is not outside."""
    assert batch.labels is not None
    labelled = (batch.labels >= 0) & ~np.isin(batch.labels, outside)
    return batch.tokens, int(labelled.sum())


def _round(out: Floats, values: Floats, steps: Floats | np.float32) -> None:
    np.rint(np.divide(values, steps, out=out), out=out)
    out *= steps
    out += 0  # not −0


def _scored(fitted: Fitted, dev: HeldOut | None) -> Fitted:
    result = fitted.training["result"]
    if dev is None or "dev_score" not in result:
        return fitted
    return fitted.with_result(dev_score=dev.score(fitted.values, result.get("recall_bias", 0.0)))
