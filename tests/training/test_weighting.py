"""SGD reaches the minimum whatever the scale of the sentences' weights."""

import pytest

from tests.training.runs import result, sample, train

CORPUS = sample(count=60)


@pytest.mark.parametrize(
    ("weights", "l2"),
    [
        ([1e-4] * 60, 1e-5),
        ([1e4] * 60, 1e3),
        ([200] + [1] * 59, 0.1),
        ([0, 1, 2, 30] * 15, 0.1),
    ],
)
def test_sgd_ends_near_the_minimum(weights, l2):
    corpus = [(*sentence, weight) for sentence, weight in zip(CORPUS, weights, strict=True)]
    rough, exact = (result(train(corpus, l2=l2, optimizer=each)) for each in ("sgd", "lbfgs"))
    assert rough["objective"] == pytest.approx(exact["objective"], rel=0.05)


def test_a_corpus_that_weighs_nothing_gives_no_weights():
    corpus = [(*sentence, 0) for sentence in CORPUS[:5]]
    assert result(train(corpus, optimizer="sgd", max_iter=2))["weights"] == 0
