"""The raw text of a treebank: its sentences as they were written, joined into paragraphs."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from crftag.corpus.tokenizer import is_unspaced

_CLOSING = frozenset(".,;:!?%…،؛؟۔।॥。，、；：！？")


class WrittenToken(NamedTuple):
    """after: the white space that follows. words: those of a multiword token, or else none."""

    form: str
    after: str
    words: Sequence[str] = ()


class WrittenSentence(NamedTuple):
    """opens: whether it starts a paragraph or a document."""

    tokens: Sequence[WrittenToken]
    opens: bool = False

    @property
    def size(self) -> int:
        return sum(len(token.form) + len(token.after) for token in self.tokens)


def paragraphs(sentences: Iterable[WrittenSentence]) -> Iterator[list[WrittenSentence]]:
    paragraph: list[WrittenSentence] = []
    for sentence in sentences:
        if sentence.opens and paragraph:
            yield paragraph
            paragraph = []
        paragraph.append(sentence)
    if paragraph:
        yield paragraph


def text_of(paragraph: Sequence[WrittenSentence]) -> str:
    tokens = [token for sentence in paragraph for token in sentence.tokens]
    return "".join(token.form + token.after for token in tokens[:-1]) + tokens[-1].form


def touching_share(sentences: Iterable[WrittenSentence]) -> float:
    """Return the share of the tokens inside sentences that no space follows."""
    gaps = [token.after for sentence in sentences for token in sentence.tokens[:-1]]
    return gaps.count("") / max(len(gaps), 1)


def with_usual_spacing(sentence: WrittenSentence) -> WrittenSentence:
    """Remove the spaces that writing seldom has: inside punctuation, and between ideographs."""
    tokens, quoting = list(sentence.tokens), False
    for at, (token, following) in enumerate(pairwise(sentence.tokens)):
        quoting ^= token.form == '"'
        last, first = token.form[-1:], following.form[:1]
        opening = len(token.form) == 1 and unicodedata.category(last) in ("Ps", "Pi")
        closing = len(following.form) == 1 and unicodedata.category(first) in ("Pe", "Pf")
        closing |= _CLOSING.issuperset(following.form)
        quotes = quoting and '"' in (token.form, following.form)
        if opening or closing or quotes or is_unspaced(last) or is_unspaced(first):
            tokens[at] = token._replace(after="")
    return sentence._replace(tokens=tokens)
