import math

import numpy as np
import pytest

import crftag
from crftag.model import model_file
from crftag.training import compaction
from tests.training.runs import parameters, result, sample, train, weights

CORPUS = sample(count=120)
TEST = sample("test")


@pytest.fixture
def any_size(monkeypatch):
    monkeypatch.setattr(compaction, "FEWEST_ROUNDED", 0)


@pytest.fixture(scope="module")
def exact():
    return train(CORPUS, "ner", recall_bias=0)


def size(model):
    return len(model_file.to_bytes(parameters(model)))


def objective_of(model, corpus):
    """Return the objective from the probabilities that the model gives in tagging."""
    loss = -sum(
        math.log(next(path.probability for path in model.nbest(words, 100) if path.labels == gold))
        for words, gold in corpus
    )
    squares = sum(value**2 for value in weights(model).values())
    return loss + model.training["settings"]["l2"] * squares


def test_rounding_keeps_the_objective_and_the_probabilities(exact, any_size):
    rounded = train(CORPUS, "ner", recall_bias=0)
    assert size(rounded) < size(exact) / 3
    assert result(rounded)["objective"] == pytest.approx(result(exact)["objective"], rel=1.25e-4)
    for words, _ in TEST:
        for ours, theirs in zip(rounded.marginals(words), exact.marginals(words), strict=True):
            assert ours == pytest.approx(theirs, abs=5e-3)


def test_what_is_reported_is_of_the_rounded_weights(any_size):
    corpus = sample(column=1, count=60)
    model = train(corpus, dev=(dev := sample("dev", 1)))
    assert parameters(model).storage == "packed"
    assert result(model)["objective"] == pytest.approx(objective_of(model, corpus), rel=1e-5)
    assert result(model)["weights"] == len(weights(model))
    right = [a == b for words, gold in dev for a, b in zip(model.tag(words), gold, strict=True)]
    assert result(model)["dev_score"] == pytest.approx(np.mean(right))


@pytest.mark.parametrize("optimizer", ["lbfgs", "sgd", "perceptron"])
def test_the_rounded_model_in_memory_is_the_one_saved(any_size, tmp_path, optimizer):
    model = train(CORPUS, "ner", optimizer=optimizer, max_iter=8, recall_bias=0)
    model.save(tmp_path / "m.crf")
    loaded = crftag.load(tmp_path / "m.crf")
    assert parameters(loaded).storage == "packed"
    assert weights(loaded) == weights(model)
    assert all(loaded.marginals(words) == model.marginals(words) for words, _ in TEST)


def test_a_rounded_model_can_be_continued(any_size):
    first = train(CORPUS)
    loaded = crftag.Model(model_file.from_bytes(model_file.to_bytes(parameters(first))))
    assert weights(train(CORPUS, None, init=loaded, max_iter=0)) == weights(first)


@pytest.mark.parametrize(
    ("template", "options"), [("U0:%x[0,0]\nB\n", {}), ("default", {"tolerance": 0, "max_iter": 5})]
)
def test_some_models_are_never_rounded(any_size, template, options):
    assert parameters(train(CORPUS, template, **options)).storage == "plain"


def test_a_strong_penalty_gets_a_finer_step(any_size):
    rounded, exact = (train(CORPUS, l2=1e5, tolerance=each, max_iter=30) for each in (5e-4, 0))
    assert parameters(rounded).storage == "packed"
    assert all(rounded.tag(words) == exact.tag(words) for words, _ in TEST)
