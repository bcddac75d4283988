import json
import math

import numpy as np
import pytest

import crftag
from crftag.cli.main import run
from crftag.model import model_file
from crftag.training import compaction
from tests.training.runs import DATA, parameters, result, sample, train, weights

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


def reloaded(model):
    return crftag.Model(model_file.from_bytes(model_file.to_bytes(parameters(model))))


def distance(one, other, sentences):
    """Return the mean, over tokens, of the largest difference in a label's probability."""
    tokens = [
        [token for words, _ in sentences for token in model.marginals(words)]
        for model in (one, other)
    ]
    return np.mean([max(abs(a[key] - b[key]) for key in a) for a, b in zip(*tokens, strict=True)])


def test_a_compact_model_is_far_smaller_and_nearly_the_same(exact):
    small = train(CORPUS, "ner", recall_bias=0, compact=True)
    assert size(small) < size(exact) / 12
    assert distance(small, exact, TEST) < 0.002
    assert result(small)["before_compacting"]["weights"] == len(weights(exact))
    whole = weights(exact)
    assert all(abs(value - whole[name]) < 0.02 for name, value in weights(small).items())


@pytest.mark.parametrize(
    "options",
    [
        {"optimizer": "sgd", "max_iter": 3},
        {"optimizer": "perceptron", "max_iter": 3},
        {"optimizer": "pa", "max_iter": 3},
        {"optimizer": "arow", "max_iter": 3},
        {"l1": 0.1},
        {"l2": 1000},
        {"hash_bits": 8},
        {"min_count": 2},
        {"parts": "-", "beam": 4},
        {"max_iter": 0},
        {"unknown_label": "B-LOC"},
        {"max_memory": 0},
        {"template": "U0:%x[0,0]\nB\nB1:%x[0,0]\n"},
    ],
    ids=str,
)
def test_any_run_can_be_compact(options):
    whole, small = (train(CORPUS, **options, compact=each) for each in (False, True))
    loaded = reloaded(small)
    assert size(small) < size(whole) or options == {"max_iter": 0}
    assert distance(small, whole, TEST) < 0.005
    assert weights(loaded) == weights(small)
    assert all(loaded.marginals(words) == small.marginals(words) for words, _ in TEST)


@pytest.mark.parametrize("scale", [1e-3, 1, 1e5])
def test_real_values_of_any_size_are_rounded_in_their_own_unit(scale):
    random = np.random.default_rng(0)
    corpus = [
        ([{"x": x * scale, "bias": 1}], ["A" if x + noise > 0 else "B"])
        for x, noise in random.normal(size=(300, 2)).tolist()
    ]
    options = {"format": "crfsuite", "l2": 1e-7}
    whole, small = (crftag.train(corpus, **options, compact=each) for each in (False, True))
    assert small.tag([{"x": 2 * scale}, {"x": -2 * scale}]) == ["A", "B"]
    assert distance(small, whole, corpus) < 0.002


@pytest.mark.filterwarnings("ignore:The vectors")
def test_a_compact_model_keeps_its_word_vectors(tmp_path):
    (tmp_path / "v.txt").write_text("in 0.5 -1 0\nthe 2 0.25 1\nto 1 1 1\n")
    whole, small = (train(CORPUS, vectors=tmp_path / "v.txt", compact=c) for c in (False, True))
    assert parameters(small).weights.parts.vectors.any()
    assert distance(reloaded(small), whole, TEST) < 0.002


def test_every_layer_and_the_tokenizer_are_compact():
    corpus = DATA / "treebank.conllu"
    whole, small = (crftag.train(corpus, "ud", max_iter=3, compact=c) for c in (False, True))
    loaded, text = reloaded(small), "She walked to the old harbour. It was closed."
    tokenizer = model_file.from_bytes(parameters(loaded).tokenizer.learnt.crf)
    assert {each.storage for each in (tokenizer, *parameters(loaded).by_layer().values())} == {
        "compact"
    }
    assert size(small) < size(whole) / 5
    assert loaded.parse(text).layers == small.parse(text).layers == whole.parse(text).layers


def test_a_dev_set_makes_the_steps_finer_if_they_lower_its_score(monkeypatch):
    monkeypatch.setattr(compaction, "FINEST", 1)
    corpus, dev = sample(column=1, count=120), sample("dev", 1)
    refined = result(train(corpus, dev=dev, compact=True))
    monkeypatch.setattr(compaction, "REFINEMENTS", 0)
    coarse = result(train(corpus, dev=dev, compact=True))
    assert refined["dev_score"] > coarse["dev_score"] and refined["weights"] > coarse["weights"]


def test_a_model_is_compacted_later_as_it_would_have_been_at_once():
    later = train(CORPUS, None, init=train(CORPUS), max_iter=0, compact=True)
    assert weights(later) == weights(train(CORPUS, compact=True))


def test_the_commands_work_on_a_compact_model_and_say_what_it_lacks(tmp_path, capsys, monkeypatch):
    def command(*arguments):
        assert run([str(each) for each in arguments]) == 0
        return capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    corpus, model = DATA / "dev.conll", ["-m", "m.crf"]
    out, err = command("train", corpus, *model, "--compact", "--dev", corpus, "--json")
    found, kilobytes = json.loads(out), (tmp_path / "m.crf").stat().st_size / 1000
    assert f"kept {found['weights']:,} of {found['before_compacting']['weights']:,} weights" in err
    assert f"takes {kilobytes:.0f} kB. Its dev score went from 100.00 to 100.00" in err
    assert "train without --compact" in command("eval", *model, corpus).err
    assert json.loads(command("inspect", *model, "--json").out)["size"]["compact"] is True
    assert "lower[0]=" in command("explain", *model, corpus).out
    command("export", *model, "--to", "crfsuite", "-o", "m.crfsuite")
    command("train", corpus, "-m", "more.crf", "--init", "m.crf")
    assert parameters(crftag.load("more.crf")).storage == "plain"
