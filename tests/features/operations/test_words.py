"""Each operation on a token's text, by example."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crftag.errors import CorpusError
from crftag.features.extraction import Extractor
from crftag.features.operations import patterns
from crftag.features.template.loading import parse_template
from tests.features.extracting import extract, features, names_of, sentences_of

CASES = [
    ("lower", {"McCoy": ["mccoy"], "ΟΔΟΣ": ["οδος"], "Straße": ["straße"]}),
    ("casefold", {"Straße": ["strasse"], "ＡＢ": ["ab"], "ﬁn": ["fin"]}),
    ("fold_digits", {"B-52": ["B-00"], "٢٠": ["00"], "x²": ["x²"], "a\nb1": ["a\nb0"]}),
    ("fold_accents", {"Łódź": ["Lodz"], "Việt": ["Viet"], "άλφα": ["αλφα"], "كَتَبَ": ["كتب"]}),
    ("fold_accents", {"हिन्दी": ["हिन्दी"], "한국": ["한국"], "が": ["が"], "≠": ["≠"]}),
    (r"replace, pattern: '(.)\1\1+', by: '\1'", {"sooo": [r"s\\1"], "so": ["so"]}),
    ("replace, pattern: '[0-9]+', by: 010", {"a12b": ["a010b"]}),
    ("prefix, n: 1..3", {"walk": ["w", "wa", "wal"], "北京": ["北", "北京"], "": []}),
    ("suffix, n: [3, 1]", {"walking": ["g", "ing"], "is": ["s"]}),
    ("suffix, n: 2", {"cafe\u0301": ["fé"], "a": []}),
    ("ngrams, n: 2..3", {"abab": ["ab", "ba", "ab", "aba", "bab"], "a": []}),
    ("ngrams, n: 3, edges: yes", {"of": ["<of", "of>"]}),
    ("ngrams, n: 99", {"a" * 500: ["a" * 99] * 2}),
    ("shape", {"McCoy-2": ["XxXxx-d"], "Éa": ["Xx"], "三个。": ["nc。"], "हिन्दी": ["ccc"]}),
    ("short_shape", {"McCoy-22": ["XxXx-d"], "...": ["."]}),
    ("case", {"the": ["lower"], "UN": ["upper"], "Lima": ["title"], "A": ["title"]}),
    ("case", {"iPod": ["mixed"], "12": ["none"], "北": ["none"], "U.S.": ["upper"]}),
    ("length, max: 4", {"北京": ["2"], "abc": ["3"], "abcd": ["4+"], "abcdef": ["4+"]}),
    ("class", {"B-52": ["digit", "punctuation", "upper"], "七": ["numeral"], "€": ["symbol"]}),
    ("script", {"Tシャツ": ["katakana", "latin"], "北京": ["han"], "Да": ["cyrillic"], "1.": []}),
    ("script", {"ｶー": ["katakana"], "𝐀": ["latin"]}),
    (r"capture, pattern: '-(\w+)$'", {"ex-wife": ["wife"], "wife": []}),
    (r"capture, pattern: '\d+'", {"a12b3": ["12"]}),
    ("capture, pattern: '(a)?b'", {"b": [], "ab": ["a"]}),
    ("split", {"Case=Nom|Number=Sing": ["Case=Nom", "Number=Sing"], "|": []}),
    ("split, separator: no", {"anob": ["a", "b"]}),
]


def template(operation, line="f[0]"):
    return parse_template(f"fields:\n  f: {{from: word, op: {operation}}}\nstate:\n  - {line}")


@pytest.mark.parametrize(("operation", "cases"), CASES, ids=[case[0] for case in CASES])
def test_operation(operation, cases):
    expected = [[f"f[0]={value}" for value in values] for values in cases.values()]
    assert features(template(operation), list(cases)) == expected


def test_a_test_gives_a_feature_only_where_it_passes():
    assert features(template("match, pattern: 'ing$'"), "going go") == [["f[0]"], []]
    assert features(template("match, pattern: 'ing$', negate: true"), "going go") == [[], ["f[0]"]]


def test_an_operation_applies_to_every_value_of_its_input():
    chained = parse_template("""
        fields:
          last: {from: part, op: suffix, n: 2..3}
          part: {from: word, op: split, separator: '-'}
          upper: {from: last, op: match, pattern: '^[A-Z]'}
        state: [last, upper]
    """)
    assert features(chained, "aBc-d-ef - xy") == [
        ["last[0]=Bc", "last[0]=aBc", "last[0]=ef", "upper[0]"],
        [],
        ["last[0]=xy"],
    ]


@pytest.mark.usefixtures("kernel_set")
def test_numbers_are_values_and_multiply_in_a_conjunction():
    keys = extract(template("number, scale: 5e-1", "f[-1] & f[0]"), "4 -3 _ 1e1 0").state
    assert names_of(keys) == [[r"f[-1]=\start & f[0]"], ["f[-1] & f[0]"], [], [], ["f[-1] & f[0]"]]
    assert keys.values.tolist() == [2, -3, 0]


@pytest.mark.parametrize("cell", ["nan", "inf", "-Infinity", "1e39", "1,5", "1_0", "many"])
def test_a_bad_number_is_refused_with_its_line(cell):
    extractor = Extractor(template("number"))
    with pytest.raises(CorpusError, match=f'^input:3: expected a finite number, found "{cell}"'):
        extractor.extract(sentences_of(f"1 1 {cell} 2 nan"))
    assert extractor.extract(sentences_of("2 1")).state.values.tolist() == [2, 1]


@pytest.mark.usefixtures("kernel_set")
def test_a_product_that_overflows_is_refused_with_its_line():
    with pytest.raises(CorpusError, match=r"^input:3: a product"):
        extract(template("number", "f[-1] & f[0]"), "1 1e30 1e30")


@given(
    st.lists(
        st.sampled_from(
            ["a", ".", "b?", "a*", ".{1,2}", "^", "$", "|", r"\b", "(?<=a)", "(?<!b)", r"(a|b.)\1"]
        ),
        max_size=4,
    ),
    st.sampled_from(["", "(?m)", "(?s)"]),
    st.lists(st.text("ab \n", max_size=8), max_size=6),
)
def test_skipping_the_start_of_a_word_changes_no_match(parts, flags, words):
    regex = re.compile(f"{flags}{''.join(parts)}$")
    expected = [each and each[min(regex.groups, 1)] for each in map(regex.search, words)]
    texts, counts = patterns.Pattern(regex.pattern).found(words, "texts")
    assert texts == [each for each in expected if each is not None]
    assert counts == [each is not None for each in expected]
