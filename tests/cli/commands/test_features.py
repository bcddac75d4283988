import json

import pytest

from crftag.cli.main import run

TEMPLATE = """
columns: [word, size]
fields:
  n: {from: size, op: number}
state: [word, n]
transition: ['word[-1]']
"""
CORPUS = "a:\\\t0.1\tX\n\x1b[1m\t_\tY\n\nz\t1\tX\n"


@pytest.fixture
def show(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def features(*arguments, template=TEMPLATE, corpus=CORPUS, status=0):
        (tmp_path / "t").write_text(template, "utf-8")
        (tmp_path / "in").write_text(corpus, "utf-8")
        assert run(["features", "in", "-t", "t", *arguments]) == status
        return capsys.readouterr()

    return features


def test_text_shows_values_and_escapes_controls(show):
    assert show().out.split("\n") == [
        "a:\\  X",
        r"    word[0]=a:\\",
        "    n[0]  × 0.1",
        r"\x1b[1m  Y",
        r"    word[0]=\x1b[1m",
        r"    transition: word[-1]=a:\\",
        *["", "z  X", "    word[0]=z", "    n[0]", "", ""],
    ]


def test_the_word_is_shown_wherever_the_template_lists_it(show):
    shown = show(template="columns: {pos: 2, word: 1}\nstate: pos", corpus="cat\tNN\tO\n")
    assert shown.out == "cat  O\n    pos[0]=NN\n\n"


def test_jsonl_has_a_dict_for_each_token(show):
    first, _ = show("--output-format", "jsonl").out.splitlines()
    assert json.loads(first) == {
        "tokens": ["a:\\", "\x1b[1m"],
        "labels": ["X", "Y"],
        "state": [{r"word[0]=a:\\": 1, "n[0]": 0.1}, {"word[0]=\x1b[1m": 1}],
        "transition": [{}, {r"word[-1]=a:\\": 1}],
    }


def test_jsonl_adds_repeats_and_keeps_half_a_character(show):
    out = show("--output-format", "jsonl", template='u%m[0,0,".$"]\n' * 2, corpus="é\n").out
    assert json.loads(out)["state"] == [{"u\udca9": 2}]


def test_crfsuite_lines_are_escaped(show):
    shown = show("--output-format", "crfsuite")
    assert shown.out.split("\n") == [
        "X\tword[0]=a\\:\\\\\\\\\tn[0]:0.1\t__BOS__",
        "Y\tword[0]=\x1b[1m\t__EOS__",
        *["", "X\tword[0]=z\tn[0]\t__BOS__\t__EOS__", "", ""],
    ]
    assert "left out" in shown.err
    plain = show("--output-format", "crfsuite", template="U:%x[0,0]", corpus="a\n")
    assert plain.out == "_\tU\\:a\n\n"


def test_crfsuite_lines_cannot_hold_a_tab(show):
    assert show("--output-format", "crfsuite", template="U\t%x[0,0]", status=1).err.startswith(
        "in:1:"
    )


def test_vectors_are_listed(show, tmp_path):
    (tmp_path / "v").write_text("z 0 0.25")
    template = "fields: {v: {from: word, op: vectors, file: v}}\nstate: v"
    assert show(template=template, corpus="z\n").out == "z\n    v[0]#1  × 0.25\n\n"


def test_output_may_not_be_an_input(show, tmp_path):
    assert "also an input" in show("-o", "t", status=1).err
    assert show("-o", "out").out == ""
    assert (tmp_path / "out").read_text("utf-8") == show().out


def test_a_template_that_reads_the_label_is_refused(show):
    template = "columns: {word: 1, tag: 3}\nstate: tag"
    assert "label" in show("--label-column", "3", template=template, status=1).err


def test_a_model_gives_its_template(show, capsys):
    expected = show().out
    assert run(["train", "in", "-t", "t", "-m", "m.crf", "--quiet"]) == 0
    capsys.readouterr()
    assert run(["features", "in", "-m", "m.crf"]) == 0
    assert capsys.readouterr().out == expected
    show("-m", "m.crf", status=2)
