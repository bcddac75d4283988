"""Training with CRFsuite's choice of weights and its rules for stopping."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from crftag import kernels
from crftag.corpus import from_python
from crftag.features.keys import keys_of
from crftag.features.template.template import Template
from crftag.kernels.arrays import Doubles, Floats, Ids, Strings
from crftag.kernels.batch import Batch
from crftag.kernels.pieces import pieces
from crftag.kernels.reference.attributes import Vectors, dimensions
from crftag.kernels.weights import Shape
from crftag.model.parameters import Parameters, rows_of_sparse
from crftag.sklearn.hyperparameters import FitOptions
from crftag.sklearn.training_log import Recorder, TrainingLog
from crftag.training.fit import fit
from crftag.training.job import Job
from crftag.training.optimizers import UNPENALIZED
from crftag.training.optimizers.interface import Step, Steps
from crftag.training.problem import LocalData, Problem
from crftag.training.settings import Resources
from crftag.training.structure.structure import Structure

Pairs = Iterable[tuple[Any, Any]]  # of feature dicts and labels


def fit_like_crfsuite(
    corpus: Pairs, dev: Pairs | None, options: FitOptions, verbose: bool
) -> tuple[Parameters, TrainingLog]:
    """The dev set is scored for the log. As in CRFsuite, it does not affect the weights."""
    recorder = Recorder(None if dev is None else from_python.read(dev, True), verbose)
    job = Job(
        Template.for_attributes(),
        options.settings,
        Resources(options.threads),
        switches=options.switches,
        history=options.history,
        margin=options.margin,
    )
    vectors: Vectors = set()
    fitted = fit(
        LocalData(from_python.read(corpus, True, vectors)),
        job,
        weight_filter=partial(_apply_min_freq, options.min_freq, vectors),
        stopping_rule=partial(_log_and_stop, options, recorder),
    )
    return fitted.model(), recorder.finish()


def _apply_min_freq(min_freq: float, vectors: Vectors, problem: Problem) -> None:
    assert problem.examples is not None
    structure, batch = problem.structure, problem.examples.batch
    values = batch.state.values
    if min_freq > 0 or (values is not None and values.min(initial=0) < 0):
        sums = _summed_values(batch, structure.shape, _rows_of(vectors, structure))
        structure.trainable[sums < min_freq] = 0


def _rows_of(vectors: Vectors, structure: Structure) -> Ids:
    if not vectors:
        return np.zeros(0, np.int32)
    names = Strings.from_bytes([name for vector in vectors for name in dimensions(*vector)])
    return structure.state.build(structure.state_order).find(keys_of(names))


def _summed_values(batch: Batch, shape: Shape, vector_rows: Ids) -> Doubles:
    """Return for each weight the sum of its feature's values under the gold labels.

    The sum of a vector's dimension does not measure its frequency, so it is set to infinity.
    """
    state, gold = batch.state, batch.labels
    assert gold is not None
    sums = np.zeros(shape.size)
    parts = shape.split(sums)
    follows = np.setdiff1d(np.arange(batch.tokens), batch.offsets, assume_unique=True)
    np.add.at(parts.bigrams, (gold[follows - 1], gold[follows]), 1)
    owners = rows_of_sparse(shape)
    codes = owners * shape.labels + shape.sparse_labels
    for piece in pieces(state):
        rows = state.rows[piece.entries].astype(np.int64)
        labels = np.repeat(gold[piece.tokens], piece.sizes)
        values = np.ones(len(rows))
        if state.values is not None:
            values *= state.values[piece.entries]
        full = rows < shape.full_rows
        np.add.at(parts.full.reshape(-1), (rows * shape.stride + labels)[full], values[full])
        places = codes.searchsorted((rows * shape.labels + labels)[~full])
        np.add.at(parts.sparse, places, values[~full])
    parts.full[vector_rows[vector_rows < shape.full_rows]] = np.inf
    parts.sparse[np.isin(owners, vector_rows)] = np.inf
    return sums


def _log_and_stop(options: FitOptions, recorder: Recorder, steps: Steps, problem: Problem) -> Steps:
    """Pass the steps on, log each pass, and end the run where CRFsuite would.

    That is once the last `period` passes have changed the objective by less than the fraction
    `delta`, or by `epsilon`: for L-BFGS |gradient| ≤ epsilon · max(1, |θ|), and for the
    unpenalized optimisers a mean loss below epsilon. AROW also stops at a loss equal to it, so by
    default only AROW stops after a pass without mistakes.
    """
    recorder.begin(problem.structure)
    sentences = len(problem.offsets) - 1
    recent: deque[float] = deque(maxlen=options.period + 1)
    for step in steps:
        if (objective := step.objective) is not None:
            size, slope = _norm(step.values), _gradient_norm(step, options.settings.l1)
            recorder.record(step, size, slope)
            if step.method == options.settings.optimizer:
                recent.append(objective)
            # SGD's objective is noisy, so the two ends of a period may agree by chance.
            has_stalled = 0 < options.period < len(recent) and (
                max(recent) - min(recent) < options.delta * objective
            )
            gradient_is_small = slope is not None and slope <= options.epsilon * max(1.0, size)
            loss_is_small = False
            if step.method in UNPENALIZED:
                step, loss = replace(step, stop_reason=None), objective / sentences
                ties = step.method == "arow" and loss == options.epsilon
                loss_is_small = loss < options.epsilon or ties
            if has_stalled or gradient_is_small or loss_is_small:
                step = replace(step, stop_reason="converged")
        yield step


def _gradient_norm(step: Step, l1: float) -> float | None:
    """Return the norm of the objective's smallest subgradient, if the optimiser knows it."""
    if step.gradient is None:
        return None
    if not l1:
        return _norm(step.gradient)
    least = np.empty_like(step.values)
    kernels.vectors.pseudo_gradient(least, step.gradient, step.values, l1)
    return _norm(least)


def _norm(vector: Floats) -> float:
    return float(kernels.vectors.dot(vector, vector) ** 0.5)
