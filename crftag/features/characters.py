"""What Unicode says of single characters, in tables that fill as characters are met."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable

_CLASSES = {
    "Lu": "upper",
    "Lt": "upper",
    "Ll": "lower",
    "Nd": "digit",
    "L": "letter",
    "N": "numeral",
    "M": "mark",
    "P": "punctuation",
    "S": "symbol",
    "Z": "space",
}
_SHAPES = {"upper": "X", "lower": "x", "digit": "d", "letter": "c", "numeral": "n", "mark": ""}
# Spelt out, since which ideographs have a numeric value differs between versions of Unicode.
_HAN_NUMERALS = frozenset("〇零一二三四五六七八九十百千万萬亿億两兩廿卅")
_SCRIPTS = {"cjk": "han", "ideographic": "han", "katakana-hiragana": "katakana"}
# Letters with a stroke, which Unicode does not decompose.
_STROKES = dict(zip("øØłŁđĐħĦŧŦı", "oOlLdDhHtTi", strict=True))
# The marks of Indic and South-East Asian scripts and of kana are parts of letters, not accents.
_ACCENTS = ((0x300, 0x36F), (0x483, 0x489), (0x591, 0x5C7), (0x610, 0x6ED), (0x1AB0, 0x1AFF))


class CharacterMap(dict[int, str]):
    """A table for `str.translate` that asks a function about each character once."""

    def __init__(self, function: Callable[[str], str]) -> None:
        self._function = function

    def __missing__(self, code: int) -> str:
        self[code] = result = self._function(chr(code))
        return result


def _class_of(char: str) -> str:
    if char in _HAN_NUMERALS:
        return "numeral"
    category = unicodedata.category(char)
    return _CLASSES.get(category) or _CLASSES.get(category[0], "other")


def _script_of(char: str) -> str:
    """Return the script of a letter, which is the first word of its name; else nothing."""
    if not char.isalpha():
        return ""
    name = unicodedata.name(unicodedata.normalize("NFKC", char)[0], "unknown").lower().split()
    if name[0] in ("modifier", "space"):
        return ""
    return "_".join(name[:2]) if name[0] in ("old", "tai") else _SCRIPTS.get(name[0], name[0])


def _without_accent(char: str) -> str:
    kept = "".join(
        _STROKES.get(part, part)
        for part in unicodedata.normalize("NFD", char)
        if not (unicodedata.combining(part) and any(a <= ord(part) <= b for a, b in _ACCENTS))
    )
    return unicodedata.normalize("NFC", kept) if char.isalpha() or not kept else char


CLASS = CharacterMap(_class_of)
SCRIPT = CharacterMap(_script_of)
SHAPE = CharacterMap(lambda char: _SHAPES.get(_class_of(char), char))
ZEROED = CharacterMap(lambda char: "0" if char.isdecimal() else char)
UNACCENTED = CharacterMap(_without_accent)
