"""One sentence gets from the short path what it gets in a batch."""

import random
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crftag
from crftag.corpus.from_python import from_tokens
from crftag.corpus.tokenizer import Tokenizer
from crftag.errors import CorpusError, LimitError
from crftag.features import extraction
from crftag.features.extraction import Extractor
from crftag.features.index import IndexBuilder
from crftag.features.operations.registry import OPERATIONS
from crftag.features.template.loading import parse_template
from crftag.features.template.template import Template
from crftag.kernels.weights import Shape, Weights
from crftag.labels.label_set import LabelSet
from crftag.model.parameters import Parameters
from crftag.tagging import score_cache
from crftag.tagging.short_path import ShortPath

FIELDS = r"""
columns: [pos, word]
fields:
  lower:   {from: word,    op: lower}
  bare:    {from: word,    op: strip_punctuation}
  folded:  {from: bare,    op: casefold}
  zeroed:  {from: folded,  op: fold_digits}
  plain:   {from: lower,   op: fold_accents}
  swapped: {from: word,    op: replace, pattern: a, by: '&'}
  after:   {from: word,    op: punctuation, side: after}
  prefix:  {from: zeroed,  op: prefix, n: 1..3}
  suffix:  {from: swapped, op: suffix, n: [1, 3]}
  grams:   {from: lower,   op: ngrams, n: 2, edges: true}
  shape:   {from: suffix,  op: shape}
  short:   {from: word,    op: short_shape}
  case:    {from: word,    op: case}
  length:  {from: bare,    op: length, max: 4}
  class:   {from: word,    op: class}
  script:  {from: word,    op: script}
  digit:   {from: word,    op: match, pattern: '\d'}
  end:     {from: word,    op: capture, pattern: '\W$'}
  parts:   {from: word,    op: split, separator: '&'}
  left:    {from: lower,   op: bag, window: -2..-1}
  place:   {op: position}
  third:   {op: quantile, parts: 3}
  numbers: {from: digit,   op: count, side: after, max: 2}
  words:   {from: word,    op: count, side: before}
  near:    {from: swapped, op: nearest, side: before, where: digit}
  next:    {from: end,     op: nearest, side: after}
  nearer:  {from: near,    op: nearest, side: after}
  ending:  {from: near,    op: suffix, n: 1}
"""
LINES = [
    "bias", "word[-9, 0, 6]", "lower[-2..2]", "plain[0]", "after[-1..0]", "prefix[0]",
    "suffix[-1..1]", "grams[0] & grams[1]", "shape[0]", "short[-1] & short[0]", "case[last]",
    "length[0]", "class[-1..1]", "script[0]", "digit[1]", "end[0] & pos[0]", "parts[first]",
    "left[0]", "place[0]", "third[-1..0]", "numbers[0]", "words[0] & lower[0]", "near[0]",
    "next[0..1]", "nearer[0]", "ending[0]", "pos[-5..-3]", "pos[-1..1]", "pos[-1] & pos[0..2]",
]  # fmt: skip
PATTERNS = [b"U%d:%%x[%d,0]" % (n, n - 3) for n in range(7)] + [
    b"U:%x[0,1]", b"U:%x[0,1]", b"U:%x[-2,1]/%x[-1,1]", b"U:%x[0,1]/%x[2,0]", b"U",
]  # fmt: skip
WORDS = ["a", "A", "Lima,", "é", "e\u0301", "a&b", "\\", "(12a)", "7", "東京", "ǅß", "", "a\nb"]
SPANS = "O", "B-A", "I-A", "B-B", "I-B"
LABELS = [
    LabelSet.of(tuple("NVDAPRCXYZ"), "none"),
    LabelSet.of(SPANS, "iob2"),
    LabelSet.of(SPANS, "iob1"),
    LabelSet.of(("B-A", "E-A", "I-A", "S-B"), "iobes"),
]


def yaml(lines):
    return parse_template(FIELDS + "state:\n" + "".join(f"  - {line}\n" for line in lines))


def patterns(dialect, *more):
    chosen = st.lists(st.sampled_from([*PATTERNS, *more]), min_size=3)
    return chosen.map(lambda lines: Template.from_patterns(dialect, [b"U:%x[0,1]", *lines]))


templates = st.one_of(
    st.just(LINES).map(yaml),
    st.lists(st.sampled_from(LINES), min_size=1, unique=True).map(yaml),
    patterns("crfpp"),
    patterns("wapiti", b'u:%m[0,1,"^.."]', b'u:%T[1,1,"\\d"]'),
)
tokens = st.tuples(st.sampled_from("NVD"), st.sampled_from(WORDS))
streams = st.lists(st.lists(tokens, min_size=1, max_size=9), min_size=1, max_size=5)


def random_model(template, labels, sentences, hash_bits=None):
    """Return a model with random weights for the features of these sentences."""
    builder, extractor = IndexBuilder(hash_bits), Extractor(template)
    for block in from_tokens(sentences, template.columns):
        builder.add(extractor.extract(block).state)
    count = len(labels.learnt)
    shape = Shape(count, 0, 0, len(builder), np.zeros(1, np.int32), np.zeros(0, np.uint16))
    weights, rng = Weights(shape, shape.zeros()), np.random.default_rng(len(builder))
    for part in (*weights.parts[:3], weights.parts.full):
        part[..., :count] = rng.normal(size=part[..., :count].shape) / 2
    return Parameters(template, labels, builder.build(), IndexBuilder().build(), weights)


