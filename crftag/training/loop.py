"""One training run: the loop that reports on any optimiser, stops it, and keeps the best model."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from crftag import kernels
from crftag.corpus.layout import Layout
from crftag.features.template.template import Template
from crftag.kernels.arrays import Floats
from crftag.kernels.batch import Batch
from crftag.model.parameters import Parameters, Switches
from crftag.training.data import counts
from crftag.training.data.corpus import LocalCorpus, LocalFeatures
from crftag.training.events import Iteration, Progress
from crftag.training.held_out import DevSet
from crftag.training.optimizers import lbfgs, perceptron, sgd
from crftag.training.optimizers.objective import LocalLoss, Objective, Step, Steps
from crftag.training.optimizers.sgd import visits_to
from crftag.training.settings import Settings
from crftag.training.structure.build import settle
from crftag.training.structure.structure import Structure


@dataclass(frozen=True, eq=False)
class Problem:
    """start: the weights of a model that is being continued."""

    design: Structure
    batch: Batch
    spread: sgd.Spread
    start: Floats | None = None


def prepare(
    corpus: LocalCorpus,
    template: Template,
    settings: Settings,
    *,
    layout: Layout | None = None,
    switches: Switches | None = None,
    init: Parameters | None = None,
) -> Problem:
    """Settle the labels and the weights. The collected arrays are reused, and so used up."""
    features = LocalFeatures(corpus.batch)
    design, start = settle(
        corpus, features, template, settings, layout=layout, switches=switches, init=init
    )
    batch = features.batch
    spread = sgd.Spread(
        counts.moments(batch.state, corpus.state.counts[design.state_order]),
        counts.moments(batch.transition, corpus.transition.counts[design.transition_order]),
        counts.vector_moments(batch),
    )
    return Problem(design, batch, spread, start)


WARM_EPOCHS = 12
DEFAULT_PASSES = {"lbfgs": 2000, "sgd": 50, "perceptron": 20}


def most_passes(settings: Settings) -> int:
    return DEFAULT_PASSES[settings.optimizer] if settings.max_iter is None else settings.max_iter


def objective_of(problem: Problem, settings: Settings, threads: int | None) -> Objective:
    design = problem.design
    loss = LocalLoss(problem.batch, design.shape, kernels.thread_count(threads))
    return design.objective(loss, settings)


def optimize(
    problem: Problem,
    objective: Objective,
    settings: Settings,
    history: int = lbfgs.HISTORY,
) -> Steps:
    """Yield the steps of the chosen optimiser, beginning with one that has not moved."""
    batch, shape, passes = problem.batch, objective.shape, most_passes(settings)
    sentences = np.arange(batch.sentences)
    values = shape.zeros()
    if problem.start is not None:
        np.multiply(problem.start, objective.trainable, out=values)
    yield Step(values, settings.optimizer)
    if settings.optimizer == "perceptron":
        yield from perceptron.learn(objective, values, batch, sentences, passes, settings.seed)
        return
    # SGD gets near the minimum in few passes, and L-BFGS closes in on it from there.
    warming = settings.optimizer == "lbfgs"
    epochs = passes
    if warming:
        # The first pass of L-BFGS only measures, so a run of one pass is left to SGD.
        epochs = min(WARM_EPOCHS, max(passes // 2, 1)) if problem.start is None else 0
    if epochs:
        rates = sgd.rates_for(shape, objective.trainable, problem.spread, batch)
        batch, visits, unit = visits_to(batch, sentences)
        rates /= np.float32(unit)
        for step in sgd.minimize(objective, values, batch, visits, rates, epochs, settings.seed):
            yield replace(step, stop_reason=None) if warming else step
        del rates
    if warming:
        yield from lbfgs.minimize(objective, values, settings.tolerance, history)


@dataclass(frozen=True, eq=False)
class Outcome:
    """The weights that a run kept, and what the model stores about the run."""

    values: Floats
    training: dict[str, Any]


@dataclass(frozen=True)
class Watchers:
    """Who follows a run. `interrupted` is asked often, and ends the run with the best so far."""

    progress: Progress | None = None
    interrupted: Callable[[], bool] = lambda: False


def follow(
    steps: Steps,
    objective: Objective,
    design: Structure,
    settings: Settings,
    dev: DevSet | None = None,
    watchers: Watchers | None = None,
) -> Outcome:
    watchers, began = watchers or Watchers(), time.perf_counter()
    record = _Record(objective, settings, dev)
    step, reason = next(steps), None if most_passes(settings) else "max_iter"
    while reason is None:
        step = next(steps)
        if step.objective is not None:
            score = record.score(step)
            snapshot = partial(_snapshot, design, record, step)
            number, seconds = len(record.curve) + 1, time.perf_counter() - began
            event = Iteration(number, step.method, step.objective, score, seconds, snapshot)
            record.curve.append(event.to_json())
            if watchers.progress:
                watchers.progress(event)
            reason = step.stop_reason or record.reason_to_stop(step)
        if reason is None and watchers.interrupted():
            reason = "interrupted"
    steps.close()
    return record.outcome(step, reason)


def _snapshot(design: Structure, record: _Record, step: Step) -> Parameters:
    outcome = record.outcome(step, "unfinished")
    return design.model(outcome.values, outcome.training)


class _Record:
    """The learning curve, and with a dev set the weights that have scored best on it."""

    def __init__(self, objective: Objective, settings: Settings, dev: DevSet | None) -> None:
        self._objective, self._settings, self._dev = objective, settings, dev
        self.curve: list[dict[str, Any]] = []
        self._best: Step | None = None
        self._best_score, self._best_at, self._improved_at = -1.0, 0, 0

    def score(self, step: Step) -> float | None:
        if self._dev is None:
            return None
        score = self._dev.score(step.values)
        if score > self._best_score:
            self._improved_at = len(self.curve) + 1
        if score >= self._best_score:
            self._best = replace(step, values=step.values.copy())
            self._best_score, self._best_at = score, len(self.curve) + 1
        return score

    def reason_to_stop(self, step: Step) -> str | None:
        if len(self.curve) >= most_passes(self._settings):
            return "max_iter"
        stale = len(self.curve) - self._improved_at >= self._settings.patience
        warming = step.method != self._settings.optimizer
        return "dev" if self._best and stale and self._best_score > 0 and not warming else None

    def outcome(self, last: Step, reason: str) -> Outcome:
        step = self._best or last
        objective = step.objective if step.method == "lbfgs" else None
        if objective is None:
            objective = self._objective(step.values, self._objective.shape.zeros())
        result = {"objective": objective, "iterations": len(self.curve), "stop_reason": reason}
        if self._best and self._dev:
            result |= {
                "dev_metric": self._dev.metric,
                "dev_score": self._best_score,
                "best_iteration": self._best_at,
            }
        settings = self._settings.to_json()
        return Outcome(
            step.values, {"settings": settings, "result": result, "curve": [*self.curve]}
        )
