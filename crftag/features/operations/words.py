"""Operations on the text of a token. Each takes many tokens at once."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Callable
from itertools import groupby

import numpy as np

from crftag import kernels
from crftag.display import quoted
from crftag.errors import CorpusError
from crftag.features.operations import patterns
from crftag.features.operations.values import Values, encode_text
from crftag.normalization import normalized

NGRAM_CHARACTERS = 100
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


def _shapes(words: list[str]) -> list[str]:
    # One long string is translated many times faster than many short ones, but only if ASCII.
    plain = "\n".join(words).encode("ascii", "replace").decode().translate(SHAPE).split("\n")
    if len(plain) != len(words):
        return [word.translate(SHAPE) for word in words]
    pairs = zip(words, plain, strict=True)
    return [shape if word.isascii() else word.translate(SHAPE) for word, shape in pairs]


def _by_shape(words: list[str], function: Callable[[str], str]) -> Values:
    shapes = _shapes(words)
    results = {item: function(item) for item in set(shapes)}
    return Values([results[item] for item in shapes])


def lower(words: list[str]) -> Values:
    return Values(list(map(str.lower, words)))


def casefold(words: list[str]) -> Values:
    return Values([normalized("NFKC", normalized("NFKC", word).casefold()) for word in words])


def fold_digits(words: list[str]) -> Values:
    return Values([word if word.isalpha() else word.translate(ZEROED) for word in words])


def fold_accents(words: list[str]) -> Values:
    return Values([word if word.isascii() else word.translate(UNACCENTED) for word in words])


def _split_punctuation(word: str) -> tuple[str, str, str]:
    """Return a word's leading punctuation, what is inside, and its trailing punctuation."""
    marks = "".join({char for char in word if CLASS[ord(char)] == "punctuation"})
    body = word.rstrip(marks)
    inside = body.lstrip(marks)
    return body[: len(body) - len(inside)], inside, word[len(body) :]


def strip_punctuation(words: list[str]) -> Values:
    return Values(
        [word if word.isalnum() else _split_punctuation(word)[1] or word for word in words]
    )


def punctuation(words: list[str], side: str) -> Values:
    part = 0 if side == "before" else 2
    return Values(["" if word.isalnum() else _split_punctuation(word)[part] for word in words])


def prefix(words: list[str], n: list[int]) -> Values:
    return Values(*kernels.text.substrings(encode_text(words), n, "start"))


def suffix(words: list[str], n: list[int]) -> Values:
    return Values(*kernels.text.substrings(encode_text(words), n, "end"))


def ngrams(words: list[str], n: list[int], edges: bool) -> Values:
    words = [(f"<{word}>" if edges else word)[:NGRAM_CHARACTERS] for word in words]
    return Values(*kernels.text.substrings(encode_text(words), n, "anywhere"))


def shape(words: list[str]) -> Values:
    return Values(_shapes(words))


def short_shape(words: list[str]) -> Values:
    return _by_shape(words, lambda full: "".join(char for char, _ in groupby(full)))


def case(words: list[str]) -> Values:
    def name(full: str) -> str:
        cased = "".join(filter("Xx".__contains__, full))
        if "X" not in cased:
            return "lower" if cased else "none"
        if "X" not in cased[1:]:
            return "title"
        return "mixed" if "x" in cased else "upper"

    return _by_shape(words, name)


def length(words: list[str], max: int) -> Values:
    return Values([str(size) if size < max else f"{max}+" for size in map(len, words)])


def _properties(words: list[str], table: CharacterMap) -> Values:
    return Values.from_groups(
        [sorted({table[ord(char)] for char in word} - {""}) for word in words]
    )


def character_class(words: list[str]) -> Values:
    return _properties(words, CLASS)


def script(words: list[str]) -> Values:
    return _properties(words, SCRIPT)


def match(words: list[str], pattern: str, negate: bool) -> Values:
    found = patterns.searched(patterns.checked(pattern, words), words)
    return Values.from_test(np.fromiter(map(bool, found), bool, len(words)) != negate)


def capture(words: list[str], pattern: str) -> Values:
    regex = patterns.checked(pattern, words)
    group = min(regex.groups, 1)
    found = [each and each[group] for each in patterns.searched(regex, words)]
    items = [text for text in found if text is not None]
    if len(items) == len(words):
        return Values(items)
    return Values(items, np.array([text is not None for text in found], np.int64))


def replace(words: list[str], pattern: str, by: str) -> Values:
    substitute, literal = patterns.checked(pattern, words).sub, by.replace("\\", "\\\\")
    return Values([substitute(literal, word) for word in words])


def split(words: list[str], separator: str) -> Values:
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


def number(words: list[str], scale: float) -> Values:
    numbers = [_number(word, scale) for word in words if word not in _MISSING]
    given = np.array([word not in _MISSING for word in words], bool)
    return Values.from_test(given)._replace(numbers=np.array(numbers, np.float32))
