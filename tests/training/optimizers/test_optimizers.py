"""Every optimiser minimises one objective, which is python-crfsuite's."""

from dataclasses import replace

import numpy as np
import pycrfsuite
import pytest
from scipy.optimize import minimize

from crftag.kernels.batch import Rows
from crftag.training.optimizers import lbfgs
from crftag.training.optimizers.flat_directions import FlatDirections
from crftag.training.optimizers.lbfgs import Convergence
from crftag.training.optimizers.objective import LocalLoss, Objective
from tests.kernels import oracle
from tests.training.runs import result, sample, train, weights

CRFPP = "U0:%x[0,0]\nU1:%x[-1,0]\nU2:\nB\n"
CORPUS = sample(count=120)


def crfsuite(corpus, folder, **parameters):
    trainer = pycrfsuite.Trainer(verbose=False)
    for words, labels in corpus:
        pairs = zip(words, ["_B-1", *words], strict=False)
        trainer.append([[f"U0:{word}", f"U1:{last}", "U2:"] for word, last in pairs], labels)
    tight = {"epsilon": 1e-8, "delta": 1e-9, "feature.possible_transitions": True}
    trainer.set_params({**tight, **parameters})
    trainer.train(str(folder / "peer"))
    tagger = pycrfsuite.Tagger()
    tagger.open(str(folder / "peer"))
    return trainer.logparser.last_iteration["loss"], tagger.info().state_features


@pytest.mark.parametrize(("pairs", "l1"), [("seen", 0), ("all", 0), ("seen", 0.2)])
def test_lbfgs_finds_the_optimum_and_weights_of_crfsuite(kernel_set, tmp_path, pairs, l1):
    corpus = CORPUS[:40] if kernel_set == "reference" else CORPUS
    all_pairs = {"feature.possible_states": pairs == "all"}
    optimum, theirs = crfsuite(corpus, tmp_path, c1=l1, c2=0.3, **all_pairs)
    model = train(corpus, CRFPP, pairs=pairs, l1=l1, l2=0.3, tolerance=1e-8)
    assert result(model)["objective"] == pytest.approx(optimum, rel=1e-5)
    ours = weights(model)
    assert max(abs(ours.get(pair, 0) - weight) for pair, weight in theirs.items()) < 0.01
    assert sum(name.startswith("U") for name, *_ in ours) == pytest.approx(len(theirs), rel=0.02)
    assert not any(name in ("start", "end") for name, *_ in ours)


@pytest.mark.parametrize("l1", [0, 0.2])
def test_sgd_approaches_the_same_optimum(kernel_set, tmp_path, l1):
    corpus = CORPUS[:20] if kernel_set == "reference" else CORPUS
    optimum, theirs = crfsuite(corpus, tmp_path, c1=l1, c2=0.3)
    model = train(corpus, CRFPP, pairs="seen", l1=l1, l2=0.3, optimizer="sgd")
    assert optimum * 0.9999 < result(model)["objective"] < optimum * 1.02
    assert sum(name.startswith("U") for name, *_ in weights(model)) < 1.25 * len(theirs)


def test_sgd_stays_steady_on_long_sentences_with_few_features():
    words, labels = ([item for pair in sample() for item in pair[k]] for k in (0, 1))
    corpus = [(words[at : at + 400], labels[at : at + 400]) for at in range(0, len(words), 100)]
    sgd, best = (train(corpus, "state: [word]\n", optimizer=name) for name in ("sgd", "lbfgs"))
    assert result(sgd)["objective"] < 1.1 * result(best)["objective"]


@pytest.mark.parametrize("l2", [0.02, 1])
@pytest.mark.parametrize("rare", [False, True])
def test_the_default_stop_is_within_a_thousandth_of_a_long_run(l2, rare):
    corpus = sample()
    if rare:  # 99% of the tokens are O
        corpus = [
            (w, [y if y.endswith("MISC") and n % 2 else "O" for y in ys])
            for n, (w, ys) in enumerate(corpus)
        ]
    quick, long = (result(train(corpus, l2=l2, tolerance=t)) for t in (None, 1e-7))
    assert quick["stop_reason"] == "converged"
    assert quick["iterations"] < long["iterations"]
    assert quick["objective"] <= long["objective"] * 1.001


