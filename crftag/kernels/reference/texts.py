"""From a text to the bounds of its tokens, and from their labels back to parts of the text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from crftag.kernels.arrays import Array, Doubles, Flags, Ids, Offsets
from crftag.kernels.characters import (
    DIGIT,
    FLAG,
    JOINER,
    KATAKANA,
    LETTER,
    MARK,
    MID_BOTH,
    MID_LETTER,
    MID_NUMBER,
    NO_BREAK_SPACE,
    OPENS,
    SPACE,
    SYMBOL,
)
from crftag.kernels.sentence_model import TokenSpan

# The dataclass of a document, the named tuple of its spans, and the name of its layer.
Form: TypeAlias = tuple[type, type, str]


def split(characters: bytearray, way: str) -> tuple[Offsets, Offsets]:
    """Return where the tokens start and end, given the class of each character."""
    given = np.frombuffer(characters, np.uint8)
    classes = given % OPENS
    classes[classes == NO_BREAK_SPACE] = SYMBOL if way == "spaces" else SPACE
    nonspace = classes != SPACE
    after_nonspace = np.zeros(len(classes), bool)
    after_nonspace[1:] = nonspace[:-1]
    joined = nonspace & after_nonspace & (given < OPENS)
    if way != "spaces":
        joined &= _continues_token(classes, after_nonspace, way == "words")
    starts = (nonspace & ~joined).nonzero()[0]
    nonspace[:-1] &= ~joined[1:]
    return starts, nonspace.nonzero()[0] + 1


def _continues_token(classes: Array, after_nonspace: Flags, words: bool) -> Flags:
    """Return whether each character continues the one before: as its mark, or also as its word."""
    joined: Flags = ((classes == MARK) | (classes == JOINER)) & after_nonspace
    joined[1:] |= (classes[:-1] == JOINER) & (classes[1:] == SYMBOL)
    if len(flags := (classes == FLAG).nonzero()[0]):
        run_starts = np.maximum.accumulate(np.where(np.diff(flags, prepend=-2) > 1, flags, 0))
        joined[flags[(flags - run_starts) % 2 == 1]] = True
    if words:
        bases = (~joined).nonzero()[0]
        joined[bases[1:]] = _in_one_word(classes[bases])
    return joined


def _in_one_word(classes: Array) -> Flags:
    """Return whether each pair of neighbours is in one word, as in `it's` and `3.14`."""
    letter, digit = classes == LETTER, classes == DIGIT
    inner = classes[1:-1]
    part = letter | digit
    part[1:-1] |= letter[:-2] & letter[2:] & ((inner == MID_LETTER) | (inner == MID_BOTH))
    part[1:-1] |= digit[:-2] & digit[2:] & ((inner == MID_NUMBER) | (inner == MID_BOTH))
    katakana = classes == KATAKANA
    together: Flags = (part[:-1] & part[1:]) | (katakana[:-1] & katakana[1:])
    return together


def tokens(text: str, characters: bytearray, way: str) -> tuple[list[str], list[tuple[int, int]]]:
    """Return the tokens that `split` finds, and their offsets."""
    offsets = list(zip(*(each.tolist() for each in split(characters, way)), strict=True))
    return [text[start:end] for start, end in offsets], offsets


def document(
    form: Form,
    text: str,
    words: list[str],
    offsets: list[tuple[int, int]],
    labels: list[str],
    spans: list[TokenSpan],
) -> Any:
    """Return the document of a text that is one sentence."""
    document_class, span_class, layer = form
    found = []
    for kind, first, last, probability in spans:
        start, end = offsets[first][0], offsets[last - 1][1]
        found.append(span_class(kind, start, end, text[start:end], probability))
    return document_class(
        text, words, offsets, labels, found, {layer: [*labels]}, [(0, len(words))]
    )


def documents(
    form: Form,
    texts: Iterable[str],
    starts: Offsets,
    ends: Offsets,
    sentences: Offsets,
    labels: Ids,
    names: Sequence[str],
    spans: tuple[Offsets, Offsets, Ids, Doubles],
    type_names: Sequence[str],
) -> Iterator[Any]:
    """Yield the document of each text.

    starts, ends: (T) in the characters of all the texts together, with one between each two.
    sentences: (S + 1) their boundaries among the tokens.
    spans: their first tokens, ends, types and probabilities, in order.
    """
    origin = 0
    for text in texts:
        first, last = starts.searchsorted([origin, origin + len(text) + 1]).tolist()
        own = starts[first:last] - origin, ends[first:last] - origin
        offsets = list(zip(*(each.tolist() for each in own), strict=True))
        chosen = slice(*spans[0].searchsorted([first, last]))
        rows = zip(*(each[chosen].tolist() for each in spans), strict=True)
        made = document(
            form,
            text,
            [text[start:end] for start, end in offsets],
            offsets,
            [names[at] for at in labels[first:last].tolist()],
            [(type_names[kind], a - first, b - first, p) for a, b, kind, p in rows],
        )
        top, bottom = sentences.searchsorted([first, last])
        made.sentences[:] = pairwise((sentences[top : bottom + 1] - first).tolist())
        yield made
        origin += len(text) + 1
