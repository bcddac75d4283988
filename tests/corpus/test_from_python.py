"""Sentences given as Python objects."""

import pytest

from crftag.corpus.from_python import from_tokens
from crftag.corpus.layout import Column
from crftag.errors import CorpusError

TWO = (Column("word"), Column("size"))


def test_tokens_may_be_tuples_or_mappings():
    pairs = [([("a", 1.5, "more")], ["X"], 2), ([], []), ([{"size": "2", "word": "é"}], ["Y"])]
    (sentences,) = from_tokens(pairs, TWO, labelled=True)
    assert [column.to_texts() for column in sentences.columns] == [["a", "é"], ["1.5", "2"]]
    assert (sentences.labels.to_texts(), sentences.weights.tolist()) == (["X", "Y"], [2, 1])


def test_an_endless_stream_comes_in_blocks():
    assert next(from_tokens(iter(lambda: ["a", "b"], None))).tokens == 16_384


@pytest.mark.parametrize(
    ("sentences", "labelled", "message"),
    [
        ("a b", False, "expected sentences"),
        (["a b"], False, "sentence 1: expected a list of tokens, found the string"),
        ([[("a", "1")], ["b"]], False, "sentence 2, token 1: expected 2 columns, found 1"),
        ([[(None, "1")]], False, "found NoneType"),
        ([([("a", "1")], [])], True, "1 token but 0 labels"),
        ([([("a", "1")], [3])], True, "expected a label"),
        ([([("a", "1")], ["X"], -1)], True, "expected a weight"),
    ],
)
def test_a_mistake_is_named(sentences, labelled, message):
    with pytest.raises(CorpusError, match=message):
        list(from_tokens(sentences, TWO, labelled))
