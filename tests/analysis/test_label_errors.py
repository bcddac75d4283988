"""The gold labels that a model finds least probable."""

import pytest

import crftag
from crftag.analysis.label_errors import label_errors
from crftag.corpus.from_python import from_tokens
from crftag.corpus.reading import read
from crftag.tagging.tagger import Tagger
from tests.tagging.models import name_finder


@pytest.mark.parametrize("count", [2, 10])
def test_the_least_probable_labels_come_first_from_all_files(tmp_path, count):
    (tmp_path / "a.txt").write_text("Paris B-LOC\nis O\n\nAna O\nsings O\n")
    (tmp_path / "b.txt").write_text("Ana B-PER\nsings 0ther\n")
    stream = (block.sentences for block in read([tmp_path / "a.txt", tmp_path / "b.txt"]))
    found = label_errors(Tagger(name_finder()), stream, count)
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


def test_the_word_is_shown_wherever_the_template_lists_its_column():
    pairs = [([("NNP", "Ana"), ("VBZ", "sings")], ["B-PER", "O"])] * 5
    tagger = crftag.train(pairs, "columns: [pos, word]\nstate: [word, pos]\n").tagger
    stream = from_tokens([(pairs[0][0], ["O", "O"])], tagger.columns, labelled=True)
    assert [error.word for error in label_errors(tagger, stream, 5)] == ["Ana"]
