"""Splitting lines of running text into tokens, on arrays of characters."""

from __future__ import annotations

import unicodedata

import numpy as np

from crftag.corpus.source import Lines
from crftag.kernels.arrays import Array, Flags, Offsets, Strings

# The kinds of character, after the word boundaries of Unicode Standard Annex 29.
(SPACE, GLUE, MARK, JOINER, LETTER, DIGIT, KATAKANA, ALONE, FLAG, SIGN) = range(10)
(IN_WORD, IN_NUMBER, IN_BOTH) = range(10, 13)

_KINDS = {
    **dict.fromkeys("\ufeff\u200b\x1a", SPACE),
    **dict.fromkeys("\u00a0\u2007\u202f", GLUE),
    **dict.fromkeys("·\u05f4", IN_WORD),
    **dict.fromkeys(",:\u066b\u066c", IN_NUMBER),
    **dict.fromkeys(".'’", IN_BOTH),
    **dict.fromkeys("\uff9e\uff9f", MARK),
    "\u200d": JOINER,
    "_": LETTER,
}


def _kind(char: str) -> int:
    category = unicodedata.category(char)
    if char in _KINDS:
        return _KINDS[char]
    if char.isspace():
        return SPACE
    if category[0] == "M" or category == "Cf" or "\U0001f3fb" <= char <= "\U0001f3ff":
        return MARK
    if "\u1160" <= char <= "\u11ff":  # the vowels and finals of decomposed Hangul
        return MARK
    if "\U0001f1e6" <= char <= "\U0001f1ff":
        return FLAG
    if category == "Nd":
        return DIGIT
    if category[0] != "L" and category != "Nl":
        return SIGN
    name = unicodedata.name(char, "")
    if "KATAKANA" in name:
        return KATAKANA
    return ALONE if name.startswith(("CJK", "HIRAGANA", "IDEOGRAPHIC")) else LETTER


def tokenize(lines: Lines, way: str) -> tuple[Strings, Offsets, Flags]:
    """Return the tokens, the line of each, and whether a space or the line's start precedes it."""
    raw = lines.raw()
    places = np.flatnonzero(np.frombuffer(raw + b" ", np.uint8) & 0xC0 != 0x80) + lines.offsets[0]
    codes = np.frombuffer(raw.decode().encode("utf-32-le"), "<u4")
    table = np.bincount(codes).astype(bool).view(np.uint8)
    present = np.flatnonzero(table)
    table[present] = [_kind(chr(code)) for code in present.tolist()]
    kinds = table[codes]
    kinds[kinds == GLUE] = SIGN if way == "spaces" else SPACE
    solid = kinds != SPACE
    after_solid = np.append(False, solid[:-1])
    joined = solid & after_solid
    if way != "spaces":
        joined &= _clusters(kinds, after_solid, way == "words")
    starts = np.flatnonzero(solid & ~joined)
    ends = np.flatnonzero(solid & ~np.append(joined[1:], False)) + 1
    tokens = Strings(lines.data, places[starts], places[ends])
    return tokens, lines.offsets.searchsorted(tokens.starts, "right") - 1, ~after_solid[starts]


def _clusters(kinds: Array, after_solid: Flags, words: bool) -> Flags:
    """Return whether each character continues the one before: as its mark, or also as its word."""
    joined: Flags = ((kinds == MARK) | (kinds == JOINER)) & after_solid
    joined[1:] |= (kinds[:-1] == JOINER) & (kinds[1:] == SIGN)
    flags = np.flatnonzero(kinds == FLAG)
    run_starts = np.maximum.accumulate(np.where(np.diff(flags, prepend=-2) > 1, flags, 0))
    joined[flags[(flags - run_starts) % 2 == 1]] = True
    if words:
        bases = np.flatnonzero(~joined)
        joined[bases[1:]] = _in_one_word(kinds[bases])
    return joined


def _in_one_word(kinds: Array) -> Flags:
    """Return whether each pair of neighbours is in one word, as in `it's` and `3.14`."""
    letter, digit = kinds == LETTER, kinds == DIGIT
    inner = kinds[1:-1]
    part = letter | digit
    part[1:-1] |= letter[:-2] & letter[2:] & ((inner == IN_WORD) | (inner == IN_BOTH))
    part[1:-1] |= digit[:-2] & digit[2:] & ((inner == IN_NUMBER) | (inner == IN_BOTH))
    katakana = kinds == KATAKANA
    together: Flags = (part[:-1] & part[1:]) | (katakana[:-1] & katakana[1:])
    return together
