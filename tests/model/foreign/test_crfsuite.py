"""Exporting to CRFsuite, whose own tagger is the oracle."""

import json
import re

import pycrfsuite
import pytest
from hypothesis import given
from hypothesis import strategies as st

import crftag
from crftag.cli.main import run
from crftag.model.foreign import crfsuite, exchange

DENSE = """
fields:
  vector: {from: word, op: vectors, file: vectors.txt}
state: [bias, "word[0]", "vector[-1..0]"]
transition: [bias]
"""


def attributes(line):
    items = [re.fullmatch(r"((?:\\.|[^:])*):?(.*)", item) for item in line.split("\t")[1:]]
    summed = {}
    for name, value in ((re.sub(r"\\(.)", r"\1", item[1]), item[2]) for item in items):
        summed[name] = summed.get(name, 0) + float(value or 1)
    return summed


@pytest.mark.parametrize(
    ("template", "flags"),
    [
        ("ner", ["--recall-bias", "0"]),
        ("ner", ["--recall-bias", "3"]),
        (DENSE, []),
        ("U:%x[0,0]\nU1:%x[1,1]\nB\n", []),
    ],
    ids=["shipped", "biased", "dense", "crfpp"],
)
def test_crfsuite_tags_as_unconstrained_does(template, flags, data, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "vectors.txt").write_text("the 0.5 -1\nin -0.25 2\n. 1 0\n")
    if "\n" in template:
        (tmp_path / "template").write_text(template)
        template = "template"
    test = str(data / "test.conll")
    assert run(["train", str(data / "train.conll"), "-m", "m", "-t", template, *flags]) == 0
    assert run(["export", "-m", "m", "--to", "crfsuite", "-o", "exported"]) == 0
    assert run(["features", "-m", "m", test, "--output-format", "crfsuite", "-o", "lines"]) == 0
    biased, flags = "3" in flags, ["--unconstrained", "--confidence", "--output-format", "jsonl"]
    assert run(["predict", "-m", "m", test, *flags]) == 0

    peer = pycrfsuite.Tagger()
    peer.open("exported")
    sentences = (tmp_path / "lines").read_text().strip("\n").split("\n\n")
    for text, line in zip(sentences, capsys.readouterr().out.splitlines(), strict=True):
        ours = json.loads(line)
        assert peer.tag([attributes(row) for row in text.split("\n")]) == ours["labels"]
        if not biased:
            assert peer.probability(ours["labels"]) == pytest.approx(ours["probability"], rel=1e-3)


def test_a_bias_that_crfsuite_could_not_apply_is_refused(data, tmp_path, capsys):
    (tmp_path / "template").write_text("U:%x[0,0]\nB\n")
    model, flags = ["-m", str(tmp_path / "m")], ["--to", "crfsuite", "-o", str(tmp_path / "out")]
    training = ["-t", str(tmp_path / "template"), "--recall-bias", "1", "--max-iter", "2"]
    assert run(["train", str(data / "dev.conll"), *model, *training]) == 0
    assert run(["export", *model, *flags]) != 0
    assert "--recall-bias 0" in capsys.readouterr().err
    assert run(["export", *model, *flags, "--recall-bias", "0"]) == 0


@pytest.mark.parametrize("c1", [0.0, 1e6], ids=["weights", "none"])
def test_a_model_survives_the_way_there_and_back(c1, tmp_path):
    trainer = pycrfsuite.Trainer(params={"c1": c1, "c2": 0.1}, verbose=False)
    trainer.append([{"n" * n: 1.0, "é": str(n % 7)} for n in range(1, 300)], [*"ABC" * 100][1:])
    trainer.train(str(tmp_path / "theirs"))
    written = crfsuite.write(exchange.import_model(tmp_path / "theirs"))
    theirs, ours = pycrfsuite.Tagger(), pycrfsuite.Tagger()
    theirs.open(str(tmp_path / "theirs"))
    ours.open_inmemory(written)
    assert ours.labels() == theirs.labels()
    assert ours.info().state_features == pytest.approx(theirs.info().state_features, abs=2e-6)
    assert ours.info().transitions == pytest.approx(theirs.info().transitions, abs=2e-6)
    items = [{"n" * n: 1.0} for n in range(300, 0, -1)]
    assert ours.probability(ours.tag(items)) == pytest.approx(
        theirs.probability(theirs.tag(items)), rel=1e-3, abs=0
    )
    assert len(written) == (tmp_path / "theirs").stat().st_size
    assert crfsuite.write(exchange.from_bytes(written)) == written


@given(st.lists(st.binary(max_size=40), unique=True))
def test_a_table_of_names_reads_back(names):
    assert crfsuite.read_cqdb(crfsuite.write_cqdb(names)) == names


@pytest.mark.parametrize(
    ("options", "word", "reason"),
    [
        ({"template": "U:%x[0,0]\nB:%x[0,0]\n"}, "a", "depend on the input"),
        ({"hash_bits": 8}, "a", "hashed features"),
        ({}, "a\0", "NUL"),
    ],
)
def test_what_the_format_cannot_hold_is_refused(options, word, reason, tmp_path, capsys):
    crftag.train([([word, "b"], ["X", "Y"])], **options).save(model := str(tmp_path / "m"))
    assert run(["export", "-m", model, "--to", "crfsuite", "-o", str(tmp_path / "out")]) == 1
    assert re.match(f"{re.escape(model)}: .*{reason}", capsys.readouterr().err)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("text", "is_refused"),
    [
        ("Ana\nsleeps\n", True),
        ("Ana sleeps well .\n", True),
        ("Ana\tPROPN\tX\nsleeps\tVERB\tY\n", True),
        ("_\ta\n_\tb\n", False),
        ("\ta\n\tb\n", False),
        ("X\tnew\nY\nZ\tb\n", False),
    ],
)
def test_a_model_of_attribute_lines_does_not_tag_words_blindly(text, is_refused, tmp_path, capsys):
    model, lines = str(tmp_path / "m"), tmp_path / "lines"
    lines.write_text("X\ta\nY\tb\n")
    assert run(["train", str(lines), "--format", "crfsuite", "-m", model]) == 0
    lines.write_text(text)
    assert run(["predict", "-m", model, str(lines)]) == is_refused
    assert ("not look like attribute lines" in capsys.readouterr().err) == is_refused
    assert run(["predict", "-m", model, str(lines), "--format", "crfsuite"]) == 0
    if is_refused:
        with pytest.raises(crftag.CorpusError, match="not look like attribute lines"):
            crftag.evaluate(model, lines)


def test_export_goes_to_standard_output_and_never_over_the_model(tmp_path, capsysbinary):
    crftag.train([(["a", "b"], ["X", "Y"])]).save(model := str(tmp_path / "m"))
    assert run(["export", "-m", model, "--to", "crfsuite"]) == 0
    assert exchange.from_bytes(capsysbinary.readouterr().out).labels.learnt == ("X", "Y")
    assert run(["export", "-m", model, "--to", "crfsuite", "-o", model]) == 1
    assert crftag.load(model).labels == ("X", "Y")
