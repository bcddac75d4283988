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
from crftag.frozen import dataclass
from crftag.kernels.arrays import Array, Flags, Hashes, Offsets
from crftag.kernels.scans import COUNT, NEAREST, POSITION, QUANTILE, Scan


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


@dataclass(frozen=True)
class Scanner:
    """The function of a field that follows from a scan of the sentence.

    marks: the fields that must all have a value at a token for the scan to take account of it.
    named: gives the values for some of the scan's numbers. None gives those of the first of
        `marks` at the tokens that it finds, or else the empty text.
    """

    rule: Scan
    marks: tuple[str, ...] = ()
    named: Callable[[list[int]], Values] | None = None

    def __call__(self, sentences: Sentences, read: FieldReader) -> TokenValues:
        marked, named = np.ones(sentences.tokens, bool), self.named
        for name in self.marks:
            marked &= read(name).present
        offsets = np.ascontiguousarray(sentences.offsets, np.int64)
        numbers = kernels.context.scan(self.rule, offsets, marked)
        if named is not None:
            return TokenValues(numbers.view(np.uint64), lambda at: named(numbers[at].tolist()))
        (_, hashes, texts), found = read(self.marks[0]), numbers >= 0

        def values(tokens: Offsets) -> Values:
            items = iter(texts(numbers[tokens[found[tokens]]]))
            return Values([next(items) if has else "" for has in found[tokens].tolist()])

        # The hash of the empty text is 0.
        return TokenValues(hashes.take(numbers, mode="clip") * found, values)


def position(_: Field) -> ContextFunction:
    return Scanner(Scan(POSITION), (), lambda at: Values.from_groups([_POSITIONS[k] for k in at]))


def quantile(field: Field) -> ContextFunction:
    """Give each token the part of its sentence that it is in, of `parts` equal ones, from 1."""
    rule = Scan(QUANTILE, limit=field.options["parts"])
    return Scanner(rule, (), lambda parts: Values(list(map(str, parts))))


def count(field: Field) -> ContextFunction:
    """Count the earlier or later tokens of the sentence at which a field has a value."""
    most = field.options["max"]
    return Scanner(
        Scan(COUNT, field.options["side"] == "before", most),
        (str(field.source),),
        lambda counts: Values([str(n) if n < most else f"{most}+" for n in counts]),
    )


def nearest(field: Field) -> ContextFunction:
    """Give a field's value at the nearest earlier or later token of the sentence that has one."""
    marks = str(field.source), *field.options.get("where", ())
    return Scanner(Scan(NEAREST, field.options["side"] == "before"), marks)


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
        return TokenValues(
            passed.astype(np.uint64), lambda at: Values.from_test(passed[at].tolist())
        )
