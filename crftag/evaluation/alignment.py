"""Reading two streams of the same sentences side by side, and saying where they part."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Iterator

import numpy as np

from crftag import kernels
from crftag.display import quoted
from crftag.errors import CorpusError
from crftag.evaluation.labelled import Labelled
from crftag.kernels.arrays import Strings

_REMEDY = "Both files need the same tokens and sentence breaks."


def side_by_side(
    first: Iterable[Labelled], second: Iterable[Labelled]
) -> Iterator[tuple[Labelled, Labelled]]:
    """Yield batches of the same sentences. Raise at the first token or break that differs."""
    streams = filter(len, first), filter(len, second)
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
        pair = one.cut(0, size), other.cut(0, size)
        _check(*pair)
        yield pair
        ends = [_place(part, part.tokens - 1) for part in pair]
        waiting = [one.cut(size, len(one)), other.cut(size, len(other))]


def _check(one: Labelled, other: Labelled) -> None:
    parting = np.flatnonzero(one.offsets != other.offsets)
    shared = one.tokens
    if len(parting):
        shared = int(min(one.offsets[parting[0]], other.offsets[parting[0]]))
    if one.words is not None and other.words is not None:
        token = _first_difference(one.words.take(slice(shared)), other.words.take(slice(shared)))
        if token is not None:
            theirs = f"{_place(other, token)} has {_word(other, token)}"
            raise _differ(one, token, f"the token is {_word(one, token)}, but {theirs}")
    if len(parting):
        longer, shorter = (other, one) if one.offsets[parting[0]] == shared else (one, other)
        ending = f"ends after {_word(shorter, shared - 1)} at {_place(shorter, shared - 1)}"
        raise _differ(
            longer, shared, f"the sentence goes on with {_word(longer, shared)}, but it {ending}"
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
        if unicodedata.normalize("NFC", word) != unicodedata.normalize("NFC", other):
            return int(token)
    return None


def _word(part: Labelled, token: int) -> str:
    if part.words is None:
        return f"the label {quoted(part.gold.names[part.gold.ids[token]])}"
    return quoted(part.words.take(slice(token, token + 1)).to_texts()[0])


def _place(part: Labelled, token: int) -> str:
    return f"{part.source}:{part.line(token)}"


def _differ(part: Labelled, token: int, problem: str) -> CorpusError:
    return CorpusError(problem, _REMEDY, part.source, part.line(token))
