"""A tokenizer that a CRF has learnt: what the CRF reads, and what its labels mean.

The CRF labels units. A unit is a character with its marks, or a run of digits or of one script's
letters if the treebank hardly ever ends a token inside such runs. Saved models depend on the units
and on their columns.
"""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from crftag.corpus.multiwords import Expander, Multiwords
from crftag.corpus.sentences import Sentences
from crftag.corpus.tokenizer import TextTokens, Tokenizer, class_of
from crftag.kernels.arrays import Array, Flags, Ids, Offsets, Strings, offsets_of
from crftag.kernels.characters import DIGIT, KATAKANA, LETTER

# A label says what ends with a unit. The two commonest also say whether the unit starts its token.
LABELS = ("first", "inside", "last", "single", "sentence", "multiword", "multiword+sentence")
FIRST, INSIDE, LAST, SINGLE, SENTENCE, MULTIWORD, MULTIWORD_SENTENCE = range(7)
COLUMNS = ("word", "gap", "place")
# Gives the index in `LABELS` for each unit of each batch.
UnitTagger = Callable[[Iterable[Sentences]], Iterable[Ids]]

_BATCH, _MARGIN = 1 << 15, 200  # units; a paragraph that two batches share has context in both
_TOUCHING, _SPACE, _WIDE = range(3)
_GAPS = Strings.from_texts(["none", "space", "wide"])
_PLACES = Strings.from_texts(f"{kind}{left}" for kind in ("", "url", "mail") for left in range(4))
# U+200B, and U+FEFF inside a line, belong to a treebank's tokens, so they are split like a mark.
_NO_WIDTH = re.compile(rb"\xe2\x80\x8b|\xef\xbb\xbf(?<=[^\n]...)")
_WORD_JOINER = "\u2060".encode()
_ADDRESSES = (re.compile(rb"://|www\."), re.compile(rb"@"))


@lru_cache(1 << 14)
def _script_of(char: str) -> str:
    """Return the name of the runs that a character may be part of, if any."""
    kind = class_of(char)
    if kind in (LETTER, KATAKANA):
        return re.split("[ -]", unicodedata.name(char, ""))[0]
    return "DIGIT" if kind == DIGIT else ""


class Characters(NamedTuple):
    """The C characters of a text that are not spaces, each with its marks.

    codes: the code points of the whole text. scripts: (C) indices of `names`, whose first is "".
    """

    tokens: TextTokens
    codes: Array
    scripts: Array
    names: list[str]

    @staticmethod
    def of(data: bytes, start: int = 0, end: int | None = None) -> Characters:
        tokens = Tokenizer("characters").tokens(_NO_WIDTH.sub(_WORD_JOINER, data), start, end)
        tokens = tokens._replace(words=Strings(data, tokens.words.starts, tokens.words.ends))
        text = data[start:end].decode("utf-8", "surrogatepass")
        codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
        bases, names = codes[tokens.starts], {"": 0}
        table = np.zeros(int(bases.max(initial=0)) + 1, np.int16)
        table[bases] = 1
        present = table.nonzero()[0]
        table[present] = [
            names.setdefault(_script_of(chr(code)), len(names)) for code in present.tolist()
        ]
        return Characters(tokens, codes, table[bases], list(names))

    def in_runs(self, divided: Sequence[str] = ()) -> Flags:
        """Return whether each continues a run of one script, other than the `divided` ones."""
        whole = np.array([bool(name) and name not in divided for name in self.names])
        joined: Flags = ~self.tokens.spaced & whole[self.scripts]
        joined[1:] &= self.scripts[1:] == self.scripts[:-1]
        return joined

    def units(self, divided: Sequence[str]) -> Units:
        tokens = _merged(self.tokens, ~self.in_runs(divided))
        widths = np.append(tokens.starts[1:] - tokens.ends[:-1], _WIDE)[: len(tokens.starts)]
        gaps = widths.clip(max=_WIDE)
        single = np.flatnonzero(gaps == _SPACE)
        spaces = self.codes[tokens.ends[single]]
        gaps[single[~np.isin(spaces, (0x20, 0xA0, 0x2009, 0x202F))]] = _WIDE
        opens = np.zeros(len(gaps) + 1, bool)
        opens[tokens.starts.searchsorted(np.flatnonzero(np.isin(self.codes, (10, 13))))] = True
        opens[[0, -1]] = True
        gaps[opens[1:]] = _WIDE
        return Units(tokens, gaps, opens.nonzero()[0])


class Units(NamedTuple):
    """U units in P paragraphs. gaps: (U) the space after each. paragraphs: (P + 1) boundaries."""

    tokens: TextTokens
    gaps: Array
    paragraphs: Offsets

    def sequences(self) -> Sentences:
        """Return the paragraphs as input for the CRF.

        Its columns are the unit, the gap after it, and its place: how many units follow before a
        space, up to 3, and whether they are part of a web or mail address.
        """
        words, spaced = self.tokens.words, self.tokens.spaced
        chunks = np.cumsum(spaced) - 1
        lasts = np.flatnonzero(self.gaps != _TOUCHING)
        kinds = np.zeros(len(lasts), np.int64)
        first, stop = int(words.starts[0]), int(words.ends[-1])
        for kind in (2, 1):
            found = [
                each.start() for each in _ADDRESSES[kind - 1].finditer(words.data, first, stop)
            ]
            kinds[chunks[words.starts.searchsorted(found, "right") - 1]] = kind
        left = (lasts[chunks] - np.arange(len(words))).clip(max=3)
        columns = words, _GAPS.take(self.gaps), _PLACES.take(4 * kinds[chunks] + left)
        return Sentences(self.paragraphs, columns)


