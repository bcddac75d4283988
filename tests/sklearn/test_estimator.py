"""`CRF`, with sklearn-crfsuite as the oracle."""

import gc
import inspect
import io
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pycrfsuite
import pytest
import sklearn_crfsuite
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.validation import check_is_fitted
from sklearn_crfsuite.metrics import flat_f1_score

import crftag
from crftag import kernels
from crftag.cli.main import run
from crftag.sklearn import CRF, metrics

TIGHT = {"epsilon": 1e-8, "delta": 1e-9}
SMALL = [[{"w": "a"}, {"w": "b"}], [["w:b"], {}, {"w": "a"}]], [["X", "Y"], ["Y", "Z", "X"]]


def features(words, at):
    word = words[at]
    return {
        "bias": 1.0,
        "lower": word.lower(),
        "title": word.istitle(),
        "length": (len(word) - 4) / 4,  # Some of its sums are negative.
        "affixes": [word[:2], word[-2:]],
        "before": {"lower": words[at - 1].lower(), "digit": words[at - 1].isdigit()} if at else {},
    }


def dicts_in(path, most):
    sentences = path.read_text().strip().split("\n\n")[:most]
    rows = [[line.split("\t") for line in text.split("\n")] for text in sentences]
    words = [[row[0] for row in each] for each in rows]
    X = [[features(each, at) for at in range(len(each))] for each in words]
    return X, [[row[-1] for row in each] for each in rows]


@pytest.fixture(scope="module")
def train(data):
    return dicts_in(data / "train.conll", 100)


@pytest.fixture(scope="module")
def test(data):
    return dicts_in(data / "test.conll", 20)


@pytest.fixture(scope="module")
def both(train, test):
    return [kind(c2=0.1, **TIGHT).fit(*train, *test) for kind in (CRF, sklearn_crfsuite.CRF)]


def largest_difference(ours, theirs):
    pairs = [
        (ours.state_features_, theirs.state_features_),
        (ours.transition_features_, theirs.transition_features_),
    ]
    return max(abs(a.get(key, 0) - b.get(key, 0)) for a, b in pairs for key in a.keys() | b.keys())


def loss(estimator):
    return estimator.training_log_.last_iteration["loss"]


def test_the_arguments_are_sklearn_crfsuites():
    ours, theirs = (
        [(name, each.default) for name, each in inspect.signature(kind).parameters.items()]
        for kind in (CRF, sklearn_crfsuite.CRF)
    )
    assert ours == [*theirs, ("threads", None)]


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"c1": 0.1, "c2": 0.1, "num_memories": 3},
        {"all_possible_transitions": True, "c2": 0.01},
        {"all_possible_states": True},
        {"min_freq": 2},
        {"min_freq": 2.5, "all_possible_states": True, "all_possible_transitions": True},
        {"min_freq": -1000},
    ],
    ids=str,
)
def test_weights_agree_at_a_tight_stop(params, train):
    ours, theirs = (kind(**params, **TIGHT).fit(*train) for kind in (CRF, sklearn_crfsuite.CRF))
    assert ours.training_log_.featgen_num_features == theirs.training_log_.featgen_num_features
    # CRFsuite stops a little further from the minimum on some platforms.
    assert -1e-4 < loss(ours) / loss(theirs) - 1 < 1e-5
    assert largest_difference(ours, theirs) < 0.01


def test_fitted_attributes_agree(both):
    ours, theirs = both
    assert ours.classes_ == theirs.classes_
    assert sorted(ours.attributes_) == sorted(theirs.attributes_)
    assert ours.num_attributes_ == theirs.num_attributes_
    assert ours.state_features_.keys() == theirs.state_features_.keys()
    assert ours.transition_features_.keys() == theirs.transition_features_.keys()
    fitted = [name for name in dir(sklearn_crfsuite.CRF()) if name[0] != "_" == name[-1]]
    assert len(fitted) == 8 and all(getattr(CRF(), name) is None for name in fitted)