@pytest.mark.parametrize("seed", range(3))
def test_lbfgs_agrees_with_scipy_on_enumerated_paths(kernel_set, seed):
    rng = np.random.default_rng(seed)
    batch, start = oracle.random_problem(rng, [3, 1, 2], 2, by_input=True, extras=True)
    shape, real = start.shape, oracle.real_places(start.shape)

    def enumerated(free):
        values = np.zeros(shape.size)
        values[real > 0] = free
        return oracle.loss(batch, shape, values) + 0.2 * free @ free

    expected = minimize(enumerated, np.zeros(int(real.sum())), method="L-BFGS-B")
    objective = Objective(LocalLoss(batch, shape, 1), shape, real, 0, 0.2)
    *_, last = lbfgs.minimize(objective, shape.zeros(), 1e-9)
    assert last.objective == pytest.approx(expected.fun, rel=1e-5)
    assert last.values[real > 0] == pytest.approx(expected.x, abs=5e-3)


@pytest.mark.parametrize("seed", range(3))
def test_removing_flat_directions_is_a_projection_that_changes_no_probability(seed):
    rng = np.random.default_rng(seed)
    batch, start = oracle.random_problem(rng, [4, 1, 2], 3)
    rows = np.stack([np.zeros(7, int), rng.integers(1, 7, 7)], axis=1).ravel()  # row 0 is the bias
    batch = replace(batch, state=Rows(np.arange(0, 15, 2), rows))
    fixed = start.values.copy()
    FlatDirections(start.shape, 0).project(fixed)
    losses = [oracle.loss(batch, start.shape, values) for values in (fixed, start.values)]
    assert losses[0] == pytest.approx(losses[1], rel=1e-5)
    assert fixed @ fixed < start.values @ start.values
    assert fixed @ (start.values - fixed) == pytest.approx(0, abs=1e-4)


def test_removing_flat_directions_shortens_a_run_to_the_same_optimum(monkeypatch):
    fixed = result(train(CORPUS, tolerance=1e-6))
    monkeypatch.setattr(FlatDirections, "is_free", lambda *_: False)
    free = result(train(CORPUS, tolerance=1e-6))
    assert fixed["objective"] == pytest.approx(free["objective"], rel=1e-5)
    assert fixed["iterations"] < free["iterations"]


@pytest.mark.parametrize("rate", [0.5, 0.9, 0.99])
@pytest.mark.parametrize("windows", [lbfgs.WINDOWS, lbfgs.SHORT_WINDOWS])
def test_convergence_stops_a_geometric_series_near_its_limit(rate, windows):
    convergence, gap = Convergence(1e-3, windows), 5.0
    while not convergence.reached(1 + gap * rate, gap * (1 - rate)):
        gap *= rate
    assert 1e-7 < gap * rate <= 1.01e-3


@pytest.mark.parametrize("optimizer", ["lbfgs", "sgd"])
@pytest.mark.parametrize("size", [1, 1e3, 1e6])
def test_real_values_of_any_size_are_learnt(optimizer, size):
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(60, 5))
    numbers += np.sign(numbers) / 2
    corpus = [
        ([("w", x * size) for x in row], ["up" if x > 0 else "down" for x in row])
        for row in numbers
    ]
    template = (
        "columns: [word, x]\nfields: {n: {from: x, op: number}}\nstate: [n]\ntransition: []\n"
    )
    model = train(corpus, template, optimizer=optimizer)
    assert result(model)["objective"] < 300 * np.log(2) / 10
    assert [model.tag(tokens) for tokens, _ in corpus] == [labels for _, labels in corpus]


def test_the_perceptron_separates_what_is_separable(kernel_set):
    model = train(CORPUS[:20], optimizer="perceptron")
    assert result(model)["stop_reason"] == "converged"
    tagged = [model.tag(words) == labels for words, labels in CORPUS[:20]]
    assert sum(tagged) >= 18  # the mean of the weights lags a little behind the last


@pytest.mark.parametrize("settings", [{}, {"l2": 0}, {"l1": 1e6}, {"optimizer": "sgd"}])
@pytest.mark.parametrize("corpus", [[(["a"], ["X"])], [(["a", "b"], ["X", "Y"])]])
def test_the_smallest_corpora_train(kernel_set, corpus, settings):
    model = train(corpus, **settings)
    assert 0 <= result(model)["objective"] <= 2 * np.log(2) + 1e-6
    assert len(model.tag(["a", "new"])) == 2
