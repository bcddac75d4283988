"""`CRF.training_log_`, with the members that python-crfsuite's log parser has."""

from __future__ import annotations

import time
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from crftag.corpus.sentences import Sentences
from crftag.evaluation.scores import Counts, averages
from crftag.evaluation.scoring import Scoring, score
from crftag.kernels.arrays import Floats
from crftag.training.held_out import HeldOut
from crftag.training.optimizers.interface import Step
from crftag.training.structure.structure import Structure


class LabelScore(NamedTuple):
    """A label's correct, predicted and gold tokens, and its scores."""

    match: int
    model: int
    ref: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class TrainingLog:
    """iterations: for each pass `num`, `loss`, `time`, `feature_norm` and `active_features`; under
    L-BFGS `error_norm`; and with a dev set its accuracies, averages and `scores` by label.
    """

    iterations: list[dict[str, Any]]
    featgen_num_features: int
    featgen_seconds: float
    training_seconds: float

    @property
    def last_iteration(self) -> dict[str, Any] | None:
        return self.iterations[-1] if self.iterations else None


class Recorder:
    """Builds the log, and prints it if `verbose`. Its clock starts before the corpus is read."""

    def __init__(self, dev: Iterable[Sentences] | None, verbose: bool) -> None:
        self._dev, self._verbose = dev, verbose
        self._iterations: list[dict[str, Any]] = []
        self._held_out: HeldOut | None = None
        self._weights = 0
        self._began = self._ready = self._last = time.perf_counter()

    def begin(self, structure: Structure) -> None:
        self._held_out = None if self._dev is None else HeldOut.read(structure, self._dev)
        self._weights = int(np.count_nonzero(structure.trainable))
        self._ready = self._last = time.perf_counter()
        self._say(f"Number of features: {self._weights}")

    def record(self, step: Step, norm: float, slope: float | None) -> None:
        entry: dict[str, Any] = {
            "num": len(self._iterations) + 1,
            "loss": step.objective,
            "time": time.perf_counter() - self._last,
            "feature_norm": norm,
            "active_features": int(np.count_nonzero(step.values != 0)),
            "scores": {},
        }
        if slope is not None:
            entry["error_norm"] = slope
        line = "Iter {num:<3} time={time:<5.2f} loss={loss:<8.2f} active={active_features:<5}"
        if self._held_out is not None:
            entry |= _dev_scores(self._held_out, step.values)
            line += " F1={avg_f1:.3f} Acc(item/seq)={item_accuracy_float:.3f}"
            line += " {instance_accuracy_float:.3f}"
        self._say(f"{line} feature_norm={{feature_norm:.2f}}".format_map(entry))
        self._iterations.append(entry)
        self._last = time.perf_counter()

    def finish(self) -> TrainingLog:
        reading, training = self._ready - self._began, time.perf_counter() - self._ready
        self._say(f"Total seconds required for training: {training:.3f}")
        return TrainingLog(self._iterations, self._weights, reading, training)

    def _say(self, line: str) -> None:
        if self._verbose:
            print(line, flush=True)


def _dev_scores(dev: HeldOut, values: Floats) -> dict[str, Any]:
    found = score(dev.tag(values), Scoring("none", resamples=0))
    # CRFsuite's macro average counts every label, also one that the dev set lacks.
    labels = {**dict.fromkeys(dev.labels, Counts(0, 0, 0)), **found.labels}
    macro = averages(labels.values())["macro"]
    return {
        "scores": {
            label: LabelScore(counts.correct, counts.predicted, counts.support, *counts.rates)
            for label, counts in labels.items()
        },
        **{f"avg_{name}": rate for name, rate in macro._asdict().items()},
        "item_accuracy": Fraction(found.accuracy).limit_denominator(found.tokens),
        "item_accuracy_float": found.accuracy,
        "instance_accuracy": Fraction(found.sentence_accuracy).limit_denominator(found.sentences),
        "instance_accuracy_float": found.sentence_accuracy,
    }