def test_the_log_agrees(both):
    ours, theirs = (each.training_log_.last_iteration for each in both)
    for key in ("loss", "feature_norm", "active_features", "item_accuracy", "instance_accuracy"):
        assert ours[key] == pytest.approx(theirs[key], rel=1e-3)
    assert ours["scores"]["O"] == pytest.approx(theirs["scores"]["O"], abs=1e-3)
    assert ours["avg_f1"] == pytest.approx(theirs["avg_f1"], abs=1e-3)


def test_predictions_agree_in_value_and_layout(both, test):
    ours, theirs = both
    for X in (test[0], [test[0][0]] * 2, [[], test[0][0]], []):
        found, expected = ours.predict(X), theirs.predict(X)
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
        assert found.tolist() == expected.tolist()
        found, expected = ours.predict_marginals(X), theirs.predict_marginals(X)
        assert found.shape == expected.shape
        for a, b in zip(found, expected, strict=True):
            assert list(a) == [pytest.approx(token, abs=1e-3) for token in b]
    assert ours.score(*test) == theirs.score(*test)
    sentence = test[0][1]
    assert ours.predict_single(pycrfsuite.ItemSequence(sentence)) == theirs.predict_single(sentence)
    assert ours.predict_marginals_single(sentence) == ours.predict_marginals(test[0])[1]


def test_nbest_and_the_tagger_give_crfsuites_probabilities(both, test):
    ours, theirs = both
    sentence = test[0][0]
    assert ours.tagger_.tag(sentence) == theirs.tagger_.tag(sentence)
    assert ours.tagger_.marginal("O", 1) == pytest.approx(theirs.tagger_.marginal("O", 1), abs=1e-3)
    paths = ours.predict_nbest_single(sentence, 4)
    assert ours.predict_nbest([[], sentence], 4) == [[([], 1.0)], paths]
    for labels, probability in paths:
        assert probability == pytest.approx(theirs.tagger_.probability(labels), abs=1e-3)
        assert probability == pytest.approx(ours.tagger_.probability(labels), abs=1e-5)
    for call in (lambda t: t.marginal("O", 999), lambda t: t.probability(["O"])):
        with pytest.raises(crftag.CorpusError):
            call(ours.tagger_)


def test_nothing_keeps_spans_well_formed():
    crf = CRF(c2=0.01).fit([[["a"], ["b"]], [["c"]]], [["B-X", "I-X"], ["O"]])
    assert crf.predict_single([["b"]]) == ["I-X"]


def test_sgd_nears_the_minimum_and_the_perceptron_learns(train, test):
    best, sgd = CRF().fit(*train), CRF("l2sgd").fit(*train)
    assert loss(sgd) == pytest.approx(loss(best), rel=0.02)
    ours, theirs = (kind("ap").fit(*train) for kind in (CRF, sklearn_crfsuite.CRF))
    assert ours.score(*train) > 0.99 and ours.score(*test) > theirs.score(*test) - 0.03


@pytest.mark.parametrize(
    "params",
    [
        {"algorithm": "pa", "pa_type": 0},
        {"algorithm": "pa", "c": 0.01},
        {"algorithm": "pa", "pa_type": 2, "c": 0.02, "error_sensitive": False},
        {"algorithm": "pa", "averaging": False, "all_possible_states": True},
        {"algorithm": "arow"},
        {"algorithm": "arow", "variance": 0.2, "gamma": 7, "all_possible_transitions": True},
    ],
    ids=str,
)
def test_pa_and_arow_take_crfsuites_steps(params, kernel_set):
    """One sentence leaves nothing to shuffle, and real values leave no ties."""
    random = np.random.default_rng(1)
    X = [[dict(zip("abcdef", random.random(6), strict=True)) for _ in range(25)]]
    y = [random.choice(["X", "Y", "Z"], 25).tolist()]
    ours, theirs = (k(**params, max_iterations=6).fit(X, y) for k in (CRF, sklearn_crfsuite.CRF))
    losses = [[entry["loss"] for entry in each.training_log_.iterations] for each in (ours, theirs)]
    assert len(losses[0]) == 6 and losses[0] == pytest.approx(losses[1], rel=1e-4)
    # CRFsuite's average also counts the zeros that it starts from.
    scale = 6 / 7 if params["algorithm"] == "pa" and params.get("averaging", True) else 1
    for name in ("state_features_", "transition_features_"):
        scaled = {key: scale * weight for key, weight in getattr(ours, name).items()}
        assert scaled == pytest.approx(getattr(theirs, name), abs=1e-4)


