"""The results of an operation on many inputs, and their encoding in feature names."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple, TypeAlias

import numpy as np

from crftag import kernels
from crftag.kernels.arrays import Array, Floats, Ids, Offsets, Strings, offsets_of
from crftag.normalization import nfc


class Values(NamedTuple):
    """The values of N inputs, one input after another.

    items: as texts, or already as `encode_text` would write them.
    counts: (N) how many each has; None means one each.
    numbers: the real value of each item; None means all ones.
    """

    items: list[str] | Strings
    counts: list[int] | Array | None = None
    numbers: Array | None = None

    @staticmethod
    def of(result: Result) -> Values:
        return Values(result) if isinstance(result, list) else Values(*result)

    @staticmethod
    def from_groups(groups: Sequence[Sequence[str]]) -> Values:
        return Values([*chain.from_iterable(groups)], [*map(len, groups)])

    @staticmethod
    def from_test(passed: list[int]) -> Values:
        """A test that passes has the empty string as its value, and one that fails has none."""
        return Values([""] * sum(passed), passed)

    @property
    def texts(self) -> list[str]:
        items = self.items
        return items if isinstance(items, list) else list(map(unescape, items.to_texts()))

    def then(self, function: Function) -> Values:
        """Apply a function to every value, keeping the results grouped by input."""
        result = Values.of(function(self.texts))
        if self.counts is None:
            return result
        if result.counts is None:
            return Values(result.items, self.counts, result.numbers)
        return result._replace(counts=np.diff(offsets_of(result.counts)[offsets_of(self.counts)]))


# An operation may return only the items of its `Values`, or those and the counts. For one new word,
# making the named tuple would take as long as most operations do.
Result: TypeAlias = list[str] | tuple[list[str] | Strings, list[int]] | Values
Function: TypeAlias = Callable[[list[str]], Result]


class Words(NamedTuple):
    """The input of a dense operation: the values of one field in S sentences of T tokens.

    distinct: each value once, as plain text.
    ids: (T) each token's index in `distinct`, or −1 if it has no value.
    offsets: (S + 1) sentence boundaries.
    threads: how many the operation may use; None means one for each core.
    """

    distinct: list[str]
    ids: Ids
    offsets: Offsets
    threads: int | None = None


# Returns (T, D), a vector for each token.
DenseFunction: TypeAlias = Callable[[Words], Floats]


def decode(strings: Strings, as_text: bool) -> list[str]:
    """Return a column's values as text in NFC, or else with a byte in each character."""

    def one(data: bytes) -> str:
        if not as_text:
            return data.decode("latin-1")
        return nfc(data.decode("utf-8", "surrogatepass"))

    # Nothing composes with a line break, and one long string is faster than many short ones.
    items = one(kernels.text.interleave([strings, b"\n"], len(strings))).split("\n")[:-1]
    return items if len(items) == len(strings) else list(map(one, strings.to_bytes()))


def unescape(text: str) -> str:
    """Return the value that `encode_text` wrote as this text."""
    return re.sub(r"\\([\\&])", r"\1", text) if "\\" in text else text


def encode_text(items: list[str]) -> Strings:
    r"""Return values as in a YAML template's features: UTF-8, with `\` and `&` escaped."""
    return kernels.text.encode_values(items)


def encode_bytes(items: list[str]) -> Strings:
    """Return values that hold a byte in each character, as the bytes of CRF++ or Wapiti."""
    offsets = offsets_of(np.fromiter(map(len, items), np.int64, len(items)))
    return Strings("".join(items).encode("latin-1"), offsets[:-1], offsets[1:])
