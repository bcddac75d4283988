"""Schemes, held against seqeval and against enumeration of all span sets."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval import scheme as seqeval_scheme
from seqeval.metrics.sequence_labeling import get_entities

from crftag.errors import SettingsError
from crftag.kernels.arrays import offsets_of
from crftag.labels import schemes
from tests.tagging.enumeration import LETTERS


def labels_of(scheme):
    return ["O", *(f"{letter}-{kind}" for kind in "XY" for letter in LETTERS[scheme])]


def arrays(text):
    sentences = [part.split() for part in text.split("|")]
    names = list(dict.fromkeys(itertools.chain(*sentences)))
    ids = np.array([names.index(label) for label in itertools.chain(*sentences)], np.int32)
    return names, ids, offsets_of([len(sentence) for sentence in sentences])


def spans_of(text, scheme, strict=False):
    found = schemes.spans(*arrays(text), scheme, strict)
    kinds = [found.type_names[kind] for kind in found.types]
    return list(zip(kinds, found.starts.tolist(), found.ends.tolist(), strict=True))


def converted(text, source, target):
    names, ids = schemes.convert(*arrays(text), source, target)
    assert len(set(names)) == len(names) == len(set(ids.tolist()))
    return " ".join(names[label] for label in ids)


def every_sequence(scheme, length=4):
    return map(list, itertools.product(labels_of(scheme), repeat=length))


@pytest.mark.parametrize("scheme", ["iob2", "ioe2", "iobes"])
def test_lenient_spans_are_seqevals(scheme):
    for labels in every_sequence(scheme, 3):
        expected = [(kind, start, last + 1) for kind, start, last in get_entities(labels)]
        assert spans_of(" ".join(labels), scheme) == expected


@pytest.mark.parametrize("scheme", ["iob1", "iob2", "ioe1", "ioe2", "iobes", "bilou"])
def test_strict_spans_are_seqevals(scheme):
    for labels in every_sequence(scheme, 3 if len(LETTERS[scheme]) > 2 else 4):
        tokens = seqeval_scheme.Tokens(labels, getattr(seqeval_scheme, scheme.upper()))
        expected = [(span.tag, span.start, span.end) for span in tokens.entities]
        found = spans_of(" ".join(labels), scheme, strict=True)
        if scheme == "ioe1":
            # seqeval loses a well-formed span of one E, unless another E comes just before it.
            lost = [span for span in found if span not in expected]
            assert all(labels[start][0] == "E" for _, start, _ in lost)
            found = [span for span in found if span not in lost]
        assert found == expected, labels


def test_strict_ioe1_keeps_a_single_token_that_touches_the_next_span():
    assert spans_of("O E-X I-X", "ioe1", strict=True) == [("X", 1, 2), ("X", 2, 3)]


@pytest.mark.parametrize("scheme", LETTERS)
def test_the_grammar_allows_one_sequence_for_each_set_of_spans(scheme):
    names = labels_of(scheme)
    rules = schemes.grammar(names, scheme)
    legal = [
        " ".join(names[label] for label in path)
        for path in itertools.product(range(len(names)), repeat=4)
        if rules.first[path[0]] and rules.last[path[-1]] and rules.pairs[path[:-1], path[1:]].all()
    ]
    # With two types, n tokens have f(n) = f(n-1) + 2 · (f(0) + ... + f(n-1)) sets of spans.
    assert len({tuple(spans_of(text, scheme)) for text in legal}) == len(legal) == 153
    for text in legal:
        assert converted(text, scheme, scheme) == text
        assert spans_of(text, scheme, strict=True) == spans_of(text, scheme)


def test_joins_and_types():
    rules = schemes.grammar(["O", "B-X", "I-X", "I-Y"], "iob2")
    assert np.argwhere(rules.joins).tolist() == [[1, 2], [2, 2], [3, 3]]
    assert (rules.types.tolist(), rules.type_names) == ([-1, 0, 0, 1], ("X", "Y"))


def test_without_a_scheme_all_is_legal_and_nothing_is_a_span():
    rules = schemes.grammar(["I", "E", "NOUN"], "none")
    assert rules.first.all() and rules.pairs.all() and rules.last.all() and not rules.joins.any()
    assert spans_of("I E NOUN", "none") == []
    with pytest.raises(SettingsError):
        converted("I E NOUN", "none", "iob2")


@given(
    st.lists(st.lists(st.sampled_from(labels_of("iobes")), min_size=1), min_size=1),
    st.sampled_from(list(LETTERS)),
)
def test_conversion_keeps_the_spans(sentences, target):
    text = " | ".join(map(" ".join, sentences))
    names, ids, offsets = arrays(text)
    found = schemes.spans(*schemes.convert(names, ids, offsets, "iobes", target), offsets, target)
    kinds = [found.type_names[kind] for kind in found.types]
    assert list(zip(kinds, found.starts, found.ends, strict=True)) == spans_of(text, "iobes")


@pytest.mark.parametrize(
    ("text", "target", "expected"),
    [
        ("B_X I_X O B_X", "iobes", "B_X E_X O S_X"),
        ("X-B X-I O X-B", "bilou", "X-B X-L O X-U"),
        ("b-x i-x i-x o", "bmes", "b-x m-x e-x o"),
        ("B I I B", "bmes", "B M E S"),
        ("B-{0} ? _ B-A-B", "ioe2", "E-{0} ? _ E-A-B"),
        ("B-X B-X | B-X B-Y", "iob1", "I-X B-X I-X I-Y"),
        ("B-X B-X | B-X B-Y", "ioe1", "E-X I-X I-X I-Y"),
    ],
)
def test_conversion_keeps_the_spelling(text, target, expected):
    assert converted(text, "iob2", target) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("B-X I-X O B-Y", "iob2"),
        ("B-X I-X O B-Y | B-X O I-X | B-Y", "iob2"),
        ("I-X I-X B-X O I-Y", "iob1"),
        ("I-X O I-Y | I-X O B-X | I-Y", "iob1"),
        ("I-X I-X O", "iob1"),
        ("I-X E-X O E-Y", "ioe2"),
        ("I-X E-X I-X O I-Y", "ioe1"),
        ("B-X E-X S-Y", "iobes"),
        ("U-X U-X", "bilou"),
        ("B-X L-X O", "bilou"),
        ("B-X M-X E-X O", "bmes"),
        ("B E S B M E", "bmes"),
        ("B E S", "bmes"),
        ("B I O B", "iob2"),
        ("PER-B PER-I O", "iob2"),
        ("B-X I-X _", "iob2"),
        ("O O", "none"),
        ("NOUN INTJ SCONJ", "none"),
        ("np-tl in-tl be bez-hl", "none"),
        ("NN -LRB- IN EX LS MD UH", "none"),
        ("I E S X", "none"),
        ("B I O N V", "none"),
        ("S M L", "none"),
        ("B M B", "none"),
        ("N-S V-S N-M", "none"),
        ("E E B B | M S M | E B", "none"),
        ("dkt.vyr.vns.V. skyr. sutr. jng.", "none"),
    ],
)
def test_detection(text, expected):
    assert schemes.detect(*arrays(text)) == expected
    assert schemes.detect(*arrays(text), tolerant=True) == expected


@pytest.mark.parametrize("stray", ["[PAD]", "0", "E-X", "S-X"])
def test_only_tolerant_detection_lets_a_stray_label_pass(stray):
    labelled = arrays(f"B-X I-X O B-X O | B-X O B-Y | {stray}")
    assert schemes.detect(*labelled) == "none"
    assert schemes.detect(*labelled, tolerant=True) == "iob2"


@pytest.mark.parametrize("scheme", ["iob2", "ioe2", "iobes", "bilou", "bmes"])
def test_detection_from_names_alone(scheme):
    assert schemes.detect(labels_of(scheme)) == scheme


def test_no_tokens():
    ids, offsets = np.zeros(0, np.int32), np.zeros(1, np.int64)
    assert len(schemes.spans(["B-X"], ids, offsets, "iob2", strict=True)) == 0
    assert schemes.convert(["B-X"], ids, offsets, "iob2", "iobes")[0] == ()
    assert schemes.detect([], ids, offsets) == "none"


def test_steps_counted_in_pieces_add_up(monkeypatch):
    labelled = arrays("B-X I-X O B-X O | B-X | O B-Y | I-Y I-X E-X")
    whole = schemes.count_steps(*labelled)
    monkeypatch.setattr(schemes, "_PIECE_TOKENS", 2)
    assert schemes.count_steps(*labelled).tolist() == whole.tolist()
    assert whole.sum() == 11 + 4


def test_bios_is_read_as_iob2_and_learnt_as_it_is():
    names, ids, offsets = arrays("B-X I-X S-X O B-Y I-Y I-Y | S-Y S-Y B-X I-X")
    assert schemes.detect(names, ids, offsets) == "none"
    assert schemes.detect(names, ids, offsets, tolerant=True) == "iob2"
    assert schemes.detect(names, tolerant=True) == "iob2"
    assert schemes.count_faults(schemes.count_steps(names, ids, offsets), "iob2") == 0
    for strict in (False, True):
        found = schemes.spans(names, ids, offsets, "iob2", strict)
        assert found.starts.tolist() == [0, 2, 4, 7, 8, 9]
        assert found.ends.tolist() == [2, 3, 7, 8, 9, 11]
