"""Scores of texts with offsets, against a comparison of plain sets."""

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from crftag.corpus.layout import ReadOptions
from crftag.errors import CorpusError
from crftag.evaluation import sources
from crftag.evaluation.reports.examples import marked
from crftag.evaluation.scores import total
from crftag.evaluation.scoring import Scoring, score
from tests.corpus.random_texts import labelled_texts, spans_of, trimmed, written


def scored(folder, gold, predicted):
    paths, options = (folder / "gold.jsonl", folder / "predicted.jsonl"), ReadOptions()
    for path, pairs in zip(paths, (gold, predicted), strict=True):
        written(path, pairs)
    blocks = list(sources.read_gold(paths[0], options))
    stream = sources.paired(blocks, sources.read_predicted(paths[1], options, blocks[0].layout))
    return score(stream, Scoring(resamples=0, examples=100))


@given(labelled_texts(), st.data())
def test_counts_are_those_of_sets_of_spans(tmp_path_factory, gold, data):
    gold = [(text.replace("\ud83d", "?"), spans) for text, spans in gold]
    gold = [(text, spans) for text, spans in gold if trimmed(text, [(0, len(text), "")])]
    assume(gold)
    predicted = [
        (text, [span for span in spans if data.draw(st.booleans())] + data.draw(spans_of(text)))
        for text, spans in gold
    ]
    scores = scored(tmp_path_factory.mktemp("scores"), gold, predicted)
    sets = [
        (trimmed(*ours), trimmed(*theirs)) for ours, theirs in zip(gold, predicted, strict=True)
    ]
    sizes = [(len(ours), len(theirs), len(ours & theirs)) for ours, theirs in sets]
    counts = total(scores.types.values())
    assert counts == tuple(map(sum, zip(*sizes, strict=True)))
    assert scores.sentences == len(gold)
    assert scores.sentence_accuracy == sum(ours == theirs for ours, theirs in sets) / len(sets)
    assert (
        sum(scores.errors.values()) - scores.errors["spurious"] == counts.support - counts.correct
    )
    for example in scores.examples:
        text, spans = gold[example.line - 1]
        assert example.joined(example.words) in text
        for mark in example.gold:
            quoted = example._replace(gaps=example.gaps[mark.start : mark.end - 1])
            assert (quoted.joined(example.words[mark.start : mark.end]), mark.name) in {
                (text[start:end], kind) for start, end, kind in trimmed(text, spans)
            }


def test_an_example_shows_the_text_as_it_was_written(tmp_path):
    text = "See  Dorvik-Elvan (north)."
    (example,) = scored(tmp_path, [(text, [(5, 8, "LOC")])], [(text, [(5, 17, "LOC")])]).examples
    assert marked(example, example.gold) == "See  [Dor]LOCvik-Elvan (north)."
    assert marked(example, example.predicted) == "See  [Dorvik-Elvan]LOC (north)."
    assert example.to_json()["text"] == text


def test_files_of_different_texts_are_refused(tmp_path):
    with pytest.raises(CorpusError, match=r'gold\.jsonl:1: the text has "Osk left\.", but .*came'):
        scored(tmp_path, [("Osk left.", [])], [("Osk came.", [])])
    with pytest.raises(CorpusError, match=r"gold\.jsonl:2: .*after the end of the other file"):
        scored(tmp_path, [("Osk left.", []), ("Ina", [])], [("Osk left.", [])])
