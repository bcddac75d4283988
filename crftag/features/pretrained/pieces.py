"""From tokens to an encoder's word pieces and windows, and from the pieces' vectors back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from crftag.kernels.arrays import Floats, Offsets


class Window(NamedTuple):
    """The encoder reads pieces `start:stop`, for the vectors of `first:last`."""

    start: int
    stop: int
    first: int
    last: int


def windows(begin: int, end: int, size: int) -> Iterator[Window]:
    """Cover a sentence's pieces with windows, in which each has size / 8 others on either side."""
    first, margin = begin, size // 8
    while first < end:
        start = max(min(first - margin, end - size), begin)
        stop = min(start + size, end)
        last = stop if stop == end else stop - margin
        yield Window(start, stop, first, last)
        first = last


def add_by_token(sums: Floats, owners: Offsets, vectors: Floats) -> None:
    """Add each piece's vector to the row of the token that owns it. `owners` is sorted."""
    tokens, starts = np.unique(owners, return_index=True)
    sums[tokens] += np.add.reduceat(vectors, starts)


class Splitter:
    """Splits each token on its own, so that no piece spans two tokens, whatever the script.

    opening, closing: the ids that the encoder expects around a text, such as [CLS] and [SEP].
    """

    def __init__(self, tokenizer: Any) -> None:
        tokenizer.no_truncation()
        tokenizer.no_padding()
        tokenizer.encode_special_tokens = True  # "[SEP]" in a user's text is only text.
        self._tokenizer = tokenizer
        framed = tokenizer.encode("a")
        inner = [place for place, text in enumerate(framed.sequence_ids) if text is not None]
        self.opening: list[int] = framed.ids[: inner[0]]
        self.closing: list[int] = framed.ids[inner[-1] + 1 :]

    def split(self, tokens: Sequence[str]) -> list[list[int]]:
        """Return the piece ids of each token. One with none, such as a control, is read as `_`."""
        ids = {token: self._split(token) or self._split("_") for token in set(tokens)}
        return [ids[token] for token in tokens]

    def _split(self, token: str) -> list[int]:
        # Byte-level vocabularies spell the start of a word with the space before it.
        text = " " + token.encode(errors="replace").decode()
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)
