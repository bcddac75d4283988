"""Loops over the characters of words, from which the operations of templates are made."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Literal

from crftag.kernels.arrays import Strings


def translated(words: list[str], table: dict[int, str], squeeze: bool = False) -> list[str]:
    """Replace each character with the table's text for its code point.

    squeeze: leave out each text that is the same as the last one that was not empty.
    """
    if not squeeze:
        return [word.translate(table) for word in words]
    texts = (filter(None, (table[ord(char)] for char in word)) for word in words)
    return ["".join(text for text, _ in groupby(each)) for each in texts]


def stripped(
    words: list[str], marks: dict[int, str], part: Literal["before", "inside", "after"]
) -> list[str]:
    """Return the marks at one end of each word, or what is inside them.

    marks: gives a mark for itself, and the empty text for any other character. A word of nothing
    but marks has them all `after`, and is its own `inside`.
    """

    def parts(word: str) -> dict[str, str]:
        own = "".join({marks[ord(char)] for char in word})
        body = word.rstrip(own)
        inside = body.lstrip(own)
        before, after = body[: len(body) - len(inside)], word[len(body) :]
        return {"before": before, "inside": inside or word, "after": after}

    return [parts(word)[part] for word in words]


def substrings(
    words: list[str], sizes: Sequence[int], where: Literal["start", "end", "anywhere"]
) -> tuple[list[str] | Strings, list[int]]:
    """Return each word's substrings of each size in turn, and how many each word has.

    The C version gives many substrings without an object for each, as `text.encode_values` would.
    """
    kept = {"start": slice(1), "end": slice(-1, None), "anywhere": slice(None)}[where]
    groups = [
        [word[at : at + size] for size in sizes for at in range(len(word) - size + 1)[kept]]
        for word in words
    ]
    return [each for group in groups for each in group], [*map(len, groups)]


def searched(
    words: list[str],
    regex: re.Pattern[str],
    reach: int | None,
    wanted: Literal["matches", "misses", "texts"],
) -> tuple[list[str], list[int]]:
    """Return a text for each word that has one, and whether each word has.

    reach: how far before the end of a word a match can start, if that is limited.
    wanted: an empty text for the words with a match or those without, or else the text of the
        match's first group, which is all of it if the pattern has none.
    """
    found = [regex.search(word, 0 if reach is None else len(word) - reach) for word in words]
    if wanted == "texts":
        texts = [each and each[min(regex.groups, 1)] for each in found]
    else:
        texts = ["" if bool(each) == (wanted == "matches") else None for each in found]
    return [text for text in texts if text is not None], [text is not None for text in texts]
