"""The gold labels that a model doubts."""

import pytest

from crftag.analysis.label_errors import doubts
from crftag.corpus.reading import read
from crftag.tagging.tagger import Tagger
from tests.tagging.models import name_finder


@pytest.mark.parametrize("count", [2, 10])
def test_doubts_come_strongest_first_from_all_files(tmp_path, count):
    (tmp_path / "a.txt").write_text("Paris B-LOC\nis O\n\nAna O\nsings O\n")
    (tmp_path / "b.txt").write_text("Ana B-PER\nsings 0ther\n")
    stream = (block.sentences for block in read([tmp_path / "a.txt", tmp_path / "b.txt"]))
    found = doubts(Tagger(name_finder()), stream, count)
    expected = [
        ("b.txt", 2, "sings", "0ther", "O"),
        ("a.txt", 4, "Ana", "O", "B-PER"),
        ("a.txt", 1, "Paris", "B-LOC", "B-PER"),
    ]
    assert [(d.source[-5:], d.line, d.word, d.label, d.suggestion) for d in found] == expected[
        :count
    ]
    assert found[0].probability == 0 < found[1].probability < 0.02
    assert found[1].suggestion_probability > 0.98
