"""The bootstrap and the permutation test, over sentences.

A score depends on a sentence only through a few counts. So drawing sentences with replacement is
one multinomial draw over the distinct tuples of counts, whose number hardly grows with the corpus.
The tuples are sorted first, so that the order of the sentences changes nothing.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from crftag.evaluation.scores import Interval
from crftag.kernels.arrays import Array, Doubles

Frequencies = Mapping[tuple[int, ...], int]
_CELLS_AT_ONCE = 1 << 16


def bootstrap(sentences: Frequencies, resamples: int, seed: int) -> Doubles:
    """Return (resamples, K): the sum of the K counts over each resampled corpus."""
    counts, times = _arrays(sentences)
    random = np.random.default_rng(seed)
    draws = (
        random.multinomial(times.sum(), times / times.sum(), size)
        for size in _chunk_sizes(resamples, len(times))
    )
    return np.concatenate([draw @ counts for draw in draws])


def interval(values: Array) -> Interval:
    """Return the 2.5th and 97.5th percentiles."""
    places = np.array([0.025, 0.975]) * (len(values) - 1)
    return Interval(*np.interp(places, np.arange(len(values)), np.sort(values)).tolist())


def rates(sums: Array) -> dict[str, Array]:
    """Return precision, recall and F1 of (..., 3) counts of gold, predicted and correct."""
    gold, predicted, correct = np.moveaxis(sums, -1, 0)
    return {
        "precision": correct / np.maximum(predicted, 1),
        "recall": correct / np.maximum(gold, 1),
        "f1": 2 * correct / np.maximum(gold + predicted, 1),
    }


def gain(sums: Array) -> Array:
    """Return the second tagger's F1 minus the first's, from (..., 6) counts of the two."""
    difference: Array = rates(sums[..., 3:])["f1"] - rates(sums[..., :3])["f1"]
    return difference


def permutation_test(sentences: Frequencies, resamples: int, seed: int) -> float:
    """Return the two-sided p-value, from swapping the taggers' output at random by sentence."""
    counts, times = _arrays(sentences)
    sums = times @ counts
    change = np.roll(counts, 3, axis=1) - counts
    differing = change.any(axis=1)
    change, times = change[differing], times[differing]
    random = np.random.default_rng(seed)
    as_large = 0
    for size in _chunk_sizes(resamples, len(times)):
        swapped = random.binomial(times, 0.5, (size, len(times)))
        # Equal differences may differ in their last bits.
        as_large += int((abs(gain(sums + swapped @ change)) >= abs(gain(sums)) - 1e-12).sum())
    # The observed assignment is one of those possible, so p is never 0.
    return (as_large + 1) / (resamples + 1)


def _arrays(sentences: Frequencies) -> tuple[Doubles, Array]:
    distinct = sorted(sentences)
    return np.array(distinct, np.float64), np.array([sentences[each] for each in distinct])


def _chunk_sizes(resamples: int, width: int) -> Iterator[int]:
    most = max(1, _CELLS_AT_ONCE // max(width, 1))
    return (min(most, resamples - done) for done in range(0, resamples, most))
