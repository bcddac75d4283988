"""Real-valued features of any size and correlation, against SciPy's BFGS."""

import numpy as np
import pytest
import yaml
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from crftag.kernels.batch import Batch, Rows
from crftag.kernels.weights import Shape
from crftag.sklearn import CRF
from crftag.training.optimizers import lbfgs, sgd
from crftag.training.optimizers.interface import Examples, Run
from crftag.training.optimizers.objective import LocalLoss, Objective
from tests.training.runs import result, train

LABELS, TOKENS, WIDTH, WORDS = 3, 1200, 6, 12
SPREADS = {
    "plain": lambda z: z,
    "large": lambda z: 1e4 * z,
    "positive": lambda z: 1e4 / (1 + np.exp(-z)),
    "mixed": lambda z: z * [1e-3, 1, 30, 1e3, 1e5, 1e7],
    "far from zero": lambda z: 2000 + 20 * z,
    "near copies": lambda z: 100 * (z[:, :1] + 0.03 * z),
    "copies": lambda z: 3 * np.repeat(z[:, :2], 3, axis=1),
}


def sample_of(spread, tokens=TOKENS):
    """Return words, numbers and labels that depend on both, with noise."""
    rng = np.random.default_rng(0)
    words, z = rng.integers(WORDS, size=tokens), rng.normal(size=(tokens, WIDTH))
    scores = rng.normal(size=(WORDS, LABELS))[words] + z @ rng.normal(size=(WIDTH, LABELS))
    labels = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    return words, spread(z).astype(np.float32), labels


def minimum(words, numbers, labels, l2):
    """With no transitions, a CRF is logistic regression. It is solved on whitened features."""
    design = np.hstack([np.eye(WORDS)[words], numbers])
    _, triangle = np.linalg.qr(np.vstack([design, np.sqrt(l2) * np.eye(design.shape[1])]))
    back = np.linalg.inv(triangle)
    whitened, gold = design @ back, np.eye(LABELS)[labels]

    def objective(flat):
        free = flat.reshape(-1, LABELS)
        scores, weights = whitened @ free, back @ free
        value = logsumexp(scores, axis=1).sum() - (scores * gold).sum() + l2 * (weights**2).sum()
        slope = whitened.T @ (softmax(scores, axis=1) - gold) + 2 * l2 * back.T @ weights
        return value, slope.ravel()

    found = minimize(objective, np.zeros(design.shape[1] * LABELS), jac=True, method="BFGS")
    assert np.abs(found.jac).max() < 1e-3
    return found.fun


def trained(optimizer, words, numbers, labels, l2, dense, offsets=None, passes=None, warm=False):
    """Return the objective at the end of a run, with the numbers as dense or as sparse features."""
    tokens, width = numbers.shape
    offsets = np.arange(0, tokens + 1, 10) if offsets is None else offsets
    rows, values = words[:, None], None
    if not dense:
        rows = np.hstack([rows, np.tile(WORDS + np.arange(width), (tokens, 1))])
        values = np.hstack([np.ones((tokens, 1), np.float32), numbers]).ravel()
    state = Rows(np.arange(tokens + 1) * rows.shape[1], rows.ravel().astype(np.int32), values)
    batch = Batch(offsets, state, None, numbers if dense else None, labels.astype(np.int32))
    counts, none = np.bincount(state.rows), np.zeros(0, np.uint16)
    shape = Shape(LABELS, 0, width * dense, len(counts), np.zeros(1, np.int32), none)
    trainable = shape.zeros()
    parts = shape.split(trainable)
    parts.vectors[:, :LABELS] = parts.full[:, :LABELS] = 1
    objective = Objective(LocalLoss(batch, shape, 1), shape, trainable, 0, l2)
    passes = passes or (2000 if optimizer is lbfgs else 50)
    run = Run(Examples(batch, counts, np.zeros(0, int)), warm, passes, 0, 5e-4, 6)
    *_, last = optimizer.optimize(objective, shape.zeros(), run)
    return objective(last.values, shape.zeros())


@pytest.mark.parametrize("warm", [False, True], ids=["after sgd", "alone"])
@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("spread", SPREADS)
def test_lbfgs_stops_at_the_minimum(spread, dense, warm):
    data = sample_of(SPREADS[spread])
    found = trained(lbfgs, *data, 0.1, dense, warm=warm)
    assert found == pytest.approx(minimum(*data, 0.1), rel=1e-3)


