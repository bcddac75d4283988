"""A cell that crftag writes is no formula, and is read back as it was."""

import csv
import json

from hypothesis import given
from hypothesis import strategies as st

from crftag.cli.main import run
from crftag.corpus.formats.formulas import escaped, unescaped


@given(st.text("='+-@ 1.a", max_size=5))
def test_escaping_is_undone(cell):
    assert unescaped(escaped(cell)) == cell
    assert not escaped(cell).lstrip().startswith(("=", "@"))


def rows_of(path):
    return list(csv.reader(path.read_text().splitlines()))


def test_tokens_and_labels_survive_a_spreadsheet(tmp_path, capsys):
    words, labels = ["=1+1", "@a", "-5", "-", "'=x", "-LRB-"], ["O", "=L", "O", "O", "O", "+a"]
    (source := tmp_path / "a.jsonl").write_text(json.dumps({"tokens": words, "labels": labels}))
    table, model, tagged = tmp_path / "a.csv", str(tmp_path / "m.crf"), tmp_path / "b.csv"
    assert run(["convert", str(source), "-o", str(table), "-q"]) == 0
    assert [row[1] for row in rows_of(table)[1:]] == ["'=1+1", "'@a", "-5", "-", "''=x", "'-LRB-"]
    assert run(["convert", str(table), "--to", "jsonl", "--keep", "none", "-q"]) == 0
    assert json.loads(capsys.readouterr().out) == {"tokens": words, "labels": labels}
    assert run(["train", str(table), "-m", model, "-q"]) == 0
    assert run(["predict", "-m", model, str(table), "-o", str(tagged), "-q"]) == 0
    assert [row[-1] for row in rows_of(tagged)[1:]] == ["O", "'=L", "O", "O", "O", "'+a"]


def test_echoed_cells_stay_as_they_are(tmp_path, capsys):
    (table := tmp_path / "a.csv").write_text("word,note,tag\n'=a,=SUM(A1),B-X\nb,,O\n")
    assert run(["convert", str(table), "--scheme", "iobes", "-q"]) == 0
    assert capsys.readouterr().out == "word,note,tag\n'=a,=SUM(A1),S-X\nb,,O\n"


def test_no_cell_of_a_table_of_weights_is_a_formula(tmp_path, capsys):
    corpus, model = tmp_path / "a.txt", str(tmp_path / "m.crf")
    corpus.write_text("=A1\t+1.word=x\t-2\nO\t@home\n")
    assert run(["train", str(corpus), "--format", "crfsuite", "-m", model, "-q"]) == 0
    assert run(["inspect", "-m", model, "--tsv"]) == 0
    rows = [line.split("\t") for line in capsys.readouterr().out.splitlines()[1:]]
    assert {row[1] for row in rows} == {"", r"\x2b1.word=x", "-2", r"\x40home"}
    assert {row[3] for row in rows} - {""} == {r"\x3dA1", "O"}
