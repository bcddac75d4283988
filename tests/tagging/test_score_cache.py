"""Remembered sums give the scores of the features that they stand for."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crftag import kernels
from crftag.errors import CorpusError, LimitError
from crftag.features import extraction
from crftag.features.extraction import Extractor
from crftag.features.index import FeatureIndex
from crftag.features.template.loading import parse_template
from crftag.features.template.template import Template
from crftag.kernels.arrays import Strings
from crftag.kernels.batch import Batch
from crftag.model.parameters import StateWeights, assemble
from crftag.tagging import score_cache
from crftag.tagging.score_cache import SummingExtractor
from tests.features.extracting import names_of, sentences_of

pytestmark = pytest.mark.usefixtures("kernel_set")

LABELS = 3
FIELDS = """
columns: [pos, word, size]
fields:
  lower:  {from: word,  op: lower}
  suffix: {from: lower, op: suffix, n: [1, 3]}
  ing:    {from: lower, op: match, pattern: 'ing$'}
  left:   {from: lower, op: bag, window: -2..-1}
  amount: {from: size,  op: number}
  place:  {op: position}
"""
LINES = [
    "bias", "word[0]", "word[-9, 5, 6]", "lower[-2..2]", "lower[1..3]", "suffix[-1..0]", "ing[1]",
    "left[0]", "suffix[0] & ing[0]", "lower[-1] & lower[0]", "word[first]", "place[0]",
    "pos[-5..-3]", "pos[-1..1]", "pos[-1] & pos[0..2]", "pos[1] & pos[2] & pos[3]",
    "pos[0] & word[0]", "amount[-1..1]", "amount[0] & amount[1]",
]  # fmt: skip
PATTERNS = [b"U%d:%%x[%d,0]" % (n, n - 3) for n in range(7)] + [
    b"U:%x[0,1]", b"U:%x[0,1]", b"U:%x[-2,1]/%x[-1,1]", b"U:%x[0,1]/%x[2,1]", b"U:%x[5,1]", b"U",
]  # fmt: skip


def yaml(lines):
    return parse_template(FIELDS + "state:\n" + "".join(f"  - {line}\n" for line in lines))


def patterns(dialect):
    chosen = st.lists(st.sampled_from(PATTERNS[:-1]), min_size=3)
    return chosen.map(lambda lines: Template.from_patterns(dialect, [*lines, PATTERNS[-1]]))


templates = (
    st.lists(st.sampled_from(LINES), min_size=1, unique=True).map(yaml)
    | patterns("crfpp")
    | patterns("wapiti")
)
tokens = st.tuples(
    st.sampled_from("NVD"),
    st.sampled_from(["a", "A", "going", "King", "é", "e\u0301", "&"]),
    st.sampled_from(["1", "-0.5", "3"]),
)
streams = st.lists(st.lists(tokens, min_size=1, max_size=7), min_size=1, max_size=6)


def model_for(names):
    """Return random weights for most of the names: by name, and as an index with its weights."""
    random = np.random.default_rng(len(names))
    known = [name for name in sorted(set(names)) if random.random() < 0.9] or ["unused"]
    table = random.normal(size=(len(known), LABELS)).astype("f")
    table[::2, 1:] = 0
    rows, labels = np.nonzero(table)
    chain = np.zeros((LABELS, LABELS)), np.zeros(LABELS), np.zeros(LABELS)
    weights, order, _ = assemble(
        StateWeights(rows, labels, table[rows, labels]), *chain, np.zeros((0, LABELS, LABELS))
    )
    index = FeatureIndex.from_names(Strings.from_texts(known).take(order))
    return dict(zip(known, table, strict=True)), index, weights


def scores_of(extractor, index, weights, sentences):
    found = extractor.extract(sentences)
    scores = kernels.crf.state_scores(Batch(found.offsets, index.lookup(found.state)), weights)
    for sums in found.sums:
        kernels.crf.add_sums(scores, sums)
    return scores[:, :LABELS]


@given(templates, streams, st.sets(st.integers(1, 5)), st.sampled_from(["", "sums", "words"]))
def test_scores_are_the_sums_of_weights_however_the_text_is_cut(template, stream, cuts, forgetting):
    whole = sentences_of(*stream)
    keys = Extractor(template).extract(whole).state
    names = names_of(keys)
    by_name, *model = model_for([name for each in names for name in each])
    values = iter(np.ones(len(keys.keys)) if keys.values is None else keys.values)
    expected = [
        sum((next(values) * by_name.get(name, 0.0) for name in each), np.zeros(LABELS))
        for each in names
    ]
    scores = scores_of(SummingExtractor(template, *model), *model, whole)
    np.testing.assert_allclose(scores, expected, atol=1e-4)

    bounds = [0, *sorted(cut for cut in cuts if cut < len(stream)), len(stream)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(score_cache, "SUMS_BYTES", 600 if forgetting == "sums" else 1 << 20)
        patch.setattr(extraction, "CACHE_VALUES", 0 if forgetting == "words" else 100)
        extractor = SummingExtractor(template, *model)
        parts = [
            scores_of(extractor, *model, sentences_of(*stream[a:b])) for a, b in pairwise(bounds)
        ]
    assert np.concatenate(parts).tobytes() == scores.tobytes()


def test_only_what_seldom_recurs_is_left_to_look_up():
    lines = "bias", "suffix[-1..1]", "pos[-1..1] & pos[0]", "word[0] & word[1]", "pos[0] & word[0]"
    extractor = SummingExtractor(yaml(lines), *model_for(["bias"])[1:])
    found = extractor.extract(sentences_of([("N", "a", "1")]))
    assert names_of(found.state) == [[r"word[0]=a & word[1]=\end", "pos[0]=N & word[0]=a"]]
    assert [sums.shifts.tolist() for sums in found.sums] == [[-1, 0], [-1, 0, 1]]


def test_sums_that_were_given_out_outlive_the_memory_of_them(monkeypatch):
    monkeypatch.setattr(score_cache, "SUMS_BYTES", 500)
    names = [f"word[0]={letter}" for letter in "abcdefgh"]
    extractor = SummingExtractor(yaml(["word[-1..1]"]), *model_for(names)[1:])
    (first,) = extractor.extract(sentences_of([("N", "a", "1")])).sums
    before = first.scores[first.windows]
    for letter in "bcdefgh":
        (last,) = extractor.extract(sentences_of([("N", letter, "1")])).sums
    assert last.scores is not first.scores and last.scores.nbytes <= 500
    assert np.array_equal(first.scores[first.windows], before)


def test_the_limit_of_features_is_that_of_a_token():
    template = parse_template(
        "fields: {g: {from: word, op: ngrams, n: 1, edges: false}}\n"
        "state: ['g[-1] & g[-1] & g[-1]', 'g[0] & g[0] & g[0]', 'g[1] & g[1] & g[1]']"
    )
    by_name, *model = model_for(["g[0]=x & g[0]=x & g[0]=x"])
    extractor = SummingExtractor(template, *model)
    scores = scores_of(extractor, *model, sentences_of("x" * 30))
    np.testing.assert_allclose(scores[0], 30**3 * next(iter(by_name.values())), rtol=1e-3)
    with pytest.raises(LimitError, match=r"^input:2: a token has more than"):
        extractor.extract(sentences_of("a", "x" * 50))
    assert scores_of(extractor, *model, sentences_of("x"))[0] == pytest.approx(*by_name.values())


def test_a_product_that_is_too_large_is_refused_with_its_line():
    extractor = SummingExtractor(
        yaml(["amount[0] & amount[-1..1] & amount[0] & amount[0]"]), *model_for(["bias"])[1:]
    )
    with pytest.raises(CorpusError, match=r"^input:2: a product of numbers is too large"):
        extractor.extract(sentences_of([("N", "a", "1")], [("N", "a", "1e12")]))


def test_many_columns_share_one_budget():
    lines = [b"U%d,%d:%%x[%d,%d]" % (2 * (at, column)) for at in range(3) for column in range(60)]
    extractor = SummingExtractor(Template.from_patterns("crfpp", lines), *model_for(["U"])[1:])
    sums = extractor.extract(sentences_of([("a",) * 60])).sums
    assert len(sums) == 60
    assert sum(each.scores.nbytes for each in sums) <= 1.5 * score_cache.SUMS_BYTES
