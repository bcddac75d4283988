"""Operations on the whole sentence and on punctuation, against plain loops."""

from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crftag.features.template.loading import parse_template
from tests.features.extracting import features

SENTENCES = st.lists(
    st.lists(st.sampled_from(["a", "b", "7", "é8", "9,"]), min_size=1, max_size=9),
    min_size=1,
    max_size=4,
)


def values(field, *sentences):
    template = parse_template(
        f"fields:\n  digit: {{from: word, op: match, pattern: '\\d'}}\n  x: {field}\nstate: [x]"
    )
    return [name.removeprefix("x[0]=") for (name,) in features(template, *sentences)]


def numbers_beside(sentences, side):
    """Yield for each token the numbers on one side of it, nearest first."""
    for words in sentences:
        for at in range(len(words)):
            others = words[:at][::-1] if side == "before" else words[at + 1 :]
            yield [word for word in others if word not in "ab"]


@given(SENTENCES, st.sampled_from(["before", "after"]))
def test_count_and_nearest_stay_within_the_sentence(sentences, side):
    numbers = list(numbers_beside(sentences, side))
    assert values(f"{{from: digit, op: count, side: {side}, max: 2}}", *sentences) == [
        ("0", "1", "2+")[min(len(each), 2)] for each in numbers
    ]
    assert values(f"{{from: word, op: nearest, side: {side}, where: digit}}", *sentences) == [
        each[0] if each else "" for each in numbers
    ]


@given(SENTENCES, st.integers(2, 12))
def test_quantile_is_the_part_that_holds_the_middle_of_the_token(sentences, parts):
    middles = [Fraction(2 * at + 1, 2 * len(s)) for s in sentences for at in range(len(s))]
    found = map(int, values(f"{{op: quantile, parts: {parts}}}", *sentences))
    assert all(part - 1 <= m * parts < part for part, m in zip(found, middles, strict=True))


@pytest.mark.parametrize(
    ("word", "parts"),
    [
        ("(P.O.),", ["(", "P.O", ".),"]),
        ("«été»", ["«", "été", "»"]),
        ("दिल्ली।", ["", "दिल्ली", "।"]),  # The vowel sign at the end is no punctuation.
        ("「東京」、", ["「", "東京", "」、"]),
        ("$5", ["", "$5", ""]),
        ("--", ["", "--", "--"]),
    ],
)
def test_punctuation_in_any_script(word, parts):
    operations = ("punctuation, side: before", "strip_punctuation", "punctuation, side: after")
    assert [values(f"{{from: word, op: {op}}}", word)[0] for op in operations] == parts
