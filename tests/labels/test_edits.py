"""An edit gives its lemma back, in any script."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crftag.labels.edits import Edit, edit_of

TEXT = st.text("abAB-;>% _ßİıǅΣσς語", min_size=1, max_size=7)


@given(st.lists(st.tuples(TEXT, TEXT), max_size=50))
def test_an_edit_gives_its_lemma_back_and_has_a_label_of_its_own(pairs):
    edits = [edit_of(*pair) for pair in pairs]
    for edit, (word, lemma) in zip(edits, pairs, strict=True):
        assert not edit.applies_to(word) or edit.apply(word) == lemma
    assert len({(word, edit_of(word, lemma)) for word, lemma in pairs}) == len(set(pairs))
    assert len({edit.label for edit in edits}) == len(set(edits))
    assert not any(char.isspace() for edit in edits for char in edit.label)


@pytest.mark.parametrize(
    ("word", "lemma", "label"),
    [
        ("Cities", "city", "lower;-ies>-y"),
        ("gespielt", "spielen", "lower;ge->-;-t>-en"),
        ("LIETUVOS", "Lietuva", "title;-os>-a"),
        ("CDs", "CD", "upper;-s>-"),
        ("iPhones", "iPhone", "keep;-s>-"),
        ("книгами", "книга", "lower;-ми>-"),
        ("食べた", "食べる", "lower;-た>-る"),
        ("tion", "_", "blank"),
        ("_", "_", "lower"),
    ],
)
def test_the_label_of_an_edit(word, lemma, label):
    assert edit_of(word, lemma).label == label
    assert edit_of(word, lemma).applies_to(word)


def test_an_edit_needs_its_ends_and_a_stem_between_them():
    edit = Edit("lower", "ge", "", "t", "en")
    words = ["gesagt", "sagt", "gesagte", "get"]
    assert [edit.applies_to(word) for word in words] == [True, False, False, False]