@pytest.mark.parametrize("algorithm", ["pa", "arow"])
def test_pa_and_arow_tag_about_as_well_as_crfsuites(algorithm, train, data):
    """The order of the sentences moves one run's accuracy by a point or two."""
    test, random = dicts_in(data / "test.conll", 1000), np.random.default_rng(0)
    orders = [random.permutation(len(train[0])) for _ in range(8)]
    shuffled = [[[part[at] for at in order] for part in train] for order in orders]
    ours, theirs = (
        np.mean([kind(algorithm).fit(*each).score(*test) for each in shuffled])
        for kind in (CRF, sklearn_crfsuite.CRF)
    )
    assert ours == pytest.approx(theirs, abs=0.02)


@pytest.mark.parametrize("algorithm", ["ap", "pa", "arow"])
@pytest.mark.parametrize("epsilon", [None, 1e-3])
def test_a_pass_without_mistakes_ends_the_run_only_where_crfsuites_ends(algorithm, epsilon):
    ours, theirs = (
        kind(algorithm, epsilon=epsilon).fit([[["a"], ["b"]]], [["X", "Y"]]).training_log_
        for kind in (CRF, sklearn_crfsuite.CRF)
    )
    assert len(ours.iterations) == len(theirs.iterations)


@pytest.mark.parametrize(
    "params",
    [
        {"linesearch": "StrongBacktracking", "max_linesearch": 50},
        {"algorithm": "l2sgd", "calibration_eta": 0.05, "calibration_samples": 50},
    ],
    ids=str,
)
def test_options_for_the_size_of_steps_lead_to_the_same_minimum(params, train):
    ours, theirs = (kind(**params).fit(*train) for kind in (CRF, sklearn_crfsuite.CRF))
    assert loss(ours) == pytest.approx(loss(theirs), rel=0.02)


