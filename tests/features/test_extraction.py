"""How names are spelt, and that results depend on nothing but the text."""

import pickle
import unicodedata
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crftag.corpus.layout import ReadOptions
from crftag.corpus.reading import read
from crftag.errors import CorpusError, LimitError
from crftag.features import extraction
from crftag.features.extraction import Extractor
from crftag.features.keys import keys_of
from crftag.features.template.loading import parse_template
from crftag.kernels.arrays import Strings
from tests.features.extracting import extract, features, names_of, sentences_of

pytestmark = pytest.mark.usefixtures("kernel_set")

FIELDS = """
fields:
  lower:  {from: word,  op: lower}
  suffix: {from: lower, op: suffix, n: [1, 3]}
  ing:    {from: lower, op: match, pattern: 'ing$'}
  place:  {op: position}
  left:   {from: lower, op: bag, window: -2..-1}
  small:  {from: lower, op: seen, among: word, window: 4}
"""
# These are part of the model format, and are also in docs/feature-names.md.
VECTORS = {
    "": 0x0000000000000000,
    "bias": 0x4039357861B2A07F,
    "lower[-1]=the": 0x41653CD80BF2A88E,
    "word[0]=北京": 0xEF85F62ACBAE4F61,
    "lower[-1]=the & lower[0]=北京": 0x2EFF40041A338822,
    r"word[0]=R\&D": 0x7D5E7B9788B38659,
    "suffix[0]=g": 0x4A53A8F58310E0F0,
    "suffix[0]=ing": 0x68D51750C6C27E65,
    r"lower[-1]=\start": 0x4C2725B7014DC272,
    r"lower[1]=\end": 0x815F644310A7D907,
    "ing[0]": 0xF58CDD53004EFFF8,
}


def template(*lines, rest=""):
    return parse_template(FIELDS + "state:\n" + "".join(f"  - {line}\n" for line in lines) + rest)


def test_keys_are_pinned():
    assert keys_of(Strings.from_texts(VECTORS)).tolist() == list(VECTORS.values())


def test_a_template_gives_the_pinned_keys():
    lines = "bias", "word[0]", "lower[-1..1]", "suffix[0]", "ing[0]", "lower[-1] & lower[0]"
    keys = extract(template(*lines), "The 北京 R&D going").state
    spelt = dict(zip(keys.names().to_texts(), keys.keys.tolist(), strict=True))
    assert {name: spelt[name] for name in VECTORS if name} == {
        n: k for n, k in VECTORS.items() if n
    }


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("word", ["word[0]=Is", "word[0]=going"]),
        ("lower[+1]", ["lower[1]=going", r"lower[1]=\end"]),
        ("lower[-20, 20]", [r"lower[-20]=\start|lower[20]=\end"] * 2),
        ("suffix[0]", ["suffix[0]=s", "suffix[0]=g|suffix[0]=ing"]),
        ("suffix[-1]", [r"suffix[-1]=\start", "suffix[-1]=s"]),
        ("ing[1]", ["ing[1]", r"ing[1]=\end"]),
        ("ing[0]&word[-1]", ["", "ing[0] & word[-1]=Is"]),
        ("word[first] & ing[last]", ["word[first]=Is & ing[last]"] * 2),
        ("place[0]", ["place[0]=first", "place[0]=last"]),
        ("left[0]", ["", "left[0]=is"]),
        ("left[1]", ["left[1]=is", "left[1]=is|left[1]=going"]),
        ("left[0] & word[0]", ["", "left[0]=is & word[0]=going"]),
    ],
)
def test_spelling(line, expected):
    assert ["|".join(names) for names in features(template(line), "Is going")] == expected


def test_several_values_multiply():
    assert features(template("suffix[0] & suffix[1]"), "abc xyz")[0] == [
        f"suffix[0]={a} & suffix[1]={b}" for a in ("c", "abc") for b in ("z", "xyz")
    ]


def test_positions_stop_at_the_sentence():
    assert features(template("place", "word[-1]"), "a", "b c d") == [
        ["place[0]=first", "place[0]=last", r"word[-1]=\start"],
        ["place[0]=first", r"word[-1]=\start"],
        ["place[0]=middle", "word[-1]=b"],
        ["place[0]=last", "word[-1]=c"],
    ]


def test_different_conjunctions_never_spell_alike():
    words = ["", "a", "\\", "&", "a & word[1]=a", "a \\", "\\&", "\\end", "\\\\end", "a\n", "\n"]
    pairs = [[a, b] for a in words for b in words] + [[a] for a in words]
    found = features(template("word[0] & word[1]", "word[0]"), *pairs)
    firsts = np.cumsum([0, *map(len, pairs)])[:-1]
    names = {name for first in firsts for name in found[first]}
    assert len(names) == len(pairs) + len(words)


