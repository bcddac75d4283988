"""Scores, held against seqeval, scikit-learn and plain loops."""

import tracemalloc
from collections import Counter
from itertools import chain, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval import scheme as seqeval_scheme
from seqeval.metrics import classification_report
from seqeval.metrics.sequence_labeling import get_entities
from sklearn.metrics import precision_recall_fscore_support

from crftag.corpus.sentences import Sentences
from crftag.errors import CorpusError, LimitError, SettingsError
from crftag.evaluation.calibration import Calibration
from crftag.evaluation.labelled import LabelIds, Labelled
from crftag.evaluation.scores import Mark
from crftag.evaluation.scoring import MAX_LABELS, Scoring, score
from tests.evaluation.samples import label_pairs, labelled, noisy

LETTERS = {"iob1": "BI", "iob2": "BI", "ioe2": "IE", "iobes": "BIES", "bilou": "BILU"}
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def scored(gold, predicted, **settings):
    return score([labelled(gold, predicted)], Scoring(**{"resamples": 0, **settings}))


def assert_same_as_report(scores, report):
    result = scores.to_json()
    ours = {**result["types"], **{f"{k} avg": v for k, v in result["type_averages"].items()}}
    assert ours.keys() == report.keys()
    for name, theirs in report.items():
        for key, value in theirs.items():
            if key != "support" or name in result["types"]:
                assert ours[name][key.removesuffix("-score")] == pytest.approx(np.nan_to_num(value))
    assert scores.f1 == pytest.approx(report["micro avg"]["f1-score"])


@pytest.mark.parametrize("scheme", ["iob2", "ioe2", "iobes"])
@given(st.data())
def test_lenient_scores_are_seqevals(scheme, data):
    gold, predicted = data.draw(label_pairs(LETTERS[scheme]))
    report = classification_report(gold, predicted, output_dict=True, zero_division=0)
    assert_same_as_report(scored(gold, predicted, scheme=scheme), report)


@pytest.mark.parametrize("scheme", LETTERS)
@given(st.data())
def test_strict_scores_are_seqevals(scheme, data):
    gold, predicted = data.draw(label_pairs(LETTERS[scheme]))
    theirs = getattr(seqeval_scheme, scheme.upper())
    report = classification_report(
        gold, predicted, output_dict=True, zero_division=0, mode="strict", scheme=theirs
    )
    assert_same_as_report(scored(gold, predicted, scheme=scheme, strict=True), report)


@pytest.mark.parametrize(("scheme", "letters"), [("bilou", "BILU"), ("bmes", "BMES")])
@given(label_pairs("BIES"), st.booleans())
def test_bilou_and_bmes_score_as_iobes_does(scheme, letters, sides, strict):
    table = str.maketrans("BIES", letters)
    respelt = [[[label.translate(table) for label in each] for each in side] for side in sides]
    expected = scored(*sides, scheme="iobes", strict=strict).types
    assert scored(*respelt, scheme=scheme, strict=strict).types == expected


@given(label_pairs("BI"))
def test_token_scores_are_scikit_learns(sides):
    result = scored(*sides).to_json()
    gold, predicted = (list(chain(*side)) for side in sides)
    for average, rates in result["label_averages"].items():
        theirs = precision_recall_fscore_support(gold, predicted, average=average, zero_division=0)
        assert list(rates.values()) == pytest.approx(theirs[:3])
    assert result["accuracy"] == pytest.approx(np.mean(np.equal(gold, predicted)))
    whole = [ours == theirs for ours, theirs in zip(*sides, strict=True)]
    assert result["sentence_accuracy"] == pytest.approx(np.mean(whole))
    wrong = Counter(pair for pair in zip(gold, predicted, strict=True) if pair[0] != pair[1])
    assert {(c["gold"], c["predicted"]): c["times"] for c in result["label_confusions"]} == wrong


@given(label_pairs("BI"))
def test_errors_by_kind_are_those_of_a_plain_loop(sides):
    gold, predicted = map(get_entities, sides)

    def overlaps(span, others):
        return [other for other in others if other[1] <= span[2] and span[1] <= other[2]]

    expected = Counter(
        ("spurious", None, span[0]) for span in predicted if not overlaps(span, gold)
    )
    for span in set(gold) - set(predicted):
        met = overlaps(span, predicted)
        kind = "wrong_type" if met and met[0][1:] == span[1:] else "wrong_boundary"
        expected[(kind, span[0], met[0][0]) if met else ("missed", span[0], None)] += 1
    scores = scored(*sides, scheme="iob2", examples=1000)
    assert {each[:3]: each.times for each in scores.type_confusions} == expected
    assert Counter(example.kind for example in scores.examples) == +Counter(scores.errors)


