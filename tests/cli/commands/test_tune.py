"""`crftag tune`, held against `train` and `eval`."""

import json

import pytest

from crftag.cli.main import run
from crftag.features.template.loading import parse_template

TEMPLATE = """
fields: {suffix: {from: word, op: suffix, n: 2}}
state: [bias, 'word[0]', 'suffix[0]', 'word[30]']
transition: [bias]
training: {l2: 0.2}
"""


@pytest.fixture
def call(capsys):
    def call(*arguments, status=0):
        code = run([str(each) for each in arguments])
        out, err = capsys.readouterr()
        assert code == status, err
        return err if status else json.loads(out) if "--json" in arguments else out

    return call


@pytest.fixture
def job(data, tmp_path):
    (tmp_path / "t.yaml").write_text(TEMPLATE)
    return [data / "train.conll", "-t", tmp_path / "t.yaml"]


def test_the_saved_model_is_that_of_train_and_scores_as_reported(call, job, data, tmp_path):
    tuned, trained, dev = tmp_path / "tuned.crf", tmp_path / "trained.crf", data / "dev.conll"
    found = call("tune", *job, "--dev", dev, "--optimizer", "sgd", "-m", tuned, "--json")
    best = found["best"]
    assert [trial["l2"] for trial in found["trials"]] == [2, 0.6, 0.2, 0.06, 0.02]
    assert best["score"] == max(trial["score"] for trial in found["trials"])
    call("train", *job, "--optimizer", "sgd", "--l2", best["l2"], "-m", trained)
    assert tuned.read_bytes() == trained.read_bytes()
    assert call("eval", "-m", tuned, dev, "--json")["f1"] == pytest.approx(best["score"])


def test_l1_is_searched_when_asked_and_thins_the_model(call, job):
    found = call("tune", *job, "--folds", 2, "--l1", "auto", "--l2", 0.1, "--json")
    assert [trial["l1"] for trial in found["trials"]] == [1, 0.3, 0.1, 0.03, 0]
    weights = [trial["weights"] for trial in found["trials"]]
    assert weights[0] < weights[2] < weights[4]
    assert (found["folds"], found["metric"]) == (2, "f1")


def test_the_advice_is_valid_in_a_template_and_names_an_edge(call, job):
    text = call("tune", *job, "--l1", "1e-5", "--l2", "1000,100", "--l2", 1)
    assert "in 5 folds" in text
    assert "Best: --l1 1e-05 --l2 1\nNo smaller l2" in text
    advised = parse_template("state: [bias]\n" + text[text.index("training:") :])
    assert advised.training == {"l1": 1e-5, "l2": 1}


def test_ablation_tells_a_useful_line_from_an_idle_one(call, job):
    found = call("tune", *job, "--label-column", 2, "--folds", 2, "--ablate", "--json")
    lines = {(line["line"], line["section"]): line for line in found["lines"]}
    assert (found["metric"], len(found["trials"]), len(lines)) == ("accuracy", 1, 5)
    assert lines["suffix[0]", "state"]["interval"][1] < 0
    assert lines["bias", "transition"]["interval"][1] < 0
    assert abs(lines["word[30]", "state"]["change"]) < 0.005


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("one.yaml", "state: ['word[0]']", "word[0]"),
        ("crfpp.template", "U0:%x[0,0]\nB\n", "B (transition)"),
        ("wapiti.pattern", "*:%x[0,0]\n*\n", "*:%x[0,0]"),
    ],
)
def test_ablation_takes_any_template(call, data, tmp_path, name, text, line):
    (tmp_path / name).write_text(text)
    flags = ["--folds", 2, "--ablate", "--optimizer", "perceptron", "--max-iter", 2]
    assert f"\n{line} " in call("tune", data / "dev.conll", "-t", tmp_path / name, *flags)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--folds", 2, "--dev", "x"], "Give one of them"),
        (["--folds", 1], "--folds"),
        (["--folds", 10_000], "cannot cut"),
        (["--l2", "0.1,,1"], "not auto or a list"),
        (["--l2", "1,-1"], "l2 must be a number"),
        (["--l1", "nan"], "l1 must be a number"),
        (["--optimizer", "perceptron"], "no penalty to search"),
        (["-", "--dev", "-"], "only once"),
        (["-m", "-"], "standard output"),
    ],
)
def test_bad_usage(call, job, flags, message):
    assert message in call("tune", *job, *flags, status=2)


def test_bad_files_are_refused_and_left_alone(call, job, tmp_path):
    empty = tmp_path / "empty.conll"
    empty.write_text("")
    assert "no sentences" in call("tune", empty, status=1)
    assert "no sentences" in call("tune", *job, "--dev", empty, status=1)
    assert "also an input" in call("tune", *job, "-m", job[-1], status=1)
    assert job[-1].read_text() == TEMPLATE
