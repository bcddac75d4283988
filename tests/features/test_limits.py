"""Templates whose cost could explode are stopped at the token, and ordinary ones are not."""

import subprocess

import pytest

from crftag.errors import LimitError
from crftag.features.operations import patterns
from crftag.features.template.loading import SHIPPED, load_template, parse_template
from tests.features.extracting import features


@pytest.mark.parametrize(
    ("template", "word"),
    [
        ("fields: {x: {from: word, op: match, pattern: '^(a|aa)+$'}}\nstate: x", "a" * 70 + "b"),
        ("fields: {x: {from: word, op: capture, pattern: '(?=(a+)+$)'}}\nstate: x", "a" * 60 + "b"),
        ("fields: {x: {from: word, op: replace, pattern: 'a*b', by: c}}\nstate: x", "a" * 900_000),
        ('u:%t[0,0,"a*a*a*a*a*a*a*b"]\n', "a" * 200),
    ],
    ids=["branches", "nested", "quadratic", "wapiti"],
)
def test_a_pattern_that_backtracks_is_stopped(template, word, monkeypatch):
    monkeypatch.setattr(patterns, "MAX_SECONDS", 0.2)
    with pytest.raises(LimitError, match=r"^input:2: the pattern .* takes more than .* on .aaa"):
        features(parse_template(template), ["ok", word])


def test_a_risky_pattern_that_is_quick_gives_its_result():
    template = parse_template(
        "fields: {x: {from: word, op: match, pattern: '^(a|aa)+$'}}\nstate: x"
    )
    assert features(template, ["a" * 70, "b" * 70]) == [["x[0]"], []]


@pytest.mark.parametrize("name", SHIPPED)
def test_shipped_templates_need_no_trial(name, monkeypatch):
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: pytest.fail("a process was started"))
    template = load_template(name)
    assert features(template, [("Ab-1." * 40,) * len(template.columns)])[0]


def test_chained_ngrams_are_stopped_at_the_first_long_token():
    fields = [f"g{n + 1}: {{from: g{n}, op: ngrams, n: 1..9}}" for n in range(8)]
    template = parse_template(f"columns: [g0]\nfields: {{{', '.join(fields)}}}\nstate: g8")
    assert features(template, "a")[0] == ["g8[0]=a"]
    with pytest.raises(LimitError, match=r"^input:2: g\d would take the n-grams of more than"):
        features(template, ["a", *(f"internationalisation{n}" for n in range(1000))])
