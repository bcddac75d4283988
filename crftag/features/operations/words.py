"""Operations on the text of a token. Each takes many tokens at once."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Callable
from typing import Literal, TypeVar

import numpy as np

from crftag import kernels
from crftag.display import quoted
from crftag.errors import CorpusError
from crftag.features.operations import patterns
from crftag.features.operations.values import Result, Values
from crftag.normalization import normalized

Known = TypeVar("Known")
NGRAM_CHARACTERS = 100
_MEMO_ENTRIES, _MEMO_CHARACTERS = 4096, 100
_MISSING = ("", "_")
_FLOAT32_MAX = 3.4028234e38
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
# Listed here, since which ideographs have a numeric value differs between versions of Unicode.
_HAN_NUMERALS = frozenset("〇零一二三四五六七八九十百千万萬亿億两兩廿卅")
_SCRIPTS = {"cjk": "han", "ideographic": "han", "katakana-hiragana": "katakana"}
# Letters with a stroke, which Unicode does not decompose.
_STROKES = dict(zip("øØłŁđĐħĦŧŦı", "oOlLdDhHtTi", strict=True))
# The marks of Indic and South-East Asian scripts and of kana are parts of letters, not accents.
_ACCENTS = ((0x300, 0x36F), (0x483, 0x489), (0x591, 0x5C7), (0x610, 0x6ED), (0x1AB0, 0x1AFF))


class CharacterMap(dict[int, str]):
    """A table for `str.translate` that calls a function once for each character."""

    def __init__(self, function: Callable[[str], str]) -> None:
        self._function = function

    def __missing__(self, code: int) -> str:
        self[code] = result = self._function(chr(code))
        return result


class Memo(dict[str, Known]):
    """Calls a function once for each of the few forms that words take, such as their shapes."""

    def __init__(self, function: Callable[[str], Known]) -> None:
        self._function = function

    def __missing__(self, form: str) -> Known:
        result = self._function(form)
        if len(form) <= _MEMO_CHARACTERS:
            if len(self) >= _MEMO_ENTRIES:
                self.clear()
            self[form] = result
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


def _case_of(shape: str) -> str:
    cased = "".join(filter("Xx".__contains__, shape))
    if "X" not in cased:
        return "lower" if cased else "none"
    if "X" not in cased[1:]:
        return "title"
    return "mixed" if "x" in cased else "upper"


_CLASS = CharacterMap(lambda char: f"{_class_of(char)} ")
_SCRIPT = CharacterMap(lambda char: f"{_script_of(char)} ")
_PUNCTUATION = CharacterMap(lambda char: char * (_class_of(char) == "punctuation"))
_SHAPE = CharacterMap(lambda char: _SHAPES.get(_class_of(char), char))
_ZEROED = CharacterMap(lambda char: "0" if char.isdecimal() else char)
_UNACCENTED = CharacterMap(_without_accent)
_CASES = Memo(_case_of)
_NAMES = Memo(lambda names: sorted(set(names.split())))


def lower(words: list[str]) -> Result:
    return [*map(str.lower, words)]


def casefold(words: list[str]) -> Result:
    if "".join(words).isascii():
        return [*map(str.lower, words)]
    return [word.lower() if word.isascii() else _nfkc(_nfkc(word).casefold()) for word in words]


def _nfkc(word: str) -> str:
    return normalized("NFKC", word)


def fold_digits(words: list[str]) -> Result:
    return kernels.words.translated(words, _ZEROED)


def fold_accents(words: list[str]) -> Result:
    return kernels.words.translated(words, _UNACCENTED)


def strip_punctuation(words: list[str]) -> Result:
    return kernels.words.stripped(words, _PUNCTUATION, "inside")


def punctuation(words: list[str], side: Literal["before", "after"]) -> Result:
    return kernels.words.stripped(words, _PUNCTUATION, side)


def prefix(words: list[str], n: list[int]) -> Result:
    return kernels.words.substrings(words, n, "start")


def suffix(words: list[str], n: list[int]) -> Result:
    return kernels.words.substrings(words, n, "end")


def ngrams(words: list[str], n: list[int], edges: bool) -> Result:
    if edges or len("".join(words)) > NGRAM_CHARACTERS:
        words = [(f"<{word}>" if edges else word)[:NGRAM_CHARACTERS] for word in words]
    return kernels.words.substrings(words, n, "anywhere")


def shape(words: list[str]) -> Result:
    return kernels.words.translated(words, _SHAPE)


def short_shape(words: list[str]) -> Result:
    return kernels.words.translated(words, _SHAPE, True)


def case(words: list[str]) -> Result:
    return [*map(_CASES.__getitem__, kernels.words.translated(words, _SHAPE))]


def length(words: list[str], max: int) -> Result:
    return [str(size) if size < max else f"{max}+" for size in map(len, words)]


def _properties(words: list[str], table: CharacterMap) -> Result:
    items: list[str] = []
    counts = []
    for runs in kernels.words.translated(words, table, True):
        items += (names := _NAMES[runs])
        counts.append(len(names))
    return items, counts


def character_class(words: list[str]) -> Result:
    return _properties(words, _CLASS)


def script(words: list[str]) -> Result:
    return _properties(words, _SCRIPT)


def match(words: list[str], pattern: str, negate: bool) -> Result:
    return patterns.compiled(pattern).found(words, "misses" if negate else "matches")


def capture(words: list[str], pattern: str) -> Result:
    return patterns.compiled(pattern).found(words, "texts")


def replace(words: list[str], pattern: str, by: str) -> Result:
    substitute, literal = patterns.compiled(pattern).checked(words).sub, by.replace("\\", "\\\\")
    return [substitute(literal, word) for word in words]


def split(words: list[str], separator: str) -> Result:
    return Values.from_groups([list(filter(None, word.split(separator))) for word in words])


def _number(text: str, scale: float) -> float:
    try:
        value = math.nan if "_" in text else float(text) * scale
    except ValueError:
        value = math.nan
    if not abs(value) <= _FLOAT32_MAX:
        raise CorpusError(
            f"expected a finite number, found {quoted(text)}",
            "Write it like 0.25 or -3e2, or write _ where there is none.",
        )
    return value


def number(words: list[str], scale: float) -> Result:
    numbers = [_number(word, scale) for word in words if word not in _MISSING]
    given: list[int] = [word not in _MISSING for word in words]
    return Values.from_test(given)._replace(numbers=np.array(numbers, np.float32))
