"""Training with CRFsuite's choice of weights and its rules for stopping."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from crftag import kernels
from crftag.corpus import from_python
from crftag.features.keys import keys_of
from crftag.features.template.template import Template
from crftag.kernels.arrays import Doubles, Floats, Ids, Strings
from crftag.kernels.pieces import pieces
from crftag.kernels.reference.attributes import Vectors, dimensions
from crftag.model.parameters import Parameters
from crftag.sklearn.options import Options
from crftag.sklearn.training_log import Recorder, TrainingLog
from crftag.training import loop
from crftag.training.fit import Job, read
from crftag.training.loop import Problem
from crftag.training.optimizers.objective import Step, Steps
from crftag.training.settings import Resources
from crftag.training.structure.structure import Structure

Pairs = Iterable[tuple[Any, Any]]  # of feature dicts and labels


def fit(
    corpus: Pairs, dev: Pairs | None, options: Options, verbose: bool
) -> tuple[Parameters, TrainingLog]:
    """The dev set is scored for the log. As in CRFsuite, it has no bearing on the weights."""
    settings, recorder = options.settings, Recorder(verbose)
    job = Job(
        Template.for_attributes(), settings, Resources(options.threads), switches=options.switches
    )
    vectors: Vectors = set()
    problem = read(from_python.read(corpus, True, vectors), job)
    design, values = problem.design, problem.batch.state.values
    if options.min_freq > 0 or (values is not None and values.min(initial=0) < 0):
        design.trainable[_summed_values(problem, _rows_of(vectors, design)) < options.min_freq] = 0
    recorder.begin(design, None if dev is None else from_python.read(dev, True))
    objective = loop.objective_of(problem, settings, options.threads)
    steps = loop.optimize(problem, objective, settings, history=options.history)
    stopping = _stopping(steps, options, problem.batch.sentences, recorder)
    outcome = loop.follow(stopping, objective, design, settings)
    return design.model(outcome.values, outcome.training), recorder.finish()


def _rows_of(vectors: Vectors, design: Structure) -> Ids:
    if not vectors:
        return np.zeros(0, np.int32)
    names = Strings.from_bytes([name for vector in vectors for name in dimensions(*vector)])
    return design.state.build(design.state_order).find(keys_of(names))


def _summed_values(problem: Problem, vector_rows: Ids) -> Doubles:
    """Return for each weight the sum of its feature's values under the gold labels.

    The sum of a vector's dimension says nothing of how common it is, so it is given as infinite.
    """
    batch, shape = problem.batch, problem.design.shape
    state, gold = batch.state, batch.labels
    assert gold is not None
    sums = np.zeros(shape.size)
    parts = shape.split(sums)
    follows = np.setdiff1d(np.arange(batch.tokens), batch.offsets, assume_unique=True)
    np.add.at(parts.bigrams, (gold[follows - 1], gold[follows]), 1)
    owners = np.repeat(np.arange(shape.full_rows, shape.state_rows), np.diff(shape.sparse_offsets))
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


def _stopping(steps: Steps, options: Options, sentences: int, recorder: Recorder) -> Steps:
    """Pass the steps on, log each pass, and end the run where CRFsuite would.

    That is once the last `period` passes have changed the objective by less than the share `delta`
    of it, or by `epsilon`: for L-BFGS |gradient| ≤ epsilon · max(1, |θ|), and for the perceptron a
    mean loss below epsilon.
    """
    recent: deque[float] = deque(maxlen=options.period + 1)
    for step in steps:
        if (objective := step.objective) is not None:
            size, slope = _norm(step.values), _slope(step, options.settings.l1)
            recorder.record(step, size, slope)
            if step.method == options.settings.optimizer:
                recent.append(objective)
            # SGD's objective is noisy, so the two ends of a period may agree by chance.
            is_level = 0 < options.period < len(recent) and (
                max(recent) - min(recent) < options.delta * objective
            )
            is_small = slope is not None and slope <= options.epsilon * max(1.0, size)
            is_right = step.method == "perceptron" and objective / sentences < options.epsilon
            if is_level or is_small or is_right:
                step = replace(step, stop_reason="converged")
        yield step


def _slope(step: Step, l1: float) -> float | None:
    """Return the length of the objective's least subgradient, if the optimiser knows it."""
    if step.gradient is None:
        return None
    if not l1:
        return _norm(step.gradient)
    least = np.empty_like(step.values)
    kernels.vectors.pseudo_gradient(least, step.gradient, step.values, l1)
    return _norm(least)


def _norm(vector: Floats) -> float:
    return float(kernels.vectors.dot(vector, vector) ** 0.5)
