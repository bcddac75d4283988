"""SGD reaches the minimum whatever the scale of the sentences' weights."""

import pytest

import crftag
from crftag.errors import CorpusError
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


@pytest.mark.parametrize("optimizer", ["lbfgs", "sgd", "perceptron"])
def test_the_largest_weight_gives_a_model_that_can_be_saved_and_loaded(optimizer, tmp_path):
    train([(*each, 1e12) for each in CORPUS], optimizer=optimizer, max_iter=4).save(tmp_path / "m")
    assert len(set(crftag.load(tmp_path / "m").tag(CORPUS[0][0]))) > 1
    with pytest.raises(CorpusError, match="weight from 0 to"):
        train([(*CORPUS[0], 1e29)], optimizer=optimizer)
