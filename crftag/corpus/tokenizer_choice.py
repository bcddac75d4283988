"""Choosing a tokenizer for a corpus: by its spans' edges, or by the tokens that it has."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import TypeVar

import numpy as np

from crftag import kernels
from crftag.corpus.block import Block
from crftag.corpus.layout import ReadRequest
from crftag.corpus.sentences import Sentences
from crftag.corpus.splitting import block_of, split, split_again
from crftag.corpus.texts import AnnotatedText, WholeTexts
from crftag.corpus.tokenizer import Tokenizer, is_unspaced
from crftag.kernels.arrays import offsets_of
from crftag.labels import schemes

Item = TypeVar("Item")

SAMPLE_CHARACTERS = 1 << 21
# Some spans of any corpus have misplaced edges, and single characters fit them all. So a finer
# way of splitting is better only if the coarser one misses more than this share of the spans.
_MAY_MISS = 0.01
_WORDS_MAY_MISS = 0.25
_FEWEST_MISSES_FOR_CHARACTERS = 5
_COVERED = 0.9  # of the tokens are in spans, where the spans are the fields of a record
_LONGER_THAN_CHARACTERS = 0.02  # of the tokens, at most, in a corpus of characters
# Tokens that written text joins to a neighbour.
_ATTACHED = frozenset(
    [
        *".,;:!?%()[]{}$\"'“”‘’«»„¿¡…،。，、",
        "...",
        "``",
        "''",
        "'s",
        "’s",
        "n't",
        "n’t",
        "-LRB-",
        "-RRB-",
    ]
)


def with_best_tokenizer(blocks: Iterable[Block], request: ReadRequest) -> Iterator[Block]:
    """Yield the blocks, with all their texts split by the tokenizer that fits the first ones."""
    stream = iter(blocks)
    for first in stream:
        whole = first.sentences.whole
        if whole is None or whole.gold is None:
            yield first
            continue
        tokenizer, rest = fitted(
            chain([first], stream), lambda block: block.sentences, request.options.tokenize
        )
        for block in rest:
            again = split_again(block.sentences, tokenizer, request.keeps_spans_whole)
            same = again is block.sentences
            yield block if same else replace(block_of(again), prefix=block.prefix)


def fitted(
    stream: Iterable[Item], sentences_of: Callable[[Item], Sentences], way: str | None
) -> tuple[Tokenizer, Iterator[Item]]:
    """Return the best tokenizer for the texts at the head of a stream, and the whole stream."""
    rest, held = iter(stream), []
    sample: list[AnnotatedText] = []
    size = 0
    for item in rest:
        held.append(item)
        if (whole := sentences_of(item).whole) is None:
            break
        for text in whole.items:
            if size < SAMPLE_CHARACTERS:
                sample += [text] * (text.spans is not None)
                size += len(text.text) + 1
        if size >= SAMPLE_CHARACTERS:
            break
    return best_for_texts(sample, way), chain(iter(held), rest)


def best_for_texts(texts: Sequence[AnnotatedText], way: str | None = None) -> Tokenizer:
    """Return the tokenizer that fits labelled texts. A given `way` leaves only line breaks open."""
    spaces, words = (split(texts, Tokenizer(each)) for each in ("spaces", "words"))
    assert spaces.whole is not None and words.whole is not None
    gold = words.whole.gold
    if gold is None or not len(gold):
        return Tokenizer(way or "words")
    assert spaces.labels is not None
    fields = np.mean(spaces.labels.ends - spaces.labels.starts > len("O")) >= _COVERED
    sentence_starts = words.whole.starts[words.offsets[:-1]]
    crossing = sentence_starts.searchsorted(gold.ends) > sentence_starts.searchsorted(
        gold.starts, "right"
    )
    lines = not (fields or crossing.any())
    if way is not None:
        return Tokenizer(way, lines)
    possessives = split(texts, Tokenizer(possessives=True)).whole
    assert possessives is not None
    at_spaces, in_words, missed = map(_misses, (spaces.whole, words.whole, possessives))
    if missed >= _FEWEST_MISSES_FOR_CHARACTERS and missed > _WORDS_MAY_MISS * len(gold):
        return Tokenizer("characters", lines)
    if fields and at_spaces - in_words <= _MAY_MISS * len(gold):
        return Tokenizer("spaces", lines)
    return Tokenizer("words", lines, in_words - missed > max(_MAY_MISS * len(gold), 1))


def _misses(whole: WholeTexts) -> int:
    """Return how many gold spans have an edge inside a token."""
    assert whole.gold is not None
    fits = np.isin(whole.gold.starts, whole.starts) & np.isin(whole.gold.ends, whole.ends)
    return int((~fits).sum())


@dataclass
class TokenFit:
    """How many tokens of a corpus each tokenizer would fail to give back.

    The corpus's text is not known. It is taken to have spaces between tokens, except where
    punctuation, a clitic or a script without spaces would have none.
    """

    counts: Counter[str] = field(default_factory=Counter)
    labels: set[str] = field(default_factory=set)

    def add(self, sentences: Sentences) -> None:
        if sentences.words is None or not len(sentences):
            return
        ids, distinct = kernels.text.intern(sentences.words)
        times, spaced = np.bincount(ids), kernels.text.interleave([distinct, b" "], len(distinct))
        words = (text := spaced.decode("utf-8", "surrogatepass")).split(" ")[:-1]
        if len(words) != len(distinct):
            words = distinct.to_texts()
        lengths = np.fromiter(map(len, words), np.int64, len(words))
        pieces = Tokenizer("words").tokens(spaced)
        broken = np.diff(pieces.starts.searchsorted(offsets_of(lengths + 1))) != 1
        # A token that touches its neighbour costs that one too.
        touching = 2 * np.fromiter(map(_ATTACHED.__contains__, words), bool, len(words))
        if not text.isascii() and any(map(is_unspaced, set(text))):
            touching += [is_unspaced(word[-1:]) for word in words]
        if sentences.layout is not None and sentences.layout.characters:
            lengths[:] = 1
        misses = {"words": broken, "spaces": touching, "characters": lengths > 1}
        self.counts.update({way: int(times @ missed) for way, missed in misses.items()})
        self.counts["tokens"] += len(ids)
        if sentences.labels is not None:
            self.labels.update(kernels.text.intern(sentences.labels)[1].to_texts())

    def merge(self, other: TokenFit) -> None:
        self.counts.update(other.counts)
        self.labels |= other.labels

    def best(self) -> Tokenizer:
        counts = self.counts
        if counts["tokens"] and counts["characters"] <= _LONGER_THAN_CHARACTERS * counts["tokens"]:
            return Tokenizer("characters")
        if counts["spaces"] < counts["words"]:
            return Tokenizer("spaces", lines=False)
        types = [schemes.parse(label, "iobes") for label in self.labels]
        are_fields = bool(types) and all(parsed and parsed[1] for parsed in types)
        return Tokenizer("words", lines=not are_fields)
