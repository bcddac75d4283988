"""A lemma as an edit of its word: of the start, the end and the case."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from itertools import takewhile
from operator import eq
from typing import NamedTuple

import numpy as np

from crftag import kernels
from crftag.kernels.arrays import Array, Ids, Strings
from crftag.normalization import nfc

NO_LEMMA = "_"
LONGEST_SEARCH = 100  # Longer words keep only their start, since the search is quadratic.

# Each is applied to the edited word in lower case, except that `keep` edits the word as it is.
CASES: dict[str, Callable[[str], str]] = {
    "lower": lambda text: text,
    "title": lambda text: text[:1].upper() + text[1:],
    "upper": str.upper,
    "keep": lambda text: text,
    "blank": lambda _: NO_LEMMA,
}


class Edit(NamedTuple):
    """The word is `old_start + stem + old_end`, and its lemma `new_start + stem + new_end`."""

    case: str
    old_start: str = ""
    new_start: str = ""
    old_end: str = ""
    new_end: str = ""

    @property
    def parts(self) -> list[str]:
        """Such as `lower`, `ge->-` and `-t>-en`."""
        old_start, new_start, old_end, new_end = map(_escaped, self[1:])
        start = [f"{old_start}->{new_start}-"] if old_start or new_start else []
        return [self.case, *start, f"-{old_end}>-{new_end}"]

    @property
    def label(self) -> str:
        return ";".join(part for part in self.parts if part != "->-")

    def applies_to(self, word: str) -> bool:
        """Whether the word has this start and end with a stem between them, and can have this case.

        `keep` is for words that no other case spells, so that no two edits give the same lemma.
        """
        return self._stem(word) != "" and self.case in cases_for(word)

    def apply(self, word: str) -> str:
        """Return the lemma, or the word itself if it lacks this start or end."""
        stem = self._stem(word)
        return CASES[self.case](self.new_start + stem + self.new_end) if stem else word

    def _stem(self, word: str) -> str:
        case, start, _, end, _ = self
        base = word if case == "keep" else word.lower()
        if base.endswith(end) and base.startswith(start):
            return base[len(start) : len(base) - len(end)]
        return ""


def cases_for(word: str) -> tuple[str, ...]:
    lower = word.lower()
    if lower == (upper := lower.upper()):
        return "lower", "blank"
    if word in (lower, upper) or word == CASES["title"](lower):
        return "lower", "title", "upper", "blank"
    return tuple(CASES)


def edit_of(word: str, lemma: str) -> Edit:
    """Return the edit that keeps the most of the word. No other lemma of the word has the same."""
    if lemma == NO_LEMMA != word:
        return Edit("blank")
    lower = lemma.lower()
    case = next((name for name in CASES if CASES[name](lower) == lemma), "keep")
    old, new = (word, lemma) if case == "keep" else (word.lower(), lower)
    at, to, size = _stem(old, new)
    return Edit(case, old[:at], new[:to], old[at + size :], new[to + size :])


def _stem(old: str, new: str) -> tuple[int, int, int]:
    """Return where the shared stem starts in each, and its length."""
    size = sum(takewhile(bool, map(eq, old, new)))
    if 2 * size >= min(len(old), len(new)) or max(len(old), len(new)) > LONGEST_SEARCH:
        return 0, 0, size
    from difflib import SequenceMatcher

    at, to, size = SequenceMatcher(None, old, new, autojunk=False).find_longest_match()
    return at, to, size


def _escaped(text: str) -> str:
    return re.sub(r"[-%;>\s]", lambda found: f"%{ord(found[0]):02X}", text)


def distinct_words(words: Strings) -> tuple[Ids, list[str]]:
    """Return the number of each word among the distinct ones, and those in NFC."""
    ids, distinct = kernels.text.intern(words)
    texts = distinct.to_texts()
    joined = " ".join(texts)
    return ids, texts if nfc(joined) == joined else [*map(nfc, texts)]


def map_pairs(
    function: Callable[[str, str], str], words: Strings, names: Sequence[str], ids: Array
) -> tuple[list[str], Ids]:
    """Call `function(word, names[id])` once for each distinct pair, with the word in NFC.

    Returns the results, and for each token the number of its own.
    """
    (word_ids, texts), count = distinct_words(words), max(len(names), 1)
    codes, places = np.unique(word_ids.astype(np.int64) * count + ids, return_inverse=True)
    results = [function(texts[code // count], names[code % count]) for code in codes.tolist()]
    return results, places.astype(np.int32)
