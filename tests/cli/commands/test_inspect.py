"""`crftag inspect`."""

import codecs
import json

import numpy as np
import pytest

from crftag.cli.main import run
from crftag.model import model_file
from tests.tagging.models import model_of, name_finder

AWKWARD = [
    "a\tb",
    "a\nb\r",
    "\\t",
    '"x',
    "\x1b[2J",
    "北京",
    "\udce4\udcb8",
    "\u2028\x85",
    "\0",
    " ",
]


@pytest.fixture
def inspect(tmp_path, capsys):
    def inspect(*options, model=None, status=0):
        model_file.save(model or name_finder(), tmp_path / "m.crf")
        assert run(["inspect", "-m", str(tmp_path / "m.crf"), *options]) == status
        return capsys.readouterr()

    return inspect


def rows(text):
    return [line.split() for line in text.splitlines()]


def test_the_report(inspect):
    report = inspect().out
    assert "6 state features, 1 transition feature, 14 weights" in report
    assert "    - lower[-1]\n" in report
    assert ["O", "B-LOC", "I-LOC", "B-PER", "(end)"] in rows(report)
    assert ["(start)", "0", "0", "0", "+0.25"] in rows(report)
    assert ["O", "0", "+0.12", "0", "0", "+0.50"] in rows(report)
    assert ["+3.000", "bias", "-0.500", "lower[0]=ana"] in rows(report)


def test_one_label(inspect):
    report = inspect("--label", "I-LOC", "--top", "1").out
    assert rows(report.split("Evidence: ")[1]) == [
        ["I-LOC"],
        ["for", "against"],
        ["+8.000", "lower[0]=lima"],
    ]
    assert ["I-LOC", "0", "0", "+1.00", "0", "0"] in rows(report)
    assert "The nearest are I-LOC" in inspect("--label", "I-LOK", status=2).err


@pytest.mark.parametrize("pattern", ["lower[0]=lima", "l.ma$", "]=lima", "[0]=lim"])
def test_a_pattern_is_text_or_a_regular_expression(inspect, pattern):
    assert rows(inspect("--match", pattern).out)[1:] == [
        ["+8.000", "I-LOC", "lower[0]=lima"],
        ["+5.000", "B-LOC", "lower[0]=lima"],
    ]


def test_matches_include_transitions_and_may_be_none(inspect):
    assert rows(inspect("--match", "=in").out)[1] == ["+1.500", "O", "->", "B-LOC", "lower[-1]=in"]
    nothing = inspect("--match", "(")
    assert (nothing.out, nothing.err[:9]) == ("", "No weight")


def test_json(inspect):
    report = json.loads(inspect("--json", "--top", "1").out)
    assert report["transitions"]["bigrams"]["B-LOC"]["I-LOC"] == 1
    assert report["evidence"]["O"]["against"] == [{"feature": "lower[0]=ana", "weight": -0.5}]
    assert len(report["weights"]) == report["size"]["weights"] == 14
    end = {"kind": "end", "feature": None, "previous": None, "label": "O", "weight": 0.5}
    assert end in report["weights"]
    assert json.loads(inspect("--json", "--match", "nowhere").out)["weights"] == []


def test_dumps_lose_nothing_and_no_output_can_act_on_a_terminal(inspect):
    values = np.random.default_rng(0).normal(size=len(AWKWARD)) * 10.0 ** np.arange(-7, 3)
    weights = {(name, "x\ty"): np.float32(v) for name, v in zip(AWKWARD, values, strict=True)}
    model = model_of(None, ["x\ty", "\x1b[0m"], weights)
    text, as_json, tsv = (inspect(*form, model=model).out for form in ([], ["--json"], ["--tsv"]))
    assert "\x1b" not in text + as_json + tsv

    listed = json.loads(as_json)["weights"]
    assert {(w["feature"], w["label"]): np.float32(w["weight"]) for w in listed} == weights

    def unescaped(cell):
        return codecs.escape_decode(cell.encode())[0].decode("utf-8", "surrogateescape")

    header, *lines = (line.split("\t") for line in tsv.splitlines())
    assert header == ["kind", "feature", "previous", "label", "weight"]
    assert {(unescaped(c[1]), unescaped(c[3])): np.float32(c[4]) for c in lines} == weights


def test_many_labels_get_a_list_for_a_matrix(inspect):
    model = model_of(None, [f"L{n}" for n in range(60)], {("bigram", "L7", "L59"): -2.0})
    assert ["-2.000", "L7", "->", "L59"] in rows(inspect(model=model).out)
