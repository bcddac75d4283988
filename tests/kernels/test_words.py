"""The loops over the characters of words."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crftag import kernels
from crftag.features.operations.words import CharacterMap
from crftag.kernels.reference import words as reference

twins = pytest.mark.parametrize("twin", [kernels.words, reference], ids=["active", "reference"])
WORDS = st.lists(st.text(st.sampled_from("ab\\&\n\0é«漢😀\ud83d\ude00"), max_size=6), max_size=5)


@twins
def test_a_run_is_squeezed_across_characters_that_are_dropped(twin):
    table = CharacterMap(lambda char: {"a": "xy", "b": "xy", "-": "", "😀": "é"}.get(char, char))
    words = ["a-b😀é\ud83d\ude00", "", "-", "b" * 500]
    assert twin.translated(words, table) == ["xyxyéé\ud83d\ude00", "", "", "xy" * 500]
    assert twin.translated(words, table, True) == ["xyé\ud83d\ude00", "", "", "xy"]


@given(WORDS, st.booleans())
def test_the_twins_translate_alike(words, squeeze):
    table = CharacterMap(lambda char: f"{ord(char)}{char}" * (ord(char) % 3))
    expected = reference.translated(words, table, squeeze)
    assert kernels.words.translated(words, table, squeeze) == expected


@twins
@given(words=WORDS)
def test_marks_are_stripped_from_the_end_first(twin, words):
    marks = CharacterMap(lambda char: char * (char in "&«😀"))
    for word, *parts in zip(
        words,
        *(twin.stripped(words, marks, part) for part in ("before", "inside", "after")),
        strict=True,
    ):
        found = re.fullmatch(r"(?s)([&«😀]*)([^&«😀](?:.*[^&«😀])?)([&«😀]*)", word)
        assert tuple(parts) == (found.groups() if found else ("", word, word))


@twins
@given(words=WORDS, sizes=st.lists(st.integers(1, 7), min_size=1, max_size=3))
def test_substrings_count_characters_and_are_encoded(twin, words, sizes):
    patterns = {"start": r"\A(.{%d})", "end": r"(.{%d})\Z", "anywhere": "(?=(.{%d}))"}
    for where, pattern in patterns.items():
        groups = [
            [each for size in sizes for each in re.findall(pattern % size, word, re.DOTALL)]
            for word in words
        ]
        found, counts = twin.substrings(words, sizes, where)
        assert found.to_texts() == [re.sub(r"([\\&])", r"\\\1", s) for each in groups for s in each]
        assert counts == list(map(len, groups))
