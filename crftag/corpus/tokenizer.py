"""Splitting running text into tokens and sentences, on arrays of characters."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from dataclasses import field, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from crftag import kernels
from crftag.corpus.formats.table import TOKENIZERS
from crftag.errors import ModelError, SettingsError
from crftag.frozen import dataclass
from crftag.kernels.arrays import Array, Flags, Offsets, Strings
from crftag.kernels.characters import (
    DIGIT,
    FLAG,
    IDEOGRAPH,
    JOINER,
    KATAKANA,
    LETTER,
    MARK,
    MID_BOTH,
    MID_LETTER,
    MID_NUMBER,
    NO_BREAK_SPACE,
    OPENS,
    SPACE,
    SYMBOL,
)

if TYPE_CHECKING:
    from crftag.corpus.multiwords import Multiwords

LONGEST_SENTENCE = 10_000  # tokens
_POSSESSIVE = re.compile(r"['’][sS]\b")
_LINE_BREAK = re.compile(r"[\r\n]")
_FEW_CHARACTERS = 200
_FULL_STOPS = tuple(char.encode() for char in ".!?\u3002")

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


@lru_cache(1 << 14)
def class_of(char: str) -> int:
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


_ASCII_CLASSES = bytes(class_of(chr(code)) for code in range(128)) + bytes(128)


def is_space(char: str) -> bool:
    return class_of(char) <= NO_BREAK_SPACE


def is_unspaced(char: str) -> bool:
    """Whether a character is of a script that puts no spaces between its words."""
    return bool(char) and class_of(char) in (IDEOGRAPH, KATAKANA)


class TextTokens(NamedTuple):
    """T tokens, as slices of the bytes that were split.

    starts, ends: (T) in code points, from where the splitting began.
    spaced: (T) whether each follows a space, or nothing.
    opens: (T) whether each starts a sentence, if the tokenizer has learnt that.
    multiwords: if some tokens have several words. Those words are the T, and are not slices.
    """

    words: Strings
    starts: Offsets
    ends: Offsets
    spaced: Flags
    opens: Flags | None = None
    multiwords: Multiwords | None = None

    @property
    def surface(self) -> Strings:
        """The slices of the text that the tokens cover."""
        return self.words if self.multiwords is None else self.multiwords.surface


class LearntRules(Protocol):
    """What a tokenizer needs of `learnt_tokenizer.Learnt`, which is built on it."""

    @property
    def crf(self) -> bytes: ...

    def tokens(self, data: bytes, start: int, end: int | None, tagger: Any) -> TextTokens: ...

    def to_stored(self) -> dict[str, Array]: ...


@dataclass(frozen=True)
class Tokenizer:
    """How a model splits text. What it does depends on the text alone.

    way: `words`, `spaces`, `characters` or `learnt`.
    lines: whether a line break ends a sentence.
    possessives: whether, among words, the `'s` that ends one is a token of its own.
    learnt, tagger: the CRF of that way, and what runs it, which `tagging.tagger.runnable` adds.
    """

    way: str = "words"
    lines: bool = True
    possessives: bool = False
    learnt: LearntRules | None = field(default=None, repr=False)
    tagger: Callable[..., Any] | None = field(default=None, repr=False, compare=False)

    def splitting(self, way: str | None) -> Tokenizer:
        """Return the tokenizer that splits in the way that the user gave, if any."""
        if way == "learnt" and self.learnt is None:
            raise SettingsError(
                "there is no learnt tokenizer",
                "Train a model with --tokenize learnt on a CoNLL-U corpus.",
            )
        if way is None or way == self.way:
            return self
        return replace(self, way=way, learnt=None, tagger=None)

    def tokens(self, data: bytes, start: int = 0, end: int | None = None) -> TextTokens:
        """Split UTF-8, or a part of it."""
        if self.learnt is not None:
            assert self.tagger is not None
            return self.learnt.tokens(data, start, end, self.tagger)
        raw = data[start:end]
        text = raw.decode("utf-8", "surrogatepass")
        starts, ends = kernels.texts.split(self._classes(text), self.way)
        spaced = np.ones(len(starts), bool)
        np.greater(starts[1:], ends[:-1], out=spaced[1:])
        if len(raw) == len(text):
            words = Strings(data, starts + start, ends + start)
        else:
            is_first_byte = np.frombuffer(raw + b" ", np.uint8) & 0xC0 != 0x80
            byte_offsets = is_first_byte.nonzero()[0] + start
            words = Strings(data, byte_offsets[starts], byte_offsets[ends])
        return TextTokens(words, starts, ends, spaced)

    def words(self, text: str) -> tuple[list[str], list[tuple[int, int]]]:
        """Return the tokens of a short text and their offsets, for any way but `learnt`."""
        return kernels.texts.tokens(text, self._classes(text), self.way)

    def _classes(self, text: str) -> bytearray:
        classes = _classes_of(text)
        if self.possessives and self.way == "words":
            for match in _POSSESSIVE.finditer(text):
                classes[match.start()] += OPENS
        return classes

    def may_end_sentence(self, text: str) -> bool:
        """Whether `sentence_starts` may find more than one in a text of few tokens."""
        return self.lines and _LINE_BREAK.search(text.strip("\r\n ")) is not None

    def sentence_starts(self, tokens: TextTokens, texts: Offsets) -> Flags:
        """Return whether each token starts a sentence.

        texts: (N + 1) the boundaries of the texts among the tokens.
        """
        words = tokens.surface
        opens = np.zeros(len(words) + 1, bool)
        if tokens.opens is not None:
            opens[:-1] = tokens.opens
        opens[texts] = True
        if self.lines and (b"\n" in words.data or b"\r" in words.data):
            data = np.frombuffer(words.data, np.uint8)
            opens[words.starts.searchsorted(((data == 10) | (data == 13)).nonzero()[0])] = True
        if len(words) > LONGEST_SENTENCE:
            _cut_long_sentences(opens, words)
            if tokens.multiwords is not None:  # A cut moves to the start of its token.
                firsts = np.flatnonzero(~tokens.multiwords.continues)
                inside = np.flatnonzero(opens[:-1] & tokens.multiwords.continues)
                opens[inside], opens[firsts[firsts.searchsorted(inside) - 1]] = False, True
        return opens[:-1]

    def describe(self) -> str:
        if self.learnt is not None:
            return "split into sentences and words by a learnt tokenizer"
        way = f"split {'at' if self.way == 'spaces' else 'into'} {self.way}"
        way += " and possessives" * (self.possessives and self.way == "words")
        return way if self.lines else f"{way}, across line breaks"

    def to_json(self) -> dict[str, Any]:
        return {"way": self.way, "lines": self.lines, "possessives": self.possessives}

    @staticmethod
    def from_json(stored: Any, learnt: LearntRules | None = None) -> Tokenizer:
        tokenizer = Tokenizer(**stored, learnt=learnt, tagger=None)
        switches = {type(tokenizer.lines), type(tokenizer.possessives)}
        if tokenizer.way not in TOKENIZERS or switches != {bool}:
            raise ModelError("its tokenizer is unknown")
        return tokenizer


def _classes_of(text: str) -> bytearray:
    if text.isascii():
        return bytearray(text, "ascii").translate(_ASCII_CLASSES)
    if len(text) <= _FEW_CHARACTERS:
        return bytearray(map(class_of, text))
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
    table = np.zeros(int(codes.max()) + 1, np.uint8)
    table[codes] = 1
    present = table.view(bool).nonzero()[0]
    table[present] = [class_of(chr(code)) for code in present.tolist()]
    return bytearray(table[codes].data)


def _cut_long_sentences(opens: Flags, words: Strings) -> None:
    """Cut each after the last full stop that is within the limit, or else at the limit."""
    bounds = opens.nonzero()[0]
    for at in np.flatnonzero(np.diff(bounds) > LONGEST_SENTENCE).tolist():
        first, stop = bounds[at : at + 2].tolist()
        while stop - first > LONGEST_SENTENCE:
            middle, limit = first + LONGEST_SENTENCE // 2, first + LONGEST_SENTENCE
            half = words.take(slice(middle, limit)).to_bytes()
            full_stops = (n for n in range(len(half), 0, -1) if half[n - 1].endswith(_FULL_STOPS))
            first = middle + next(full_stops, len(half))
            opens[first] = True