@pytest.mark.parametrize("keep", [False, True])
def test_modelfile_names_a_crfsuite_model(keep, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    crf = CRF(keep_tempfiles=keep)
    assert crf.modelfile.name is None
    name = crf.fit(*SMALL).modelfile.name
    theirs = sklearn_crfsuite.CRF(model_filename=name)
    assert largest_difference(crf, theirs) < 1e-5 and crf.modelfile.name == name
    assert pickle.loads(pickle.dumps(crf)).modelfile.name != name
    del crf
    gc.collect()
    assert os.path.exists(name) == keep


def test_eli5_explains_it_as_it_does_sklearn_crfsuite(both):
    eli5 = pytest.importorskip("eli5")
    ours, theirs = (eli5.explain_weights(each, top=3, feature_re="^lower") for each in both)
    assert ours.transition_features.coef == pytest.approx(theirs.transition_features.coef, abs=0.01)
    for a, b in zip(ours.targets, theirs.targets, strict=True):
        weights = [[each.weight for each in target.feature_weights.pos] for target in (a, b)]
        assert a.target == b.target and weights[0] == pytest.approx(weights[1], abs=0.01)


@pytest.mark.parametrize("before", ["import eli5", "assert 'eli5' not in sys.modules"])
def test_eli5_may_be_imported_first_or_last(before):
    pytest.importorskip("eli5")
    code = f"import sys; {before}; from crftag.sklearn import CRF; crf = CRF().fit(*{SMALL})\n"
    code += f"{before}; import eli5; print(eli5.format_as_text(eli5.explain_weights(crf)))"
    assert b"w:a" in subprocess.check_output([sys.executable, "-c", code])


def test_metrics_are_sklearn_crfsuites(both, test):
    predicted = both[0].predict(test[0])
    for name, options in {
        "flat_accuracy_score": {},
        "flat_precision_score": {"average": "macro", "zero_division": 0},
        "flat_recall_score": {"average": "macro", "zero_division": 0},
        "flat_f1_score": {"average": "weighted"},
        "flat_fbeta_score": {"beta": 2, "average": "macro"},
        "flat_classification_report": {"labels": ["O", "B-PER"], "zero_division": 0},
        "sequence_accuracy_score": {},
    }.items():
        ours, theirs = (getattr(each, name) for each in (metrics, sklearn_crfsuite.metrics))
        assert ours(test[1], predicted, **options) == theirs(test[1], predicted, **options)


def test_sgd_ends_about_as_low_as_crfsuites_under_a_weak_penalty(train):
    ours, theirs = (kind("l2sgd", c2=0.01).fit(*train) for kind in (CRF, sklearn_crfsuite.CRF))
    assert loss(ours) < 1.02 * loss(theirs)


def test_sgd_does_not_stop_because_two_noisy_losses_agree(train):
    log = CRF("l2sgd", delta=1e-3).fit(*train).training_log_.iterations
    losses = [entry["loss"] for entry in log[-11:]]
    assert len(log) == 200 or max(losses) - min(losses) < 1e-3 * losses[-1]


def test_each_rule_stops_the_run_where_it_first_holds(train):
    def log(**params):
        return CRF(**params).fit(*train).training_log_.iterations

    whole = [entry for entry in log(epsilon=0, delta=0, max_iterations=60) if "error_norm" in entry]
    first = next(e for e in whole if e["error_norm"] <= 0.01 * e["feature_norm"])
    assert len(log(epsilon=0.01, delta=0)) == first["num"] < whole[-1]["num"]
    steps = zip(whole, whole[2:], strict=False)
    first = next(b for a, b in steps if a["loss"] - b["loss"] < 1e-3 * b["loss"])
    assert len(log(epsilon=0, delta=1e-3, period=2)) == first["num"]
    for algorithm in ("lbfgs", "l2sgd", "ap"):
        assert len(log(algorithm=algorithm, max_iterations=3)) == 3
    losses = [entry["loss"] / len(train[0]) for entry in log(algorithm="ap", epsilon=0.02)]
    assert losses[-1] < 0.02 <= min(losses[:-1])
    assert log(num_memories=1)[20]["loss"] != log(num_memories=9)[20]["loss"]


@pytest.mark.parametrize("params", [{}, {"min_freq": 2, "all_possible_transitions": True}], ids=str)
def test_vectors_are_features_named_by_place_that_min_freq_spares(params, kernel_set):
    points = np.random.default_rng(0).normal(size=(40, 3, 2))
    y = np.where(points[..., 0] > 0, "P", "N")
    X = [[{"v": point, "u:0": -1} for point in each] for each in points]
    ours = CRF(**params, **TIGHT).fit(X, y)
    spelt = [[{"v:0": a, "v:1": b} for a, b in each] for each in points]
    theirs = sklearn_crfsuite.CRF(min_freq=-1e9, **TIGHT).fit(spelt, y)
    assert largest_difference(ours, theirs) < 0.01 and ours.state_features_["v:0", "N"] < -1


def test_a_vector_that_occurs_with_one_label_is_spared_too():
    X = [[{"v": [-1.0], "u": -1.0}, *([{}] * 20)]]
    crf = CRF().fit(X, [[f"L{number}" for number in range(21)]])
    assert [*crf.state_features_] == [("v:0", "L0")]


@pytest.mark.parametrize(
    "params",
    [
        {"algorithm": "mira"},
        {"algorithm": "pa", "pa_type": 3},
        {"algorithm": "pa", "c": 0},
        {"algorithm": "arow", "gamma": 0},
        {"algorithm": "arow", "c": 1},
        {"linesearch": "Forward"},
        {"max_linesearch": -5},
        {"calibration_eta": 0.1},
        {"algorithm": "l2sgd", "c1": 0.1},
        {"algorithm": "ap", "c2": 0.1},
        {"gamma": 1},
        {"averaging": False},
        {"trainer_cls": pycrfsuite.Trainer},
        {"keep_tempfiles": "no"},
        {"c1": -1},
        {"c2": "much"},
        {"delta": float("nan")},
        {"num_memories": 0},
        {"max_iterations": 2.5},
        {"all_possible_states": "no"},
        {"threads": 0},
    ],
    ids=str,
)
def test_what_is_not_supported_is_refused_by_name(params):
    with pytest.raises(crftag.SettingsError, match=f"^{list(params)[-1]}"):
        CRF(**params).fit(*SMALL)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (SMALL[0], SMALL[1][:1], "y has only 1 sentence"),
        (SMALL[0], [["X"], ["Y"]], "sentence 1: 2 tokens but 1 label"),
        ([["a", "b"]], [["X", "Y"]], "dict of features"),
        ([{"w": "a"}], [["X"]], "list of feature dicts"),
        ([[], [{}], [{}, {"w": None}]], [[], ["X"], ["X", "Y"]], "sentence 3, token 2: .*'w'"),
        ([[{}]], [[1]], "labels as strings"),
        ([[{}]], [[b"\xff"]], "labels as strings"),
        ([[{}, {}]], ["B-PER"], "2 tokens but 5 labels"),
        ([[{}]], [np.array(1)], "list of labels, found int"),
        ([], [], "no sentences"),
        (None, None, "expected sentences"),
    ],
)
def test_bad_data_is_refused_with_its_place(X, y, message):
    with pytest.raises(crftag.CorpusError, match=message):
        CRF().fit(X, y)


