"""From texts with spans to labelled tokens, and back."""

import re
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crftag.corpus import tokenizer as tokenizing
from crftag.corpus.from_python import from_tokens
from crftag.corpus.splitting import split
from crftag.corpus.text_spans import spans_by_text, token_spans
from crftag.corpus.texts import AnnotatedSpan, AnnotatedText
from crftag.corpus.tokenizer import Tokenizer
from crftag.corpus.tokenizer_choice import TokenFit, best_for_texts
from crftag.errors import CorpusError
from tests.corpus.random_texts import labelled_texts, texts, tokenizers, trimmed


def items(*pairs):
    return [
        AnnotatedText(text, [AnnotatedSpan(*span) for span in spans], "a.jsonl", line)
        for line, (text, spans) in enumerate(pairs, 1)
    ]


def marked(source):
    """Return the text and spans of `[Osk|PER] left`."""
    text, spans = "", []
    for plain, inside, kind in re.findall(r"([^\[]+)|\[(.*?)\|(.*?)\]", source, re.DOTALL):
        if kind:
            spans.append((len(text), len(text) + len(inside), kind))
        text += plain + inside
    return text, spans


def token_offsets(sentences):
    whole = sentences.whole
    offsets = list(zip(whole.starts.tolist(), whole.ends.tolist(), strict=True))
    bounds = pairwise(sentences.offsets[whole.sentences].tolist())
    return [
        [(start - origin, end - origin) for start, end in offsets[first:last]]
        for (first, last), origin in zip(bounds, whole.origins.tolist(), strict=False)
    ]


def given_back(sentences):
    found = spans_by_text(sentences, token_spans(sentences.labels, sentences))
    return [[(span.start, span.end, span.type) for span in spans] for spans in found]


