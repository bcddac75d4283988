"""The loop that reports an optimiser's progress, stops it, and keeps the best weights."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from crftag.kernels.arrays import Floats
from crftag.model.parameters import Parameters
from crftag.training import recall_bias
from crftag.training.events import IterationDone
from crftag.training.held_out import HeldOut
from crftag.training.job import Job
from crftag.training.optimizers.interface import Step, Steps
from crftag.training.optimizers.objective import Objective
from crftag.training.settings import Settings
from crftag.training.structure.structure import Structure

BIAS_MARGIN = 0.01  # of dev F1


@dataclass(frozen=True, eq=False)
class Fitted:
    """Learnt weights, laid out as `structure` says. training, storage: as in `Parameters`."""

    structure: Structure
    values: Floats
    training: dict[str, Any]
    storage: str = "plain"

    def model(self) -> Parameters:
        model = self.structure.model(self.values, self.training)
        if self.storage == "compact":
            model = model.with_compact_storage()
        bias = self.training["result"].get("recall_bias", 0.0)
        return replace(model, recall_bias=bias, storage=self.storage)

    def with_result(self, **result: Any) -> Fitted:
        return replace(self, training={**self.training, "result": self.training["result"] | result})


def run_steps(
    steps: Steps, objective: Objective, structure: Structure, job: Job, dev: HeldOut | None
) -> Fitted:
    """Take steps until the optimiser, the limit on passes, the dev set or the user ends the run."""
    history, began = _History(objective, structure, job.settings, dev), time.perf_counter()
    step, reason = next(steps), None if job.settings.passes else "max_iter"
    while reason is None:
        step = next(steps)
        if step.objective is not None:
            score = history.score(step)
            snapshot = partial(history.snapshot, step)
            number, seconds = len(history.curve) + 1, time.perf_counter() - began
            event = IterationDone(number, step.method, step.objective, score, seconds, snapshot)
            history.curve.append(event.to_json())
            if job.progress:
                job.progress(event)
            reason = step.stop_reason or history.reason_to_stop()
        if reason is None and job.interrupted():
            reason = "interrupted"
    steps.close()
    return history.fitted(step, reason)


class _History:
    """The learning curve and, with a dev set, the weights that have scored best on it."""

    def __init__(
        self, objective: Objective, structure: Structure, settings: Settings, dev: HeldOut | None
    ) -> None:
        self._objective, self._structure = objective, structure
        self._settings, self._dev = settings, dev
        self.curve: list[dict[str, Any]] = []
        self._best: Step | None = None
        self._best_score, self._best_at, self._improved_at = -1.0, 0, 0
        self._top_score, self._top_since_warm_up, self._dev_size = -1.0, -1.0, 0
        asked = settings.recall_bias
        self._bias = asked if isinstance(asked, float) else 0.0
        self._chooses_bias = recall_bias.is_wanted(settings, structure.labels)

    def score(self, step: Step) -> float | None:
        if self._dev is None:
            return None
        score, margin = self._dev.score(step.values, self._bias), self._margin(step)
        # Weights are judged with a bias that suits them. Choosing one is slow, so it is done ever
        # more rarely, and whenever the old one may be what lowers the score.
        is_low = score < self._top_score - max(BIAS_MARGIN, margin)
        due = (len(self.curve) + 1).bit_count() == 1 or is_low
        if self._chooses_bias and due:
            self._bias = recall_bias.choose(partial(self._dev.counts, step.values))
            score = self._dev.score(step.values, self._bias)
        # A lucky pass of SGD must not use up the patience of the optimiser that follows it.
        if score > self._top_since_warm_up - margin:
            self._improved_at = len(self.curve) + 1
        if step.method == self._settings.optimizer:
            self._top_since_warm_up = max(self._top_since_warm_up, score)
        if score >= self._top_score - margin:
            self._best = replace(step, values=step.values.copy())
            self._best_score, self._best_at = score, len(self.curve) + 1
        self._top_score = max(self._top_score, score)
        return score

    def _margin(self, step: Step) -> float:
        """Return how far below the top score later weights are still preferred.

        With pretrained features, the highest of many near scores is mostly luck, and the weights
        that are nearer the minimum do better on new text. So the margin is one standard error.
        """
        if self._dev is None or not self._structure.template.has_pretrained_features:
            return 0.0
        if not self._dev_size:
            self._dev_size = max(int(self._dev.counts(step.values)[:, 0].sum()), 1)
        top = max(self._top_score, 0.0)
        return math.sqrt(top * (1 - top) / self._dev_size)

    def reason_to_stop(self) -> str | None:
        if len(self.curve) >= self._settings.passes:
            return "max_iter"
        stale = len(self.curve) - self._improved_at >= self._settings.patience
        return "dev" if self._best and stale and self._best_score > 0 else None

    def snapshot(self, last: Step) -> Parameters:
        return self.fitted(last, "unfinished").model()

    def fitted(self, last: Step, reason: str) -> Fitted:
        step = self._best or last
        objective = step.objective
        if step.gradient is None:
            objective = self._objective(step.values, self._objective.shape.zeros())
        result = {"objective": objective, "iterations": len(self.curve), "stop_reason": reason}
        bias, score = self._bias, self._best_score
        if self._chooses_bias and self._dev:
            bias = recall_bias.choose(partial(self._dev.counts, step.values))
            score = self._dev.score(step.values, bias)
        if self._settings.recall_bias is not None:
            result["recall_bias"] = bias
        if self._best and self._dev:
            result |= {
                "dev_metric": self._dev.metric,
                "dev_score": score,
                "best_iteration": self._best_at,
            }
        training = {"settings": self._settings.to_json(), "result": result, "curve": [*self.curve]}
        return Fitted(self._structure, step.values, training)
