"""`crftag explain`."""

import json
from random import Random

import pytest

from crftag.cli.main import run
from crftag.features.template.loading import parse_template
from crftag.model import model_file
from tests.tagging.models import model_of, name_finder


@pytest.fixture
def explain(tmp_path, capsys):
    def explain(text, *options):
        model_file.save(name_finder(), tmp_path / "m.crf")
        (tmp_path / "in.txt").write_text(text, encoding="utf-8")
        assert (
            run(["explain", "-m", str(tmp_path / "m.crf"), str(tmp_path / "in.txt"), *options]) == 0
        )
        return capsys.readouterr().out

    return explain


def test_each_token_has_a_table_whose_total_counts_in_the_score(explain):
    lines = [line.split() for line in explain("in\nParis\n", "--top", "1").splitlines()]
    assert lines[0] == ["in/O", "Paris/B-LOC"]
    assert lines[-11:-4] == [
        ["B-LOC", "B-PER"],
        [*lines[-10][:2], "probability"],
        ["+1.5000", "+0.0000", "transition", "with", "lower[-1]=in"],
        ["+3.7500", "+4.0000", "1", "other", "feature"],
        ["+0.1250", "+0.0000", "transition", "from", "O"],
        ["+0.0000", "+0.0000", "transition", "to", "the", "end"],
        ["+5.3750", "+4.0000", "total"],
    ]
    assert lines[-3][:2] == ["score", "8.3750"]


def test_json_has_every_sentence(explain):
    sentences = json.loads(explain("Ana\n\nNew\nYork\n", "--json"))["sentences"]
    assert [[token["label"] for token in each["tokens"]] for each in sentences] == [
        ["B-PER"],
        ["B-LOC", "I-LOC"],
    ]
    for each in sentences:
        assert sum(token["score"] for token in each["tokens"]) == pytest.approx(each["score"])
    assert json.loads(explain("", "--json")) == {"sentences": []}


def test_it_keeps_to_given_labels_and_to_the_scheme(explain):
    assert explain("Lima\n").startswith("Lima/B-LOC")
    assert explain("Lima\n", "--unconstrained").startswith("Lima/I-LOC")
    assert explain("Lima\tO\n", "--given-column", "2").startswith("Lima/O")


def test_matrices_are_printed_and_tokens_stay_text(explain):
    text = explain("\x1b[2J\nYork\n", "--matrices")
    assert "\x1b" not in text
    assert "Z(X) = start * M_1 * M_2 * end = " in text
    assert ["O", "20.0855", "1", "1.13315", "0"] in [line.split() for line in text.splitlines()]


def test_numbers_and_vectors_add_up_in_a_trained_model(tmp_path, capsys):
    files = {
        "v.txt": "up 1 0.5\ndown -1 2\n",
        "t.yaml": "columns: [word, size]\n"
        "fields:\n  v: {from: word, op: vectors, file: v.txt}\n  n: {from: size, op: number}\n"
        "state:\n  - v[-1..0]\n  - n[0]\ntransition:\n  - bias\n  - n[0]\n",
        "in.txt": "up 2.5 A\ndown -1 B\n\ndown 0.5 B\nup 3 A\nup 1 B\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    model, corpus = ["-m", str(tmp_path / "m.crf")], str(tmp_path / "in.txt")
    assert run(["train", corpus, *model, "-t", str(tmp_path / "t.yaml")]) == 0
    assert run(["explain", corpus, *model, "--json"]) == run(["inspect", *model, "--json"]) == 0
    explained, inspected = map(json.loads, capsys.readouterr().out.splitlines())
    for sentence in explained["sentences"]:
        parts = [part for token in sentence["tokens"] for part in token["parts"]]
        assert sum(part["chosen"] for part in parts) == pytest.approx(sentence["score"], abs=1e-5)
        assert {"v[0]", "v[-1]"} < {part["name"] for part in parts if part["chosen"]}
    assert len(inspected["weights"]) == inspected["size"]["weights"]
    assert "v[0]#1" in {weight["feature"] for weight in inspected["weights"]}


def test_a_tie_is_broken_as_predict_breaks_it(tmp_path, capsys):
    """Both labels have the same weights in another order, so rounding alone tells them apart."""
    template = parse_template("state: ['word[0] & word[1]', 'word[1]', 'word[0]', 'word[-1]']")
    random, weights, text = Random(0), {}, ""
    for n in range(100):
        amounts = [random.uniform(-3, 3) for _ in range(4)]
        text += f"a{n}\nb{n}\nc{n}\n\n"
        pair = f"word[0]=b{n} & word[1]=c{n}"
        names = pair, f"word[1]=c{n}", f"word[0]=b{n}", f"word[-1]=a{n}"
        for name, x, y in zip(names, amounts, random.sample(amounts, 4), strict=True):
            weights |= {(name, "X"): x, (name, "Y"): y}
    model_file.save(model_of(template, ["X", "Y"], weights), tmp_path / "m.crf")
    (tmp_path / "in.txt").write_text(text)
    inputs = ["-m", str(tmp_path / "m.crf"), str(tmp_path / "in.txt")]
    assert run(["explain", *inputs, "--json"]) == 0
    sentences = json.loads(capsys.readouterr().out)["sentences"]
    assert run(["predict", *inputs, "--output-format", "labels"]) == 0
    explained = [token["label"] for each in sentences for token in each["tokens"]]
    assert explained == capsys.readouterr().out.split()