@pytest.mark.parametrize("strict", [False, True])
@given(st.sets(st.integers(1, 59), max_size=4))
def test_batches_change_nothing(strict, cuts):
    gold, predicted = noisy(60, 0.2, 0)
    settings = Scoring(strict=strict, resamples=50, examples=20)
    whole = labelled(gold, predicted)
    bounds = list(pairwise([0, *sorted(cuts), 60]))
    assert score([whole.between(*each) for each in bounds], settings) == score([whole], settings)
    # Batches read apart also number their labels apart.
    apart = score([labelled(gold[a:b], predicted[a:b]) for a, b in bounds], settings)
    assert {**apart.to_json(), "examples": 0} == {
        **score([whole], settings).to_json(),
        "examples": 0,
    }


@pytest.mark.parametrize("strict", [False, True])
def test_the_scheme_is_settled_by_the_whole_stream(strict):
    batches = [
        labelled("O O", "O O"),
        labelled("I-X", "I-X"),
        labelled("I-X E-X | E-X", "O O | E-X"),
    ]
    scores = score(batches, Scoring(strict=strict))
    assert (scores.scheme, scores.types["X"].support) == ("ioe2", 2 if strict else 3)


def test_memory_does_not_grow_with_the_stream():
    batch = labelled(*noisy(500, 0.1, 0))

    def peak(times):
        tracemalloc.start()
        try:
            score([batch] * times, Scoring(examples=100))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    # The least of three, since other threads and the interpreter's own tables are traced too.
    long, short = (min(peak(times) for _ in range(3)) for times in (50, 1))
    assert long < 1.3 * short


def test_an_example_holds_the_spans_that_overlap_and_stays_in_its_sentence():
    filler = " O" * 10
    scores = scored(f"B-Y | O B-X I-X I-X{filler}", f"B-Y | O B-X B-Y O{filler}", examples=5)
    (example,) = scores.examples
    assert (example.kind, example.line, example.cut) == ("wrong_boundary", 3, (False, True))
    assert example.words == tuple(f"w{token}" for token in range(1, 11))
    assert example.gold == (Mark(1, 4, "X"),)
    assert example.predicted == (Mark(1, 2, "X"), Mark(2, 3, "Y"))


def test_an_example_of_a_huge_span_is_short():
    gold, predicted = "O " * 500 + "B-X " + "I-X " * 499, "B-X " + "I-X " * 999
    for sides in ((gold, predicted), (predicted, gold), (predicted, "B-X " * 1000)):
        (example,) = scored(*sides, examples=5).examples
        assert len(example.words) == 60 and example.gold
        assert all(0 <= mark.start < mark.end <= 60 for mark in example.gold + example.predicted)


@pytest.mark.parametrize(
    ("gold", "predicted", "strict", "expected"),
    [
        ("B-X I-X O", "B-X I-X O", True, None),
        ("B-X O B-X O B-X O", "B-X O I-X O B-X O", False, None),
        ("B-X I-X O", "B-X [PAD] O", False, 'outside any span: "[PAD]"'),
        ("B-X I-X O B-X", "B-X E-X O S-X", True, "look like iobes, not iob2"),
        ("B-X I-X O B-X", "I-X I-X O I-X", False, "look like iob1, not iob2"),
        ("B-X B-Y O I-X", "B-X B-Y O B-X", True, "rules of iob2 in 1 place"),
        ("DT NN", "B-NP I-NP", False, "No label is both"),
    ],
)
def test_warnings(gold, predicted, strict, expected):
    warnings = scored(gold, predicted, strict=strict).warnings
    assert [expected in each for each in warnings] == ([True] if expected else [])


def test_scoring_ids_with_two_lists_of_names():
    gold, predicted = (["O", "B-X"], np.array([1, 0, 1])), (["B-X", "O"], np.array([0, 1, 1]))
    both = Labelled(Sentences(np.array([0, 3]), ()), LabelIds(*gold), LabelIds(*predicted))
    scores = score([both], Scoring(resamples=0))
    assert (scores.precision, scores.recall, scores.intervals) == (1, 0.5, {})


def test_refusals():
    with pytest.raises(CorpusError, match="no sentences"):
        score([])
    with pytest.raises(LimitError, match="correct columns"):
        scored([["O"] * MAX_LABELS], [list(map(str, range(MAX_LABELS)))])
    for settings in ({"scheme": "bio"}, {"seed": -1}, {"resamples": 10**9}):
        with pytest.raises(SettingsError):
            Scoring(**settings)


def test_calibration():
    calibration = Calibration("span")
    calibration.add(np.array([0.25, 0.25, 1.0]), np.array([True, False, True]))
    calibration.add(np.array([0.9375]), np.array([False]))
    assert calibration.bins() == [(0.2, 0.3, 2, 0.25, 0.5), (0.9, 1, 2, 0.96875, 0.5)]
    assert calibration.error() == (0.25 + 0.46875) / 2
