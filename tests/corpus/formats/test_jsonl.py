"""Reading and writing JSON Lines."""

import json

import pytest

from crftag.errors import CorpusError


def test_jsonl(corpus):
    text = (
        '{"tokens": [], "ner_tags": []}\n'
        '{"tokens": ["a", "b"], "pos_tags": ["N", "V"], "ner_tags": [1, 0], "weight": 2}\n'
        '{"tokens": ["c"], "pos_tags": ["N"], "ner_tags": [0]}\n'
    )
    read = corpus(text, columns=["word", "pos"])
    assert (read.text, read.each("weights", 1)) == ("a/N/1 b/V/0 | c/N/0", [2, 1])
    written = [json.loads(line) for line in corpus(text, labels="optional").written().splitlines()]
    assert written[2] == {"tokens": ["c"], "pos_tags": ["N"], "ner_tags": [0], "predicted": ["X"]}
    bare = corpus('{"tokens":["a"]}', labels="optional")
    assert bare.written() == '{"tokens":["a"], "labels": ["X"]}\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"tokens": ["a"], "labels": ["O\\n"]}', "a tab or a line end"),
        ('[\n{"tokens": []}]', ":1: this is one JSON array"),
        ("[" * 100_000, "nested too deeply"),
        ('{"tokens": "a b", "labels": ["O"]}', 'no list of "tokens"'),
        ('{"tokens": ["a"], "labels": [null]}', "something other than text"),
        ('{"tokens": ["\\ud800"], "labels": ["O"]}', "surrogate"),
        ('{"tokens": ["a"], "tags": ["O"], "ner_tags": ["O"]}', "--label-column"),
    ],
    ids=lambda value: value[:20],
)
def test_a_faulty_file_is_refused(corpus, text, message):
    with pytest.raises(CorpusError, match=message):
        corpus(text, format="jsonl")


def test_predictions_without_words_are_refused_whatever_the_column(corpus):
    with pytest.raises(CorpusError, match='no list of "tokens"'):
        corpus('{"predicted": ["O"]}\n', format="jsonl", labels="predicted", word_column=1)
