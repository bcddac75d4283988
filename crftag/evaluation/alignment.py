"""Reading two streams of the same sentences side by side, and saying where they differ."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import takewhile
from operator import eq

import numpy as np

from crftag import kernels
from crftag.display import quoted
from crftag.errors import CorpusError
from crftag.evaluation.labelled import Labelled
from crftag.kernels.arrays import Strings
from crftag.normalization import nfc

_REMEDY = "Both files need the same tokens and sentence breaks."
_TEXTS_REMEDY = "Both files need the same texts in the same order."


def side_by_side(
    first: Iterable[Labelled], second: Iterable[Labelled]
) -> Iterator[tuple[Labelled, Labelled]]:
    """Yield batches of the same sentences. Raise at the first token or break that differs."""
    streams = [(batch for batch in stream if batch.sentences) for stream in (first, second)]
    waiting: list[Labelled | None] = [None, None]
    ends = ["which is empty"] * 2
    while True:
        one, other = waiting[0] or next(streams[0], None), waiting[1] or next(streams[1], None)
        if one is None or other is None:
            if longer := one or other:
                problem = f"{_word(longer, 0)} comes after the end of the other file"
                raise _differ(longer, 0, f"{problem}, {ends[other is None]}")
            return
        size = min(len(one), len(other))
        pair = one.between(0, size), other.between(0, size)
        if one.sentences.whole is None and other.sentences.whole is None:
            _check(*pair)
        else:
            _check_texts(*pair)
        yield pair
        ends = [_place(part, part.sentences.tokens - 1) for part in pair]
        waiting = [
            part.between(size, len(part)) if len(part) > size else None for part in (one, other)
        ]


def _check(one: Labelled, other: Labelled) -> None:
    ours, theirs = one.sentences, other.sentences
    breaks = np.flatnonzero(ours.offsets != theirs.offsets)
    shared = ours.tokens
    if len(breaks):
        shared = int(min(ours.offsets[breaks[0]], theirs.offsets[breaks[0]]))
    if ours.words is not None and theirs.words is not None:
        token = _first_difference(ours.words.take(slice(shared)), theirs.words.take(slice(shared)))
        if token is not None:
            found = f"{_place(other, token)} has {_word(other, token)}"
            raise _differ(one, token, f"the token is {_word(one, token)}, but {found}")
    if len(breaks):
        longer, shorter = (other, one) if ours.offsets[breaks[0]] == shared else (one, other)
        ending = f"ends after {_word(shorter, shared - 1)} at {_place(shorter, shared - 1)}"
        raise _differ(
            longer, shared, f"the sentence continues with {_word(longer, shared)}, but it {ending}"
        )


def _check_texts(one: Labelled, other: Labelled) -> None:
    ours, theirs = one.sentences.whole, other.sentences.whole
    if ours is None or theirs is None:
        raise CorpusError(
            "one tagger's output is tokens, and the other's is texts with offsets",
            "Give the gold as texts, as `crftag convert --to prodigy` writes them.",
            one.sentences.source,
        )
    for item, twin in zip(ours.items, theirs.items, strict=True):
        if item.text != twin.text:
            same = takewhile(bool, map(eq, item.text, twin.text))
            at = max(sum(same) - 10, 0)
            raise CorpusError(
                f"the text has {quoted(item.text[at:])},"
                f" but {twin.source}:{twin.line} has {quoted(twin.text[at:])}",
                _TEXTS_REMEDY,
                item.source,
                item.line,
            )


def _first_difference(ours: Strings, theirs: Strings) -> int | None:
    shift = len(ours.data)
    both = Strings(
        ours.data + theirs.data,
        np.concatenate([ours.starts, theirs.starts + shift]),
        np.concatenate([ours.ends, theirs.ends + shift]),
    )
    unequal = np.flatnonzero(np.not_equal(*kernels.text.intern(both)[0].reshape(2, -1)))
    # Some taggers normalise what they read. It is still the same word.
    pairs = zip(
        unequal, ours.take(unequal).to_texts(), theirs.take(unequal).to_texts(), strict=True
    )
    for token, word, other in pairs:
        if nfc(word) != nfc(other):
            return int(token)
    return None


def _word(part: Labelled, token: int) -> str:
    if part.sentences.words is None:
        return f"the label {quoted(part.gold.names[part.gold.ids[token]])}"
    return quoted(part.sentences.words.take(slice(token, token + 1)).to_texts()[0])


def _place(part: Labelled, token: int) -> str:
    return f"{part.sentences.source}:{part.sentences.line(token)}"


def _differ(part: Labelled, token: int, problem: str) -> CorpusError:
    remedy = _REMEDY if part.sentences.whole is None else _TEXTS_REMEDY
    return CorpusError(problem, remedy, part.sentences.source, part.sentences.line(token))
