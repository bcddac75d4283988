"""`crftag check`."""

import json
from pathlib import Path

import pytest
import yaml

from crftag.cli.main import run

CASES = yaml.safe_load(Path(__file__).with_name("reading_cases.yaml").read_text("utf-8"))


@pytest.fixture
def check(capsys, tmp_path):
    def checked(content, *flags):
        if isinstance(content, str):
            (tmp_path / "a.txt").write_text(content, "utf-8")
            content = tmp_path / "a.txt"
        assert run(["check", str(content), "--json", *map(str, flags)]) == 0
        return json.loads(capsys.readouterr().out)

    return checked


def problems(report):
    return [(problem["line"], problem["kind"]) for problem in report["problems"]]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["case"])
def test_inputs_that_trip_other_taggers(kernel_set, check, capsys, tmp_path, case):
    path = tmp_path / case.get("name", "a.txt")
    path.write_bytes(case["text"].encode(case.get("encoding", "utf-8")))
    if "error" in case:
        assert run(["check", str(path), *case.get("flags", [])]) == 1
        message = capsys.readouterr().err.replace(str(path), "")
        assert all(part in message for part in case["error"])
    else:
        report = check(path, *case.get("flags", []))
        assert all(report[key] == case[key] for key in ("sentences", "tokens", "labels"))


@pytest.mark.parametrize(
    ("name", "flags", "counts"),
    [
        ("dialects/docstart-iob1.txt", [], (47, 1507, 4)),
        ("dialects/tab-separator-hash-tokens.conll", [], (138, 2647, 12)),
        ("dialects/ranges-empty-nodes.conllu", [], (16, 388, 14)),
        ("dialects/spaces-in-tokens.conllu", [], (12, 410, 15)),
        ("dialects/conllu-plus.conllup", ["--label-column", "RONEC:CLASS"], (10, 324, 16)),
        ("dialects/tokens-tags.jsonl", ["--label-column", "tags_skill"], (68, 692, 3)),
        ("dialects/word-slash-tag.txt", ["--format", "slash"], (98, 2242, 84)),
        ("corpora/conll2000/train.txt.gz", [], (8936, 211_727, 22)),
        ("corpora/ud-lt/train.conllu.gz", ["--label-column", "xpos"], (1056, 17_508, 523)),
        ("corpora/uner-zh/train.iob2.gz", [], (3997, 98_616, 7)),
        ("corpora/wnut17/train.txt.gz", [], (3394, 62_730, 13)),
    ],
)
def test_real_files(check, shared, name, flags, counts):
    report = check(shared / name, *flags)
    assert (report["sentences"], report["tokens"], len(report["labels"])) == counts
    assert not [problem for problem in report["problems"] if problem["kind"].startswith("label")]


def test_problems_are_listed_by_line(check):
    text = "a B-PER\nb I-PER\nc O\n\n" * 6 + "d I-PER\ne B-per\nf B-PRE\nLeÃ³n O\ng 0\nh X\n"
    report = check(text)
    assert report["scheme"] == "iob2"
    assert problems(report) == [
        (25, "illegal-sequence"),
        (26, "label-case"),
        (27, "label-typo"),
        (28, "encoding"),
        (29, "label-typo"),
        (30, "label-typo"),
    ]


def test_a_sound_corpus_has_no_problem(check, data):
    for name in ("train.conll", "train.conllu", "zh.conll", "zh.seg.txt"):
        assert problems(check(data / name)) == []


def test_against_a_training_corpus(check, tmp_path):
    (tmp_path / "train").write_text("café N\nb V\n", "utf-8")
    report = check("c X\nb V\n\ncafe\u0301 N\nb V\n", "--against", tmp_path / "train")
    assert report["against"] == {
        "unknown_words": 1,
        "unknown_word_rate": 0.25,
        "unseen_labels": {"X": 1},
        "shared_sentences": 1,
    }
    assert problems(report) == [(1, "unseen-label"), (4, "shared-sentence")]


def test_the_report_keeps_labels_as_text(capsys, tmp_path):
    (tmp_path / "a").write_text("a \x1b[2J\n")
    assert run(["check", str(tmp_path / "a")]) == 0
    assert "\\x1b[2J" in capsys.readouterr().out


def test_an_empty_file_is_an_error(capsys, tmp_path):
    (tmp_path / "a").write_text("# nothing = here\n\n")
    assert run(["check", str(tmp_path / "a")]) == 1
    assert "no sentences" in capsys.readouterr().err


@pytest.mark.parametrize("shape", ["en:{}", "{}0"])
def test_what_is_attached_to_every_word_is_pointed_out(check, shape):
    rows = "".join(f"{shape.format(char)}\tO\n" for char in "一二三四五六七八九十")
    assert problems(check(rows)) == [(1, "word-column")]
    assert problems(check(rows + "plain\tO\n")) == []