def results(model, sentence):
    return (
        model.tag(sentence),
        model.spans(sentence),
        model.marginals(sentence),
        model.nbest(sentence, 3),
    )


def in_a_batch(work, *arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ShortPath, "_run", lambda *_: None)
        return work(*arguments)


def test_the_templates_below_have_every_operation_that_it_serves():
    left = {"number", "seen", "lexicon", "map", "vectors", "encoder"}  # map has a test below.
    assert {field.op for field in yaml(LINES).fields.values()} == set(OPERATIONS) - left


@settings(max_examples=25)
@given(
    templates,
    streams,
    st.sampled_from(LABELS),
    st.sampled_from([None, 6]),
    st.sampled_from([0, 2]),
    st.sampled_from([0, 0.75]),
    st.sampled_from(["", "sums", "words"]),
)
def test_results_are_those_of_a_batch(kernel_set, template, stream, labels, bits, beam, bias, full):
    stream = stream if kernel_set == "native" else stream[:1]  # NumPy is slow, and caches nothing.
    parameters = random_model(template, labels, stream[::2], bits).with_beam(beam)
    model = crftag.Model(parameters.with_recall_bias(bias * bool(labels.outside)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(score_cache, "SUMS_BYTES", 600 if full == "sums" else 1 << 20)
        patch.setattr(extraction, "CACHE_VALUES", 3 if full == "words" else 1000)
        for sentence in stream:
            assert model.tagger.short.labels(sentence) is not None
            assert results(model, sentence) == in_a_batch(results, model, sentence)
    if kernel_set == "native":
        assert [model.marginals(each) for each in stream] == list(model.marginals_many(stream))


@pytest.fixture(scope="module")
def shipped(data):
    """A model of each shipped template that has one layer, and sentences for it."""
    blocks = (data / "train.conll").read_text("utf-8").strip().split("\n\n")
    rows = [[line.split() for line in block.splitlines()] for block in blocks[:60]]
    models = {}
    for name in "default", "ner", "pos", "chunk", "fields", "segment":
        token = (lambda row: (row[0], row[0][-1])) if name == "chunk" else (lambda row: row[0])
        corpus = [([*map(token, each)], [row[-1] for row in each]) for each in rows]
        model = crftag.train(corpus[:40], name, max_iter=3, threads=1)
        models[name] = model, [sentence for sentence, _ in corpus[35:]]
    return models


@pytest.fixture(scope="module")
def parser(shipped):
    return shipped["fields"][0]


def test_it_serves_the_shipped_templates(shipped):
    for model, sentences in shipped.values():
        for sentence in sentences:
            assert model.tagger.short.spans(sentence) is not None
            assert results(model, sentence) == in_a_batch(results, model, sentence)


@pytest.mark.parametrize("way", ["words", "spaces", "characters"])
@given(st.text("Ana's 1.5,&\n\u0301\u00a0\u200b東\ud800", max_size=25), st.booleans())
def test_a_text_is_parsed_as_among_many(parser, way, text, lines):
    parameters = parser.tagger.model
    model = crftag.Model(replace(parameters, chosen_tokenizer=Tokenizer(way, lines, True)))
    assert model.parse(text) == list(model.parse_many(["Osk left.", text]))[1]


ODD_TEXTS = [
    "Ana Ruiz lives at 12 Old Ferry Rd., Lima.",
    "東京に行く e\u0301 ǅß İ ﬁ ١٢٣ 👩\u200d💻 a&b \\ \0 (.) \u2028 x",
    "\r\n x " + "long" * 100,
    "?",
]


def assert_paths_agree(model):
    for text in ODD_TEXTS:
        width = len(model.columns)
        sentence = [word if width == 1 else (word,) * width for word in text.split(" ")]
        assert results(model, sentence) == in_a_batch(results, model, sentence)
        if width == 1:
            assert model.parse(text) == next(model.parse_many([text]))


@pytest.mark.parametrize("mapped", [False, True])
def test_every_layer_of_the_saved_models_of_each_version(mapped):
    tests, served = Path(__file__).parent.parent, set()
    for path in [*tests.glob("model/models/*.crf"), *tests.glob("release/fixtures/**/*.crf")]:
        model = crftag.load(path, mmap=mapped)
        if model.columns:
            for name in model.layers:
                assert_paths_agree(model.layer(name))
            if model.tagger.short.labels([("a",) * len(model.columns)]):
                served.add(path.stem)
    assert {"compact-format-2", "packed-format-2", "layers-format-2", "parts-format-2"} <= served
    assert any("format-2" not in name for name in served)


def test_a_segmenter_and_a_compact_model(data):
    for model in (
        crftag.train(data / "zh.seg.txt", "segment", max_iter=3, threads=1),
        crftag.train(data / "addresses.xml", "fields", max_iter=3, threads=1, compact=True),
    ):
        assert model.tagger.short.spans(["a"]) is not None
        assert_paths_agree(model)


@pytest.mark.parametrize(
    "lines",
    [
        "state: [bias]",
        "fields: {c: {from: word, op: map, file: FILE}}\nstate: ['c[-1..1]', 'c[0] & c[1]']",
        "fields: {c: {from: word, op: map, file: FILE}, n: {from: c, op: nearest, side: after}}"
        "\nstate: ['n[0]']",
        "state: ['word[0]']\ntransition: [bias, 'word[0]']",
    ],
)
def test_unusual_templates(lines, tmp_path):
    (table := tmp_path / "classes.txt").write_text("Ana\tname\nAna\ta&b\nLima\tcity\n", "utf-8")
    corpus = [(["Ana", "in", "Lima"], ["B-A", "O", "B-B"]), (["to", "Ana"], ["O", "B-A"])]
    template = lines.replace("FILE", table.as_posix()) + "\n"
    assert_paths_agree(crftag.train(corpus, template, max_iter=3, threads=1))


def test_scores_that_need_log_space_leave_nothing_behind(kernel_set):
    sentences = [[("N", word) for word in WORDS[at:]] for at in (0, 9, 4, 12)]
    parameters = random_model(yaml(["word[0]"]), LABELS[1], sentences)
    parameters.weights.values[:] *= 200
    model = crftag.Model(parameters)
    for sentence in sentences:
        assert results(model, sentence) == in_a_batch(results, model, sentence)


def test_a_subclass_of_str_is_parsed(parser):
    text = "Ana lives in Lima."
    assert parser.parse(np.str_(text)) == parser.parse(text)
    assert [*parser.parse_many(np.array([text]))] == [parser.parse(text)]


def test_labels_with_parts_and_a_beam(kernel_set):
    rng = random.Random(0)
    words = [a + b for a in "abcdef" for b in "uvwxyz"]
    sentences = [rng.choices(words, k=6) for _ in range(30)]
    corpus = [(each, [f"P={a}|Q={b}" for a, b in each]) for each in sentences]
    model = crftag.train(corpus, parts=lambda label: label.split("|"), beam=4, max_iter=1)
    assert model.tagger.parameters.weights.shared and model.tagger.short.labels(sentences[0])
    for sentence in sentences[:3]:
        assert results(model, sentence) == in_a_batch(results, model, sentence)


def test_what_it_declines_is_tagged_all_the_same(shipped, kernel_set):
    model, _ = shipped["ner"]
    for sentence in ["Ana"] * 1001, ["x" * 1001, "Ana"], [{"word": "Ana"}], np.array(["Ana", "in"]):
        assert model.tagger.short.labels(sentence) is None
        assert model.tag(sentence) == next(model.tag_many([sentence]))
    assert model.tag(["\ud800", "Ana"]) == next(model.tag_many([["\ud800", "Ana"]]))


def test_a_length_with_no_well_formed_path_gets_the_fallback_states(kernel_set):
    sentence = [("N", "a")] * 3
    labels = LabelSet.of(("B-A", "E-A"), "iobes")
    model = crftag.Model(random_model(yaml(["word[0]"]), labels, [sentence]))
    assert model.tagger.short.labels(sentence[:2]) == ["B-A", "E-A"]
    assert model.tagger.short.labels(sentence) is None
    assert results(model, sentence) == in_a_batch(results, model, sentence)


def test_errors_are_those_of_a_batch_and_spoil_no_cache(kernel_set):
    template = parse_template(
        "fields: {g: {from: word, op: ngrams, n: 1}}\nstate: ['g[0] & g[0] & g[0]', 'word[-1..1]']"
    )
    model = crftag.Model(random_model(template, LABELS[1], [["ab", "c"]]))
    with pytest.raises(LimitError, match="a token has more than"):
        model.tag(["ab", "c", "x" * 50])
    with pytest.raises(CorpusError, match="token 2: expected a token"):
        model.tag(["ab", None])
    assert results(model, ["ab", "c"]) == in_a_batch(results, model, ["ab", "c"])


def test_more_words_than_the_caches_hold():
    rng = random.Random(1)
    template = parse_template(
        "fields: {g: {from: word, op: ngrams, n: 1..2}}\nstate: ['g[0]', 'word[-1..1]']"
    )
    sentences = [[f"{rng.getrandbits(80):x}" for _ in range(400)] for _ in range(200)]
    model = crftag.Model(random_model(template, LABELS[1], sentences[:2]))
    assert [*map(model.tagger.short.labels, sentences)] == list(model.tag_many(sentences))


def test_many_threads_share_a_model(shipped, monkeypatch):
    monkeypatch.setattr(extraction, "CACHE_VALUES", 200)
    known, sentences = shipped["fields"]
    model, rng = crftag.Model(known.tagger.model), random.Random(2)
    texts = [f"{rng.getrandbits(20)} {' '.join(rng.choice(sentences))}" for _ in range(800)]
    expected, interval = list(model.parse_many(texts)), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(12) as pool:
            assert list(pool.map(model.parse, texts)) == expected
    finally:
        sys.setswitchinterval(interval)