@given(st.lists(texts, min_size=1, max_size=5), tokenizers)
def test_tokens_are_at_their_offsets_and_only_spaces_are_lost(strings, tokenizer):
    sentences = split([AnnotatedText(text) for text in strings], tokenizer)
    words = []
    for text, offsets in zip(strings, token_offsets(sentences), strict=True):
        assert [offsets] == token_offsets(split([AnnotatedText(text)], tokenizer))
        words += [text[start:end] for start, end in offsets]
        edges = [0, *(edge for pair in offsets for edge in pair), len(text)]
        assert edges == sorted(edges)
        gaps = "".join(text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
        assert not gaps.strip(" \t\r\n\u00a0\u200b")
    assert words == sentences.words.to_texts()
    own, (starts, ends) = sentences.texts.to_texts(), sentences.char_offsets()
    for text, (first, last) in zip(own, pairwise(sentences.offsets), strict=True):
        assert [text[starts[at] : ends[at]] for at in range(first, last)] == words[first:last]


@given(st.lists(texts, min_size=1, max_size=4), tokenizers, st.randoms(use_true_random=False))
def test_spans_on_token_edges_survive_the_round_trip(strings, tokenizer, random):
    pairs = []
    for text in strings:
        (offsets,), spans, at = token_offsets(split([AnnotatedText(text)], tokenizer)), [], 0
        while (at := at + random.randint(0, 2)) < len(offsets):
            last = min(at + random.randint(0, 2), len(offsets) - 1)
            spans.append((offsets[at][0], offsets[last][1], random.choice(["A", "B c"])))
            at = last + 1
        pairs.append((text, [span for span in spans if trimmed(text, [span]) == {span}]))
    sentences = split(items(*pairs), tokenizer, joining=True)
    assert given_back(sentences) == [spans for _, spans in pairs]
    assert not sentences.whole.repairs


@given(labelled_texts(), tokenizers)
def test_no_span_changes_without_a_report(pairs, tokenizer):
    sentences = split(items(*pairs), tokenizer, joining=True)
    for line, ((_, spans), kept) in enumerate(zip(pairs, given_back(sentences), strict=True), 1):
        messages = [repair.message for repair in sentences.whole.repairs if repair.line == line]
        for start, end, _ in set(spans) - set(kept):
            assert any(f" at {start}-{end} " in message for message in messages)


@given(labelled_texts(), tokenizers)
def test_outside_training_the_spans_do_not_affect_the_split(pairs, tokenizer):
    plain = split([AnnotatedText(text) for text, _ in pairs], tokenizer)
    labelled = split(items(*pairs), tokenizer)
    assert labelled.offsets.tolist() == plain.offsets.tolist()
    assert token_offsets(labelled) == token_offsets(plain)


@pytest.mark.parametrize(
    ("spans", "kept", "kinds"),
    [
        ([(0, 7, "A")], [(0, 6, "A")], ["span-trimmed"]),
        ([(6, 7, "A")], [], ["span-trimmed"]),
        ([(0, 6, "A"), (0, 14, "B")], [(0, 14, "B")], ["span-overlap"]),
        ([(7, 19, "A"), (0, 14, "B")], [(0, 14, "B")], ["span-overlap"]),
        ([(3, 9, "A")], [(0, 14, "A")], ["span-inside-token"]),
        ([(0, 3, "A"), (3, 6, "B")], [(0, 6, "A")], ["span-inside-token"] * 2),
        ([(0, 3, "A"), (3, 14, "B")], [(0, 6, "A"), (7, 14, "B")], ["span-inside-token"] * 2),
    ],
)
def test_repairs(spans, kept, kinds):
    sentences = split(items(("Dorvik College shut.", spans)), Tokenizer())
    assert given_back(sentences) == [kept]
    assert [repair.kind for repair in sentences.whole.repairs] == kinds


@pytest.mark.parametrize(
    ("span", "message"),
    [
        ((0, 30, "A"), "a.jsonl:1: the span from 0 to 30 is outside its text of 9 characters"),
        ((-1, 3, "A"), "is outside"),
        ((3, 0, "A"), "ends before it starts"),
        ((0, 3, " "), "has no type"),
        ((0, 3, "A", "Ina", 7), 'a.jsonl:7: .* should be "Ina", but the text there is "Osk"'),
    ],
)
def test_impossible_spans_are_errors(span, message):
    with pytest.raises(CorpusError, match=message):
        split(items(("Osk left.", [span])), Tokenizer())


def test_a_long_text_is_cut_after_a_full_stop_but_in_training_never_inside_a_span(monkeypatch):
    monkeypatch.setattr(tokenizing, "LONGEST_SENTENCE", 8)
    corpus = items(marked("a b c d [e . f|X] g h i j k l m n o p"))
    assert split(corpus, Tokenizer()).offsets.tolist() == [0, 6, 14, 17]
    assert split(corpus, Tokenizer(), joining=True).offsets.tolist() == [0, 14, 17]


@pytest.mark.parametrize(
    ("sources", "expected"),
    [
        (["[Osk|PER] left [Port Elvan|LOC] today"], Tokenizer("words")),
        (["[12|No] [Ferry Rd,|Street] [Dorvik|Town]"], Tokenizer("spaces", lines=False)),
        (["[12|No] [Ferry Rd|Street], [Dorvik|Town]"], Tokenizer("words", lines=False)),
        (["They left [Port\nElvan|LOC] today."], Tokenizer("words", lines=False)),
        (["They left [Dor|LOC]vik today."], Tokenizer("words")),
        (["I saw [Osk|PER]'s boat."] * 2, Tokenizer("words", possessives=True)),
        (["[AB|Maker][1234|Model][XL|Size]"] * 2, Tokenizer("characters", lines=False)),
        (["Nobody came."], Tokenizer("words")),
    ],
)
def test_the_tokenizer_for_texts(sources, expected):
    assert best_for_texts(items(*map(marked, sources))) == expected


@pytest.mark.parametrize(
    ("tokens", "labels", "expected"),
    [
        ("Ana lives in well-known Lima .", "B-PER O O O B-LOC O", Tokenizer("words")),
        ("Ana sings", "PROPN VERB", Tokenizer("words")),
        ("12 Ferry Rd, Dorvik", "No Street Street Town", Tokenizer("spaces", lines=False)),
        ("12 Rd , Dorvik", "B-No B-St I-St B-Town", Tokenizer("words", lines=False)),
        ("他 住在 北京", "PRON VERB PROPN", Tokenizer("words")),
        ("他 住 在 北 京", "S B E B E", Tokenizer("characters")),
    ],
)
def test_the_tokenizer_for_tokens(tokens, labels, expected):
    fit = TokenFit()
    fit.add(next(from_tokens([(tokens.split(), labels.split())], labelled=True)))
    assert fit.best() == expected