@pytest.mark.parametrize(
    ("token", "labels", "params"),
    [
        (lambda names: dict.fromkeys(names).keys(), list, {}),
        (np.array, lambda labels: np.array([*labels]), {}),
        (list, str, {}),
        (list, lambda labels: [label.encode() for label in labels], {}),
        (list, list, {"c2": "0.25", "max_iterations": "90"}),
    ],
    ids=["keys", "arrays", "string of labels", "bytes labels", "numbers as text"],
)
def test_it_takes_what_sklearn_crfsuite_takes(token, labels, params):
    ours, theirs = (
        kind(**params).fit([[token(["a", "b"]), token(["b"])]], [labels("Xé")])
        for kind in (CRF, sklearn_crfsuite.CRF)
    )
    assert ours.classes_ == theirs.classes_ and largest_difference(ours, theirs) < 0.01


@pytest.mark.parametrize(
    ("share", "given", "expected"),
    [("3", None, 3), ("3", 2, 2), ("0", None, None), ("", None, None)],
)
def test_a_worker_of_a_search_keeps_to_its_share_of_the_cores(share, given, expected, monkeypatch):
    asked = []
    monkeypatch.setenv("OMP_NUM_THREADS", share)
    monkeypatch.setattr(kernels, "thread_count", lambda threads=None: asked.append(threads) or 1)
    CRF(threads=given).fit(*SMALL)
    assert asked == [expected]


@pytest.mark.parametrize("algorithm", ["lbfgs", "l2sgd", "ap", "pa", "arow"])
def test_degenerate_corpora_train(algorithm, kernel_set):
    assert CRF(algorithm).fit([[{}, {}]], [["X", "Y"]]).predict_single([{}, {}]) == ["X", "Y"]
    assert CRF(algorithm).fit([[["a"]], []], [["X"], []]).predict_single([["b"]]) == ["X"]
    assert CRF(algorithm, min_freq=9).fit(*SMALL).state_features_ == {}


