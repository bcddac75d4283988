"""Operations whose value depends on more than the token: its position, and the text before it."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from crftag import kernels
from crftag.corpus.sentences import Sentences
from crftag.features.keys import KeyTable
from crftag.features.operations.values import Values
from crftag.features.spec import Field
from crftag.kernels.arrays import Array, Flags, Hashes, Offsets

# Returns for each token whether a field has a value there, and if so the hash of the first.
FieldReader: TypeAlias = Callable[[str], tuple[Flags, Hashes]]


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


class SeenBefore:
    """Tests whether a token's value was the value of `among` at a recent token of the document."""

    def __init__(self, field: Field) -> None:
        self._field = field
        self._hashes: Array = np.zeros(0, np.uint64)
        self._counted: Array = np.zeros(0, bool)

    def __call__(self, sentences: Sentences, read: FieldReader) -> TokenValues:
        options, past = self._field.options, len(self._hashes)
        present, wanted = read(str(self._field.source))
        counted, hashes = read(options.get("among", self._field.source))
        for condition in options.get("where", ()):
            counted = counted & read(condition)[0]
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
