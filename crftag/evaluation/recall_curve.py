"""The precision and recall of a model's spans at several values of the recall bias."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crftag.evaluation import resampling
from crftag.evaluation.labelled import LabelIds, Labelled
from crftag.evaluation.scoring import Scorer, Scoring
from crftag.kernels.arrays import Ids

BIASES = (-4.0, -2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 4.0, 6.0)


class Point(NamedTuple):
    bias: float
    precision: float
    recall: float
    f1: float


class RecallCurve:
    """bias: the one in use, which is among the `biases`."""

    def __init__(self, bias: float, scheme: str, strict: bool) -> None:
        self.bias, self.biases = bias, tuple(sorted({*BIASES, bias}))
        self._scorer = Scorer(Scoring(scheme, strict, resamples=0))
        self._spans = self._scorer.span_scheme(scheme)
        self._counts = np.zeros((len(self.biases), 3), np.int64)

    def add(self, labelled: Labelled, predictions: Sequence[Ids]) -> None:
        """Count sentences, given their predicted labels at each of the biases."""
        for counts, ids in zip(self._counts, predictions, strict=True):
            again = replace(labelled, predicted=LabelIds(labelled.predicted.names, ids), layers={})
            counts += np.sum(self._scorer.add(again)[self._spans], axis=0, dtype=np.int64)

    def points(self) -> list[Point]:
        """Return a point for each bias at which there is a span, and so a precision."""
        rates = resampling.rates(self._counts)
        columns = (rates[name].tolist() for name in ("precision", "recall", "f1"))
        points = map(Point, self.biases, *columns)
        return [point for point, counts in zip(points, self._counts, strict=True) if counts[1]]
