"""Choosing a tokenizer for a corpus: by its spans' edges, or by the tokens that it has."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import TypeVar

import numpy as np

from crftag.corpus.block import Block
from crftag.corpus.layout import ReadRequest
from crftag.corpus.sentences import Sentences
from crftag.corpus.splitting import block_of, split, split_again
from crftag.corpus.texts import AnnotatedText, WholeTexts
from crftag.corpus.tokenizer import Tokenizer

Item = TypeVar("Item")

SAMPLE_CHARACTERS = 1 << 21
# Some spans of any corpus are slips of the mouse, and single characters fit them all. So a finer
# way of splitting is better only if the coarser one misses more than this share of the spans.
_SPACES_MAY_MISS = 0.01
_WORDS_MAY_MISS = 0.25
_FEWEST_MISSES_FOR_CHARACTERS = 5
_COVERED = 0.9  # of the tokens are in spans, where the spans are the fields of a record


def with_best_tokenizer(blocks: Iterable[Block], request: ReadRequest) -> Iterator[Block]:
    """Yield the blocks, with all their texts split by the tokenizer that fits the first ones."""
    joining = not (request.tagging or request.options.scoring)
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
            again = split_again(block.sentences, tokenizer, joining)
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
                sample.append(text)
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
    if way is None:
        missed = _misses(words.whole)
        if missed >= _FEWEST_MISSES_FOR_CHARACTERS and missed > _WORDS_MAY_MISS * len(gold):
            way = "characters"
        elif fields and _misses(spaces.whole) - missed <= _SPACES_MAY_MISS * len(gold):
            way = "spaces"
    return Tokenizer(way or "words", lines=not (fields or crossing.any()))


def _misses(whole: WholeTexts) -> int:
    """Return how many gold spans have an edge inside a token."""
    assert whole.gold is not None
    fits = np.isin(whole.gold.starts, whole.starts) & np.isin(whole.gold.ends, whole.ends)
    return int((~fits).sum())
