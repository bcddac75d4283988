"""Scoring a model, held against scoring what `predict` writes."""

import json
import re
import unicodedata

import pytest
from seqeval.metrics.sequence_labeling import get_entities

from crftag.analysis import evaluate
from crftag.cli.main import run
from crftag.corpus.from_python import from_tokens
from crftag.evaluation.scoring import score
from crftag.model import model_file
from crftag.tagging.tagger import Tagger

TASKS = {
    "names": ("conll", ["-t", "ner"]),
    "speech": ("conllu", []),
}


@pytest.fixture(scope="module")
def models(data, tmp_path_factory):
    paths = {task: tmp_path_factory.mktemp(task) / "model.crf" for task in TASKS}
    for task, (ending, flags) in TASKS.items():
        arguments = [data / f"train.{ending}", "-m", paths[task], "--max-iter", 3, "-q", *flags]
        assert run(["train", *map(str, arguments)]) == 0
    return paths


@pytest.fixture
def command(capsys):
    def command(*arguments):
        status = run(list(map(str, arguments)))
        printed = capsys.readouterr()
        assert status == 0, printed.err
        return printed.out

    return command


def rows(path):
    sentences = path.read_text(encoding="utf-8").strip().split("\n\n")
    return [[line.split("\t") for line in sentence.split("\n")] for sentence in sentences]


@pytest.mark.parametrize(
    "flags",
    [[], ["--confidence"], ["--nbest=2"], ["--output-format=labels"], ["--output-format=jsonl"]],
)
@pytest.mark.parametrize("task", TASKS)
def test_a_model_scores_as_its_output_does(command, models, data, tmp_path, task, flags):
    gold, output = data / f"test.{TASKS[task][0]}", tmp_path / "output"
    command("predict", "-m", models[task], gold, "-o", output, *flags)
    direct = json.loads(command("eval", "-m", models[task], gold, "--json", "--errors=9"))
    written = json.loads(command("eval", gold, output, "--json", "--errors=9"))
    assert {**direct, "known": None, "unknown": None} == written
    assert 0.6 < direct["score"] < 1
    same = json.loads(command("compare", gold, models[task], output, "--json"))
    assert (same["difference"], same["p_value"], same["a"]["score"]) == (0, 1, direct["score"])


def test_the_size_of_blocks_changes_nothing(command, models, data, monkeypatch):
    arguments = "eval", "-m", models["names"], data / "test.conll", "--json", "--errors=99"
    whole = command(*arguments, "--threads=1")
    monkeypatch.setattr(evaluate, "BLOCK_TOKENS", 7)
    assert command(*arguments, "--threads=3") == whole


def test_a_model_given_as_a_file_is_pointed_to_its_flag(capsys, models, data):
    assert run(["eval", str(models["names"]), str(data / "test.conll")]) == 1
    assert "Name a model with -m" in capsys.readouterr().err


def test_known_and_unknown_words(models, data):
    model = model_file.load(models["names"])
    seen = {row[0] for sentence in rows(data / "train.conll") for row in sentence}
    test = rows(data / "test.conll")
    pairs = [([row[0] for row in each], [row[2] for row in each]) for each in test]
    tagger = Tagger(model)
    scores = score(evaluate.tag_gold(tagger, from_tokens(pairs, tagger.columns, True)))
    tagged = tagger.tag(from_tokens(pairs, tagger.columns, True))
    labels = [tagger.labels[label] for _, each in tagged for label in each.labels]
    tokens = list(zip((row for each in test for row in each), labels, strict=True))
    for share, known in ((scores.known, True), (scores.unknown, False)):
        right = [row[2] == label for row, label in tokens if (row[0] in seen) == known]
        assert share == (len(right), sum(right)) and right


@pytest.mark.parametrize(("template", "unknown"), [("state: [word]", 0), ("U0:%x[0,0]", 1)])
def test_words_are_known_as_features_see_them(command, tmp_path, monkeypatch, template, unknown):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "template").write_text(template)
    for form in ("NFC", "NFD"):
        (tmp_path / form).write_bytes(unicodedata.normalize(form, "José B-PER\nsings O\n").encode())
        command("train", form, "-t", "template", "-m", f"{form}.crf", "--max-iter", 2)
    for model, gold in (("NFC.crf", "NFD"), ("NFD.crf", "NFC")):
        scores = json.loads(command("eval", "-m", model, gold, "--json"))
        assert scores["unknown"]["tokens"] == unknown
    assert len({path.read_bytes() for path in tmp_path.glob("*.crf")}) == 1 + unknown


@pytest.mark.parametrize("task", TASKS)
def test_the_calibration_on_the_page_is_that_of_predict(command, models, data, tmp_path, task):
    gold, page = data / "test.conll", tmp_path / "page.html"
    column = 2 if task == "names" else 1
    command("eval", "-m", models[task], gold, "--label-column", column + 1, "--html", page)
    shown = json.loads(re.search(r'id="data">(.*)</script>', page.read_text("utf-8"))[1])["model"]
    output = command("predict", "-m", models[task], gold, "--confidence", "--output-format=jsonl")
    found = []
    for line, sentence in zip(map(json.loads, output.splitlines()), rows(gold), strict=True):
        labels = [row[column] for row in sentence]
        if task == "names":
            spans = get_entities(labels)
            found += [
                (span["probability"], (span["type"], span["start"], span["end"] - 1) in spans)
                for span in line["spans"]
            ]
        else:
            found += zip(line["confidence"], map(str.__eq__, labels, line["labels"]), strict=True)
    bins = shown["calibration"]
    assert sum(each[2] for each in bins) == len(found)
    for side in (0, 1):
        total = sum(each[2] * each[3 + side] for each in bins)
        assert total == pytest.approx(sum(pair[side] for pair in found), rel=1e-4)
    assert [point[0] for point in shown["curve"]] == [1, 2, 3]


def test_the_words_need_not_be_the_first_column_of_the_template(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.yaml").write_text("columns: {pos: 2, word: 1}\nstate: [word, pos]")
    (tmp_path / "train").write_text("dogs N B-X\nbark V O\n")
    (tmp_path / "test").write_text("cats N B-X\nbark V O\n")
    command("train", "train", "-t", "t.yaml", "-m", "m.crf")
    assert json.loads(command("eval", "-m", "m.crf", "test", "--json"))["unknown"]["tokens"] == 1
