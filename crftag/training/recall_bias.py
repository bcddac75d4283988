"""Choosing the recall bias, on a dev set or on held-out parts of the training corpus."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from crftag.evaluation import resampling
from crftag.kernels.arrays import Array
from crftag.labels.label_set import LabelSet
from crftag.training.problem import Problem
from crftag.training.settings import Settings

# Returns for a bias the (S, 3) gold, predicted and correct spans of each held-out sentence.
SpanCounts: TypeAlias = Callable[[float], Array]

# The first and last are only neighbours. The large ones are for the perceptron's large scores.
GRID = (-0.5, 0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 3.5, 4.0, 5.0, 6.5, 8.0, 11.0, 16.0, 24.0, 32.0)
CONFIDENCE = 0.95  # the share of bootstrap resamples in which a bias must beat none
RESAMPLES = 1000

FOLDS = 5
HELD_OUT_TOKENS = 60_000  # in a fold, at most
SGD_PASSES, LBFGS_PASSES = 6, 40  # which get near enough to the minimum to place the bias
SHARE = 0.2  # of the run's own passes that the folds may add
FREE_WORK = 1_600_000  # tokens × passes that they may always take, which is a few seconds


def is_wanted(settings: Settings, labels: LabelSet) -> bool:
    """Return whether there is a bias to choose: it trades the precision of spans for recall."""
    return settings.recall_bias == "auto" and settings.passes > 0 and labels.has_spans_and_gaps


def choose(counts: SpanCounts) -> float:
    """Return the bias at the peak of the smoothed curve of F1, or 0 if its gain may be chance."""
    found: list[Array] = []
    smoothed: list[float] = []  # from GRID[1] on
    for bias in GRID:
        found.append(counts(bias))
        if len(found) < 3:
            continue
        sums = np.array([each.sum(axis=0) for each in found[-3:]])
        smoothed.append(float(resampling.rates(sums)["f1"] @ [0.25, 0.5, 0.25]))
        gold, predicted, _ = sums[-1]
        # Once there are too many spans and F1 is falling, more of them will not help.
        if predicted >= gold and smoothed[-1] < max(smoothed):
            break
    peak = 1 + int(np.argmax(smoothed))
    if peak == 1:
        return 0.0
    pairs = Counter(map(tuple, np.hstack([found[1], found[peak]]).tolist()))
    gains = resampling.gain(resampling.bootstrap(pairs, RESAMPLES, seed=0))
    return GRID[peak] if (gains > 0).mean() >= CONFIDENCE else 0.0


class FoldPlan(NamedTuple):
    """The sentences to hold out in turn, and the settings of the short runs on the rest."""

    folds: list[range]
    settings: Settings


def plan(problem: Problem, settings: Settings, iterations: int) -> FoldPlan:
    """Return as many folds as a run of so many iterations can afford: all, on a small corpus.

    Each is of consecutive sentences, since a document on both sides would hide the need for a bias.
    """
    offsets, optimizer = problem.offsets, settings.optimizer
    sentences, tokens = len(offsets) - 1, int(offsets[-1])
    if optimizer == "lbfgs" and problem.examples is not None:
        optimizer = "sgd"  # as L-BFGS itself starts
    wanted = {"lbfgs": LBFGS_PASSES, "sgd": SGD_PASSES}.get(optimizer, iterations)
    # Later passes do not count: L-BFGS runs them on many threads, and SGD has only one.
    affordable = max(FREE_WORK / tokens, SHARE * min(iterations, 3 * wanted)) / (1 - 1 / FOLDS)
    passes = max(1, min(wanted, iterations, int(affordable)))
    count = max(1, min(FOLDS, int(affordable / passes)))

    parts = min(max(FOLDS, tokens // HELD_OUT_TOKENS), sentences)
    chosen = sorted({(2 * number + 1) * parts // (2 * count) for number in range(count)})
    folds = [range(sentences * at // parts, sentences * (at + 1) // parts) for at in chosen]
    quick = replace(settings, optimizer=optimizer, max_iter=passes, recall_bias=None)
    return FoldPlan(folds if sentences > 1 else [], quick)