def test_overlapping_lines_count_once_and_keys_know_their_line():
    overlapping = template("bias", "word[0..1]", "word[-1..0]", "bias", "suffix")
    keys = extract(overlapping, "abc").state
    assert len(set(names_of(keys)[0])) == 6
    assert keys.lines().tolist() == [0, 1, 1, 2, 4, 4]


def test_plain_bigrams_yield_no_keys():
    assert template("bias").bigrams and extract(template("bias"), "a").transition is None
    assert not template("bias", rest="transition: []").bigrams
    both = template("bias", rest="transition: [word, bias, bias]")
    assert both.bigram_line == 2
    assert names_of(extract(both, "a b").transition) == [["word[0]=a"], ["word[0]=b"]]


def test_seen_looks_back_within_its_window_and_document():
    text = "Bill bill Bill", "x y Bill", "Bill bill", "Bill"
    found = features(template("small"), *text, documents=[0, 0, 0, 1])
    assert [bool(names) for names in found] == [0, 0, 1, 0, 0, 1, 0, 0, 0]


def test_seen_counts_only_tokens_where_its_conditions_hold():
    inside = parse_template("""
        fields:
          place: {op: position}
          inner: {from: place, op: match, pattern: middle}
          again: {from: word, op: seen, where: inner}
        state: [again]
    """)
    assert features(inside, "A B C", "A B C") == [[], [], [], [], ["again[0]"], []]


def test_a_reset_forgets_the_text_before():
    extractor = Extractor(template("small"))

    def count():
        return len(extractor.extract(sentences_of("a")).state.keys)

    assert [count(), count()] == [0, 1]
    extractor.reset()
    assert count() == 0


words = st.sampled_from(["a", "A", "b", "Bing", "bing", "é", "e\u0301", "&"])
streams = st.lists(
    st.tuples(st.lists(words, min_size=1, max_size=4), st.booleans(), st.booleans()),
    min_size=1,
    max_size=8,
)


@given(streams, st.booleans())
def test_blocks_and_eviction_change_nothing(stream, evicting):
    whole = template("small[-1..0]", "suffix[0] & lower[1]", "left", "place", "ing")
    text, opens, breaks = zip(*stream, strict=True)
    cuts = [0, *(n for n in range(1, len(text)) if breaks[n]), len(text)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(extraction, "CACHE_BYTES", 0 if evicting else 1 << 30)
        extractor = Extractor(whole)
        blocks = [
            extractor.extract(sentences_of(*text[a:b], documents=opens[a:b])).state
            for a, b in pairwise(cuts)
        ]
    found = [names for keys in blocks for names in names_of(keys)]
    assert found == features(whole, *text, documents=opens)

    flat, floor = [], []
    for sentence, opened in zip(text, opens, strict=True):
        floor += [len(flat) if opened or not floor else floor[-1]] * len(sentence)
        flat += [word.replace("e\u0301", "é") for word in sentence]
    assert ["small[0]" in names for names in found] == [
        word.lower() in flat[max(floor[t], t - 4) : t] for t, word in enumerate(flat)
    ]


def test_the_cache_is_bounded(monkeypatch):
    monkeypatch.setattr(extraction, "CACHE_BYTES", 20_000)
    extractor = Extractor(template("suffix"))
    for block in range(50):
        extractor.extract(sentences_of([f"w{block}.{n}" for n in range(50)]))
        assert extractor._pool.size < 30_000


def test_a_block_may_be_empty():
    none = sentences_of("a")
    none = type(none)(none.offsets[:1], (none.columns[0].take(slice(0)),))
    keys = Extractor(template("word", "small", "place", "left")).extract(none).state
    assert (keys.offsets.tolist(), names_of(keys)) == ([0], [])


def test_too_many_features_are_refused_with_the_line():
    grams = parse_template("fields: {g: {from: word, op: ngrams, n: 1}}\nstate: [g & g & g]")
    with pytest.raises(LimitError, match=r"^input:2: a token has more than 65,536 features"):
        extract(grams, ["a", "a" * 100])


def test_a_template_can_be_pickled_after_use():
    used = template("suffix", "small")
    Extractor(used)
    assert features(pickle.loads(pickle.dumps(used)), "ab") == [["suffix[0]=b"]]


def test_attribute_lines_are_refused_by_a_template(tmp_path):
    (tmp_path / "lines").write_text("O\tw=a\n")
    (block,) = read(tmp_path / "lines", ReadOptions(format="crfsuite"))
    with pytest.raises(CorpusError, match="lines: attribute lines have no columns"):
        Extractor(template("word")).extract(block.sentences)


@given(st.lists(st.text("ae\n\u0301\u1100\u1161", max_size=3), min_size=1))
def test_each_word_is_composed_on_its_own(words):
    expected = [[f"word[0]={unicodedata.normalize('NFC', word)}"] for word in words]
    assert features(template("word"), words) == expected
