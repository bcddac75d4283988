"""The JSON that the page's script draws, limited to a size that a browser loads quickly."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from crftag.display import printable
from crftag.evaluation.calibration import Calibration
from crftag.evaluation.recall_curve import RecallCurve
from crftag.evaluation.reports.tables import type_name
from crftag.evaluation.scores import Confusion, Example, Scores
from crftag.kernels.arrays import Array

EXAMPLES = 3000
FEATURES = 8
MAPPED_LABELS = 150
CURVE_POINTS = 400
Weighted = Sequence[tuple[str, float]]


@dataclass(frozen=True, eq=False)
class ModelSummary:
    """What the page shows of a model with L labels.

    bigrams: (L, L) weights, previous label first. start, end: (L).
    features: for each label, the strongest features for it and against it.
    curve: for each iteration of training, its `iteration`, `objective` and perhaps `dev_score`.
    learnt_as: the scheme of these labels, where it is not that of the corpus.
    """

    labels: Sequence[str]
    bigrams: Array
    start: Array
    end: Array
    features: Mapping[str, tuple[Weighted, Weighted]]
    curve: Sequence[Mapping[str, Any]]
    calibration: Calibration
    learnt_as: str | None = None
    recall_curve: RecallCurve | None = None


def of_scores(scores: Scores) -> dict[str, Any]:
    return {
        "spans": scores.f1 is not None,
        "errors": sum(scores.errors.values()),
        "types": [[_name(name), each.support, each.correct] for name, each in scores.types.items()],
        "labels": [
            [_name(name), each.support, each.correct] for name, each in scores.labels.items()
        ],
        "typeConfusions": list(map(_confusion, scores.type_confusions)),
        "labelConfusions": list(map(_confusion, scores.label_confusions)),
        "examples": list(map(_example, scores.sample)),
    }


def of_model(model: ModelSummary, scores: Scores) -> dict[str, Any]:
    """Labels are listed by their frequency in the gold file."""
    support = [
        counts.support if (counts := scores.labels.get(name)) else 0 for name in model.labels
    ]
    order = sorted(range(len(support)), key=lambda label: (-support[label], model.labels[label]))
    mapped = order[:MAPPED_LABELS]
    recall = model.recall_curve
    step = len(model.curve) // CURVE_POINTS + 1
    return {
        "labels": [_name(model.labels[label]) for label in order],
        "bigrams": _rounded(model.bigrams[np.ix_(mapped, mapped)]),
        "start": _rounded(model.start[mapped]),
        "end": _rounded(model.end[mapped]),
        "features": [
            [
                [[printable(name[:200]), round(weight, 3)] for name, weight in side]
                for side in model.features[model.labels[label]]
            ]
            for label in order
        ],
        "curve": [
            [point.get("iteration"), point.get("objective"), point.get("dev_score")]
            for point in model.curve[::-step][::-1]
        ],
        "calibration": model.calibration.bins(),
        "recall": recall and {"bias": recall.bias, "points": recall.points()},
        "unit": model.calibration.unit,
    }


def _rounded(weights: Array) -> Any:
    return np.round(weights.astype(float), 2).tolist()


def _name(name: str) -> str:
    return printable(type_name(name))


def _confusion(each: Confusion) -> list[Any]:
    names = (None if name is None else _name(name) for name in (each.gold, each.predicted))
    return [each.kind, *names, each.times]


def _example(example: Example) -> list[Any]:
    marks = (
        [[mark.start, mark.end, _name(mark.name)] for mark in side]
        for side in (example.gold, example.predicted)
    )
    words = list(map(printable, example.words))
    gaps = [] if example.gaps is None else [[_gap(gap) for gap in example.gaps]]
    return [example.kind, example.line, words, *marks, example.cut, *gaps]


def _gap(gap: str) -> str:
    return printable(gap.replace("\r\n", "\n").replace("\n", " ↵ ").replace("\t", " "))
