"""Intervals and p-values, held against SciPy's and against enumeration of all swaps."""

import itertools

import numpy as np
import pytest
from scipy import stats
from seqeval.metrics.sequence_labeling import get_entities

from crftag.errors import CorpusError
from crftag.evaluation.comparison import compare
from crftag.evaluation.scoring import Scoring, score
from tests.evaluation.samples import labelled, noisy


def counts(gold, predicted):
    pairs = [
        (set(get_entities(a)), set(get_entities(b))) for a, b in zip(gold, predicted, strict=True)
    ]
    return np.array([(len(a) + len(b), len(a & b)) for a, b in pairs])


def f1(rows):
    return 2 * rows[..., 1].sum(-1) / rows[..., 0].sum(-1)


def scipy_interval(statistic, sentences):
    return stats.bootstrap(
        (np.arange(sentences),),
        lambda chosen, axis: statistic(chosen),
        n_resamples=4000,
        method="percentile",
        random_state=0,
    ).confidence_interval


def test_the_interval_is_that_of_drawing_sentences():
    gold, predicted = noisy(300, 0.15, 0)
    rows = counts(gold, predicted)
    scores = score([labelled(gold, predicted)], Scoring(resamples=4000))
    expected = scipy_interval(lambda chosen: f1(rows[chosen]), 300)
    assert scores.intervals["f1"] == pytest.approx(expected, abs=0.002)
    for name, (low, high) in scores.intervals.items():
        assert low < getattr(scores, name) < high


def test_the_interval_depends_on_the_seed_and_not_on_the_order():
    gold, predicted = noisy(100, 0.15, 0)
    first = score([labelled(gold, predicted)]).intervals
    assert score([labelled(gold[::-1], predicted[::-1])]).intervals == first
    assert score([labelled(gold, predicted)], Scoring(seed=1)).intervals != first


def compared(gold, a, b, resamples=4000):
    return compare([(labelled(gold, a), labelled(gold, b))], Scoring(resamples=resamples))


def test_the_interval_of_a_difference_is_paired():
    (gold, a), (_, other) = noisy(300, 0.15, 0), noisy(300, 0.05, 1)
    b = a[:200] + other[200:]
    ours, theirs = counts(gold, a), counts(gold, b)
    result = compared(gold, a, b)
    expected = scipy_interval(lambda chosen: f1(theirs[chosen]) - f1(ours[chosen]), 300)
    assert result.difference == pytest.approx(f1(theirs) - f1(ours))
    assert result.interval == pytest.approx(expected, abs=0.002)
    assert result.significant and result.b_better > result.a_better > 0


@pytest.mark.parametrize("seed", range(3))
def test_the_p_value_is_that_of_all_swaps(seed):
    (gold, a), (_, b) = noisy(10, 0.3, seed), noisy(10, 0.15, seed + 10)
    ours, theirs = counts(gold, a), counts(gold, b)
    swaps = np.array(list(itertools.product([False, True], repeat=10)))[..., None]
    gains = abs(f1(np.where(swaps, ours, theirs)) - f1(np.where(swaps, theirs, ours)))
    exact = np.mean(gains >= gains[0] - 1e-12)
    assert compared(gold, a, b, 20_000).p_value == pytest.approx(exact, abs=0.01)


def test_accuracy_on_single_tokens_gives_the_sign_test():
    gold = [["N"]] * 40
    result = compared(gold, [["V"]] * 14 + gold[14:], gold[:34] + [["V"]] * 6, 20_000)
    assert (result.a.metric, result.a_better, result.b_better) == ("accuracy", 6, 14)
    assert result.p_value == pytest.approx(stats.binomtest(6, 20).pvalue, abs=0.01)


def test_a_tagger_does_not_differ_from_itself():
    gold, a = noisy(20, 0.2, 0)
    result = compared(gold, a, a)
    assert (result.difference, result.interval, result.p_value) == (0, (0, 0), 1)


def test_both_taggers_need_the_same_gold():
    with pytest.raises(CorpusError, match=r'file:2: the gold label is "V" .* "VB"'):
        compare([(labelled("N V", "N V"), labelled("N VB", "N V"))], Scoring())