@dataclass(frozen=True)
class Learnt:
    """crf: the model file of the CRF.

    divided: the scripts whose units are single characters.
    spaces: whether a token may have spaces in it.
    """

    crf: bytes
    divided: tuple[str, ...]
    spaces: bool
    expander: Expander

    def tokens(self, data: bytes, start: int, end: int | None, tagger: UnitTagger) -> TextTokens:
        units = Characters.of(data, start, end).units(self.divided)
        if not len(units.gaps):
            return units.tokens
        labels = np.concatenate([*_tagged(units.sequences(), tagger)])
        closes = (labels > INSIDE) | (units.gaps > (_SPACE if self.spaces else _TOUCHING))
        labels = labels[closes]
        opens = np.append(True, (labels == SENTENCE) | (labels == MULTIWORD_SENTENCE))[:-1]
        tokens = _merged(units.tokens, np.append(True, closes[:-1]))._replace(opens=opens)
        return self._expanded(tokens, np.flatnonzero(labels >= MULTIWORD))

    def _expanded(self, tokens: TextTokens, chosen: Offsets) -> TextTokens:
        """Words that spell their token each cover their part of it, and others all of it."""
        forms = tokens.words.take(chosen).to_texts()
        known = {form: self.expander.words(form) for form in set(forms)}
        counts = np.ones(len(tokens.starts), np.int64)
        counts[chosen] = [len(known[form]) for form in forms]
        if counts.max() == 1:
            return tokens
        owners, firsts = np.repeat(np.arange(len(counts)), counts), offsets_of(counts)[:-1]
        starts, ends, surface = (
            tokens.starts[owners],
            tokens.ends[owners],
            tokens.words.take(owners),
        )
        words, data = tokens.words.take(owners), bytearray(surface.data)
        for at, form in zip(firsts[chosen].tolist(), forms, strict=True):
            spelt = "".join(known[form]) == form
            for word, text in enumerate(known[form], at):
                encoded = text.encode("utf-8", "surrogatepass")
                if spelt:
                    if word > at:
                        starts[word], surface.starts[word] = ends[word - 1], surface.ends[word - 1]
                    ends[word] = starts[word] + len(text)
                    surface.ends[word] = surface.starts[word] + len(encoded)
                words.starts[word], words.ends[word] = len(data), len(data) + len(encoded)
                data += encoded
        continues = np.ones(len(owners), bool)
        continues[firsts] = False
        assert tokens.opens is not None
        return TextTokens(
            Strings(bytes(data), words.starts, words.ends),
            starts,
            ends,
            tokens.spaced[owners] & ~continues,
            tokens.opens[owners] & ~continues,
            Multiwords(surface, continues),
        )

    def to_stored(self) -> dict[str, Array]:
        rest = {"divided": self.divided, "spaces": self.spaces, **self.expander.to_json()}
        text = json.dumps(rest, separators=(",", ":")).encode()
        return {"crf": np.frombuffer(self.crf, np.uint8), "rules": np.frombuffer(text, np.uint8)}

    @staticmethod
    def from_stored(sections: Mapping[str, Array]) -> Learnt:
        rest = json.loads(sections["rules"].tobytes())
        divided, expander = tuple(map(str, rest["divided"])), Expander.from_json(rest)
        return Learnt(sections["crf"].tobytes(), divided, bool(rest["spaces"]), expander)


def _merged(tokens: TextTokens, opening: Flags) -> TextTokens:
    """Join each token that is not `opening` to the one before."""
    firsts = opening.nonzero()[0]
    lasts = np.append(firsts[1:], len(opening))[: len(firsts)] - 1
    words = Strings(tokens.words.data, tokens.words.starts[firsts], tokens.words.ends[lasts])
    return TextTokens(words, tokens.starts[firsts], tokens.ends[lasts], tokens.spaced[firsts])


def _tagged(paragraphs: Sentences, tagger: UnitTagger) -> Iterator[Ids]:
    """Yield the labels a batch at a time, so that the longest paragraph needs no more memory."""

    def batch(first: int) -> Sentences:
        start, stop = max(first - _MARGIN, 0), min(first + _BATCH + _MARGIN, paragraphs.tokens)
        offsets = np.unique(paragraphs.offsets.clip(start, stop)) - start
        return Sentences(offsets, tuple(x.take(slice(start, stop)) for x in paragraphs.columns))

    firsts = range(0, paragraphs.tokens, _BATCH)
    for first, labels in zip(firsts, tagger(map(batch, firsts)), strict=True):
        yield labels[min(first, _MARGIN) :][:_BATCH]
