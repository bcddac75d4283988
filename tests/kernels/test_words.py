"""The loops over the characters of words."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crftag import kernels
from crftag.features.operations.values import Values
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
@given(
    words=WORDS | WORDS.map(lambda few: few * 70),
    sizes=st.lists(st.integers(1, 7), min_size=1, max_size=3),
)
def test_substrings_count_characters(twin, words, sizes):
    patterns = {"start": r"\A(.{%d})", "end": r"(.{%d})\Z", "anywhere": "(?=(.{%d}))"}
    for where, pattern in patterns.items():
        groups = [
            [each for size in sizes for each in re.findall(pattern % size, word, re.DOTALL)]
            for word in words
        ]
        found, counts = twin.substrings(words, sizes, where)
        assert Values(found).texts == [each for group in groups for each in group]
        assert counts == list(map(len, groups))


@twins
def test_a_search_gives_texts_or_tests(twin):
    words, regex = ["xa", "b", "", "ac"], re.compile("(a)$|b$")
    for reach in None, 2:
        assert twin.searched(words, regex, reach, "texts") == (["a"], [1, 0, 0, 0])
        assert twin.searched(words, regex, reach, "matches") == (["", ""], [1, 1, 0, 0])
        assert twin.searched(words, regex, reach, "misses") == (["", ""], [0, 0, 1, 1])
    assert twin.searched(words, re.compile("a."), None, "texts") == (["ac"], [0, 0, 0, 1])