def test_scikit_learn_clones_searches_and_chains_it(train, test):
    crf = CRF(c1=0.1, max_iterations=20)
    assert repr(clone(crf)) == "CRF(c1=0.1, max_iterations=20)"
    for scoring in (None, make_scorer(flat_f1_score, average="weighted")):
        search = GridSearchCV(crf, {"c2": [1e4, 0.1]}, cv=2, scoring=scoring, error_score="raise")
        assert search.fit(*train).best_params_ == {"c2": 0.1}
    chained = make_pipeline(FunctionTransformer(), clone(search.best_estimator_)).fit(*train)
    assert chained.predict(test[0]).tolist() == search.predict(test[0]).tolist()
    with pytest.raises(NotFittedError):
        check_is_fitted(crf)
    with pytest.raises(crftag.ModelError, match="not fitted"):
        crf.predict(test[0])
    with pytest.raises(ValueError, match="c3"):
        crf.set_params(c3=1)


def test_scikit_learn_is_not_needed():
    code = "import sys; sys.modules['sklearn'] = None; from crftag.sklearn import CRF\n"
    code += f"print(CRF().fit(*{SMALL}).score(*{SMALL}), end='')"
    assert float(subprocess.check_output([sys.executable, "-c", code])) > 0.5


def test_it_is_pickled_saved_and_shared(both, test, tmp_path):
    ours, expected = both[0], both[0].predict_marginals(test[0]).tolist()
    ours.tagger_.set(test[0][0])
    ours.save(tmp_path / "m")
    assert (tmp_path / "m").stat().st_size == ours.size_
    for copy in (pickle.loads(pickle.dumps(ours)), CRF.load(tmp_path / "m")):
        assert copy.state_features_ == ours.state_features_
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(copy.predict_marginals_single, test[0])) == expected


def test_a_pickle_names_only_what_has_to_stay(both):
    named = set()

    class Watching(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(f"{module}.{name}")
            return super().find_class(module, name)

    Watching(io.BytesIO(pickle.dumps(both[0]))).load()
    assert {name for name in named if name.startswith("crftag")} == {
        "crftag.api.model._from_bytes",
        "crftag.sklearn.estimator.CRF",
        "crftag.sklearn.tagger.Tagger",
        "crftag.sklearn.training_log.LabelScore",
        "crftag.sklearn.training_log.TrainingLog",
    }


def test_the_command_line_reads_a_saved_estimator(tmp_path, capsys):
    CRF().fit(*SMALL).save(model := str(tmp_path / "m"))
    (tmp_path / "lines").write_text("_\tw\\:a\n_\tw\\:b\n")
    flags = ["--format", "crfsuite", "--output-format", "labels"]
    assert run(["predict", "-m", model, str(tmp_path / "lines"), *flags]) == 0
    assert capsys.readouterr().out.split() == ["X", "Y"]


def test_model_filename_is_a_crfsuite_model_both_ways(train, test, tmp_path):
    for writer, reader in ((CRF, sklearn_crfsuite.CRF), (sklearn_crfsuite.CRF, CRF)):
        path = str(tmp_path / writer.__module__)
        expected = writer(model_filename=path).fit(*train).predict(test[0]).tolist()
        assert reader(model_filename=path).predict(test[0]).tolist() == expected
        assert CRF.load(path).predict(test[0]).tolist() == expected


def test_a_model_with_a_template_is_not_for_dicts(tmp_path):
    crftag.train([(["a"], ["X"])]).save(tmp_path / "m")
    with pytest.raises(crftag.ModelError, match=r"crftag\.load"):
        CRF.load(tmp_path / "m")


def test_it_prints_only_if_verbose(capfd):
    CRF().fit(*SMALL)
    assert capfd.readouterr() == ("", "")
    crf = CRF(verbose=True).fit(*SMALL, *SMALL)
    assert capfd.readouterr().out.count("Iter ") == len(crf.training_log_.iterations)
