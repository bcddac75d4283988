"""Operations whose value depends on more than the token: its position, and the text around it."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from crftag import kernels
from crftag.corpus.sentences import Sentences
from crftag.features.keys import KeyTable
from crftag.features.operations.values import Values
from crftag.features.spec import Field
from crftag.kernels.arrays import Array, Flags, Hashes, Offsets, offsets_of


class FieldValues(NamedTuple):
    """For each token, whether a field has a value there, and if so the hash of the first.

    texts: returns that value for some tokens.
    """

    present: Flags
    hashes: Hashes
    texts: Callable[[Offsets], list[str]]


FieldReader: TypeAlias = Callable[[str], FieldValues]


class TokenValues(NamedTuple):
    """A key for each token, equal where values are equal, and the values of any tokens."""

    keys: Hashes
    values: Callable[[Offsets], Values]


ContextFunction: TypeAlias = Callable[[Sentences, FieldReader], TokenValues]

_POSITIONS = (("middle",), ("first",), ("last",), ("first", "last"))


def position(_: Field) -> ContextFunction:
    def token_values(sentences: Sentences, _: FieldReader) -> TokenValues:
        keys = np.zeros(sentences.tokens, np.uint64)
        keys[sentences.offsets[:-1]] = 1
        keys[sentences.offsets[1:] - 1] += 2
        return TokenValues(keys, lambda at: Values.from_groups([_POSITIONS[k] for k in keys[at]]))

    return token_values


def quantile(field: Field) -> ContextFunction:
    """Give each token the part of its sentence that it is in, of `parts` equal ones, from 1."""

    def token_values(sentences: Sentences, _: FieldReader) -> TokenValues:
        first, end = _sentence_bounds(sentences)
        middles = 2 * (np.arange(sentences.tokens) - first) + 1
        return _integers(1 + middles * field.options["parts"] // (2 * (end - first)), str)

    return token_values


def count(field: Field) -> ContextFunction:
    """Count the earlier or later tokens of the sentence at which a field has a value."""
    most = field.options["max"]

    def token_values(sentences: Sentences, read: FieldReader) -> TokenValues:
        first, end = _sentence_bounds(sentences)
        totals = offsets_of(read(str(field.source)).present)
        before = field.options["side"] == "before"
        counts = totals[:-1] - totals[first] if before else totals[end] - totals[1:]
        return _integers(np.minimum(counts, most), lambda n: str(n) if n < most else f"{most}+")

    return token_values


def nearest(field: Field) -> ContextFunction:
    """Give a field's value at the nearest earlier or later token of the sentence that has one."""

    def token_values(sentences: Sentences, read: FieldReader) -> TokenValues:
        present, hashes, texts = read(str(field.source))
        for condition in field.options.get("where", ()):
            present = present & read(condition).present
        candidates = np.concatenate([[-1], np.flatnonzero(present), [sentences.tokens]])
        totals = offsets_of(present)
        before = field.options["side"] == "before"
        chosen = candidates[totals[:-1] if before else totals[1:] + 1]
        first, end = _sentence_bounds(sentences)
        found = (first <= chosen) & (chosen < end)

        def values(tokens: Offsets) -> Values:
            items = iter(texts(chosen[tokens[found[tokens]]]))
            return Values([next(items) if has else "" for has in found[tokens].tolist()])

        # Where there is none the value is the empty text, whose hash is 0.
        return TokenValues(hashes.take(chosen, mode="clip") * found, values)

    return token_values


def _sentence_bounds(sentences: Sentences) -> tuple[Offsets, Offsets]:
    """Return for each token where its sentence starts and ends."""
    offsets, lengths = sentences.offsets, np.diff(sentences.offsets)
    return offsets[:-1].repeat(lengths), offsets[1:].repeat(lengths)


def _integers(numbers: Array, name: Callable[[int], str]) -> TokenValues:
    return TokenValues(
        numbers.astype(np.uint64), lambda at: Values([*map(name, numbers[at].tolist())])
    )


class SeenBefore:
    """Tests whether a token's value was the value of `among` at a recent token of the document."""

    def __init__(self, field: Field) -> None:
        self._field = field
        self._hashes: Array = np.zeros(0, np.uint64)
        self._counted: Array = np.zeros(0, bool)

    def __call__(self, sentences: Sentences, read: FieldReader) -> TokenValues:
        options, past = self._field.options, len(self._hashes)
        present, wanted, _ = read(str(self._field.source))
        counted, hashes, _ = read(options.get("among", self._field.source))
        for condition in options.get("where", ()):
            counted = counted & read(condition).present
        hashes = np.concatenate([self._hashes, hashes])
        counted = np.concatenate([self._counted, counted])

        table = KeyTable(len(hashes))
        rows = np.where(counted, table.add(hashes)[0], np.int32(-1))
        sought = np.full(len(rows), -1, np.int32)
        sought[past:] = np.where(present, table.find(wanted), -1)
        latest = kernels.hashing.latest(rows, sought, len(table))[past:]

        # The earliest token that each may look back to, and after them the next block's first.
        earliest = np.arange(past - options["window"], len(rows) + 1 - options["window"])
        earliest[: max(options["window"] - past, 0)] = 0
        if sentences.documents is not None:
            starts = sentences.offsets[:-1][sentences.documents]
            earliest[starts] = starts + past
            np.maximum.accumulate(earliest, out=earliest)
        passed, kept = latest >= earliest[:-1], earliest[-1]
        self._hashes, self._counted = hashes[kept:], counted[kept:]
        return TokenValues(passed.astype(np.uint64), lambda at: Values.from_test(passed[at]))
