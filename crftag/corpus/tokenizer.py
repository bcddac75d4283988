"""Splitting lines of running text into tokens, on arrays of characters."""

from __future__ import annotations

import unicodedata

import numpy as np

from crftag.corpus.source import Lines
from crftag.kernels.arrays import Array, Flags, Offsets, Strings

# Character classes, adapted from the word boundaries of Unicode Standard Annex 29. Saved models
# depend on these tokens. The `regex` package is slower and splits differently (`10:30`, `a:b`).
(SPACE, NO_BREAK_SPACE, MARK, JOINER, LETTER, DIGIT, KATAKANA, IDEOGRAPH, FLAG, SYMBOL) = range(10)
(MID_LETTER, MID_NUMBER, MID_BOTH) = range(10, 13)

_CLASSES = {
    **dict.fromkeys("\ufeff\u200b\x1a", SPACE),
    **dict.fromkeys("\u00a0\u2007\u202f", NO_BREAK_SPACE),
    **dict.fromkeys("·\u05f4", MID_LETTER),
    **dict.fromkeys(",:\u066b\u066c", MID_NUMBER),
    **dict.fromkeys(".'’", MID_BOTH),
    **dict.fromkeys("\uff9e\uff9f", MARK),
    "\u200d": JOINER,
    "_": LETTER,
}


def _class_of(char: str) -> int:
    category = unicodedata.category(char)
    if char in _CLASSES:
        return _CLASSES[char]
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
        return SYMBOL
    name = unicodedata.name(char, "")
    if "KATAKANA" in name:
        return KATAKANA
    return IDEOGRAPH if name.startswith(("CJK", "HIRAGANA", "IDEOGRAPHIC")) else LETTER


def tokenize(lines: Lines, mode: str) -> tuple[Strings, Offsets, Flags]:
    """Return the tokens, the line of each, and whether it follows a space or starts a line."""
    raw = lines.raw()
    is_first_byte = np.frombuffer(raw + b" ", np.uint8) & 0xC0 != 0x80
    byte_offsets = np.flatnonzero(is_first_byte) + lines.offsets[0]
    codes = np.frombuffer(raw.decode().encode("utf-32-le"), "<u4")
    table = np.bincount(codes).astype(bool).view(np.uint8)
    present = np.flatnonzero(table)
    table[present] = [_class_of(chr(code)) for code in present.tolist()]
    classes = table[codes]
    classes[classes == NO_BREAK_SPACE] = SYMBOL if mode == "spaces" else SPACE
    nonspace = classes != SPACE
    after_nonspace = np.append(False, nonspace[:-1])
    joined = nonspace & after_nonspace
    if mode != "spaces":
        joined &= _continues_token(classes, after_nonspace, mode == "words")
    starts = np.flatnonzero(nonspace & ~joined)
    ends = np.flatnonzero(nonspace & ~np.append(joined[1:], False)) + 1
    tokens = Strings(lines.data, byte_offsets[starts], byte_offsets[ends])
    return tokens, lines.offsets.searchsorted(tokens.starts, "right") - 1, ~after_nonspace[starts]


def _continues_token(classes: Array, after_nonspace: Flags, words: bool) -> Flags:
    """Return whether each character continues the one before: as its mark, or also as its word."""
    joined: Flags = ((classes == MARK) | (classes == JOINER)) & after_nonspace
    joined[1:] |= (classes[:-1] == JOINER) & (classes[1:] == SYMBOL)
    flags = np.flatnonzero(classes == FLAG)
    run_starts = np.maximum.accumulate(np.where(np.diff(flags, prepend=-2) > 1, flags, 0))
    joined[flags[(flags - run_starts) % 2 == 1]] = True
    if words:
        bases = np.flatnonzero(~joined)
        joined[bases[1:]] = _in_one_word(classes[bases])
    return joined


def _in_one_word(classes: Array) -> Flags:
    """Return whether each pair of neighbours is in one word, as in `it's` and `3.14`."""
    letter, digit = classes == LETTER, classes == DIGIT
    inner = classes[1:-1]
    part = letter | digit
    part[1:-1] |= letter[:-2] & letter[2:] & ((inner == MID_LETTER) | (inner == MID_BOTH))
    part[1:-1] |= digit[:-2] & digit[2:] & ((inner == MID_NUMBER) | (inner == MID_BOTH))
    katakana = classes == KATAKANA
    together: Flags = (part[:-1] & part[1:]) | (katakana[:-1] & katakana[1:])
    return together