@pytest.mark.parametrize("optimizer", [lbfgs, sgd])
@pytest.mark.parametrize("dense", [False, True])
def test_tiny_values_are_learnt_where_no_penalty_forbids_it(optimizer, dense):
    data = sample_of(lambda z: 1e-5 * z)
    assert trained(optimizer, *data, 0, dense) == pytest.approx(minimum(*data, 0), rel=5e-3)


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("spread", ["plain", "large", "positive", "mixed", "copies"])
def test_sgd_ends_near_the_minimum(spread, dense):
    data = sample_of(SPREADS[spread])
    # SGD does not centre features, so it is slower on ones with a large mean.
    gap = 0.025 if spread == "positive" else 0.01
    assert trained(sgd, *data, 0.1, dense) == pytest.approx(minimum(*data, 0.1), rel=gap)


def test_sgd_stays_steady_on_a_long_sentence_of_like_vectors():
    rng = np.random.default_rng(1)
    words, vectors, labels = sample_of(lambda z: z @ rng.normal(size=(WIDTH, 64)) / 4, 4000)
    vectors += rng.normal(size=vectors.shape).astype(np.float32) / 2
    vectors[-400:] = vectors[-400:] / 4 + rng.normal(size=64).astype(np.float32)
    offsets = np.append(np.arange(0, 3601, 10), 4000)
    found = trained(sgd, words, vectors, labels, 1.0, True, offsets, passes=12)
    assert found == pytest.approx(minimum(words, vectors, labels, 1.0), rel=0.03)


@pytest.mark.parametrize("spread", ["positive", "near copies"])
def test_a_template_with_number_fields_converges_to_the_minimum(spread):
    words, numbers, labels = sample_of(SPREADS[spread])
    tokens = [(f"w{word}", *row) for word, row in zip(words, numbers.tolist(), strict=True)]
    corpus = [
        (tokens[at : at + 10], ["abc"[n] for n in labels[at : at + 10]])
        for at in range(0, TOKENS, 10)
    ]
    template = {
        "columns": ["word", *(f"x{n}" for n in range(WIDTH))],
        "fields": {f"n{n}": {"from": f"x{n}", "op": "number"} for n in range(WIDTH)},
        "state": ["word", *(f"n{n}" for n in range(WIDTH))],
        "transition": [],
    }
    found = result(train(corpus, yaml.safe_dump(template), pairs="all"))
    assert found["stop_reason"] == "converged"
    ends = np.eye(10)[np.arange(TOKENS) % 10][:, [0, -1]]  # for the start and end weights
    expected = minimum(words, np.hstack([numbers, ends]), labels, 0.1)
    assert found["objective"] == pytest.approx(expected, rel=1e-3)


def test_the_estimators_sgd_learns_correlated_features():
    words, numbers, labels = data = sample_of(lambda z: np.tile(0.5 + z[:, :2] / 3, 10))
    features = [
        [{"word": str(word), **{f"x{n}": x for n, x in enumerate(row)}}]
        for word, row in zip(words, numbers.tolist(), strict=True)
    ]
    crf = CRF(algorithm="l2sgd", c2=0.1, all_possible_states=True, max_iterations=50)
    crf.fit(features, [[str(label)] for label in labels])
    marginals = zip(crf.predict_marginals(features), labels, strict=True)
    loss = -sum(np.log(each[0][str(label)]) for each, label in marginals)
    penalty = 0.1 * sum(weight**2 for weight in crf.state_features_.values())
    assert loss + penalty == pytest.approx(minimum(*data, 0.1), rel=0.01)


def test_the_estimators_sgd_is_steady_on_sentences_of_correlated_features():
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(100, 20, 2))
    labels = np.where(numbers[..., 0] + rng.logistic(size=(100, 20)) / 2 > 0, "b", "a").tolist()
    features = [
        [{f"x{n}": 1 + token[n % 2] / 2 for n in range(6)} for token in sentence]
        for sentence in numbers.tolist()
    ]
    found, least = (
        CRF(algorithm=name, c2=0.1).fit(features, labels).training_log_.last_iteration["loss"]
        for name in ("l2sgd", "lbfgs")
    )
    assert found == pytest.approx(least, rel=0.01)
