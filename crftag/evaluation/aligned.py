"""Scores of two CoNLL-U files that split the same characters in different ways.

The measures are those of the CoNLL 2018 shared task. Tokens and sentences are right if they cover
the same characters. So are words, except where either file has a multiword token: there the words
are paired by the longest common subsequence of their forms.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from crftag.corpus.block import Block, named
from crftag.corpus.layout import ReadOptions
from crftag.corpus.reading import read
from crftag.corpus.tokenizer import is_space
from crftag.corpus.treebank import WrittenSentence
from crftag.display import printable, quoted
from crftag.errors import CorpusError
from crftag.evaluation.scores import Counts
from crftag.evaluation.sources import UD_LAYERS
from crftag.files import name_of
from crftag.normalization import nfc, normalized

# The shared task scores these features and no others.
_UNIVERSAL = {
    *("Abbr", "Animacy", "Aspect", "Case", "Definite", "Degree", "Evident", "Foreign", "Gender"),
    *("Mood", "NumType", "Number", "Person", "Polarity", "Polite", "Poss", "PronType", "Reflex"),
    *("Tense", "VerbForm", "Voice"),
}
_SHOWN = 20  # characters of a difference


class Word(NamedTuple):
    """start, end: of its token, among the characters that are not spaces. values: by layer."""

    start: int
    end: int
    in_multiword: bool
    form: str
    line: int
    values: tuple[str, ...]


@dataclass
class Treebank:
    """A whole file. forms: of its tokens, decomposed and without spaces."""

    source: str
    written: list[WrittenSentence] = field(default_factory=list)
    forms: list[str] = field(default_factory=list)
    words: list[Word] = field(default_factory=list)
    tokens: list[tuple[int, int]] = field(default_factory=list)
    sentences: list[tuple[int, int]] = field(default_factory=list)

    @staticmethod
    def read(path: str, encoding: str | None = None) -> Treebank:
        treebank = Treebank(name_of(path))
        for block in read(path, ReadOptions("conllu", encoding, written=True), labels="optional"):
            treebank._add(block)
        return treebank

    def _add(self, block: Block) -> None:
        written, lines = block.sentences.written, block.sentences.lines
        assert written is not None and lines is not None
        rows = zip(
            lines.tolist(),
            zip(*(_values(block, name) for name in UD_LAYERS), strict=True),
            strict=True,
        )
        end = self.tokens[-1][1] if self.tokens else 0
        for sentence in written:
            first = end
            for token in sentence.tokens:
                form = normalized("NFD", token.form)
                if not form.isalnum():
                    form = "".join(char for char in form if not is_space(char))
                start, end = end, end + len(form)
                self.forms.append(form)
                self.tokens.append((start, end))
                for word, row in zip(token.words or [form], rows, strict=False):
                    lower = normalized("NFD", word).lower()
                    self.words.append(Word(start, end, bool(token.words), lower, *row))
            self.sentences.append((first, end))
        self.written += written

    def line_at(self, character: int) -> int | None:
        at = bisect_right(self.words, character, key=lambda word: word.end)
        return self.words[min(at, len(self.words) - 1)].line if self.words else None


def _values(block: Block, name: str) -> list[str]:
    at = named(name, block.layout.names)
    cells = ["_"] * block.sentences.tokens if at is None else block.cells.column(at).to_texts()
    scored = {
        cell: _universal(cell) if name == "feats" else normalized("NFD", cell) for cell in {*cells}
    }
    return [scored[cell] for cell in cells]


def _universal(features: str) -> str:
    return "|".join(sorted(x for x in features.split("|") if x.partition("=")[0] in _UNIVERSAL))


@dataclass(frozen=True)
class AlignedScores:
    """counts: of `tokens`, `sentences`, `words` and each of `UD_LAYERS`."""

    counts: dict[str, Counts]

    def to_json(self) -> dict[str, Any]:
        return {name: counts.to_json() for name, counts in self.counts.items()}


def score(gold: Treebank, predicted: Treebank) -> AlignedScores:
    if not gold.words:
        raise CorpusError("there are no sentences to score", "Give a CoNLL-U file.", gold.source)
    _check_characters(gold, predicted)
    pairs = [(ours.values, theirs.values) for ours, theirs in _paired(gold.words, predicted.words)]

    def of_words(correct: int) -> Counts:
        return Counts(correct=correct, predicted=len(predicted.words), support=len(gold.words))

    counts = {
        "tokens": _of_spans(gold.tokens, predicted.tokens),
        "sentences": _of_spans(gold.sentences, predicted.sentences),
        "words": of_words(len(pairs)),
    }
    for at, name in enumerate(UD_LAYERS):
        unscored = "_" if name == "lemma" else None
        counts[name] = of_words(sum(ours[at] in (theirs[at], unscored) for ours, theirs in pairs))
    return AlignedScores(counts)


def _of_spans(gold: Sequence[tuple[int, int]], predicted: Sequence[tuple[int, int]]) -> Counts:
    correct = (Counter(gold) & Counter(predicted)).total()
    return Counts(correct=correct, predicted=len(predicted), support=len(gold))


def _check_characters(gold: Treebank, predicted: Treebank) -> None:
    ours, theirs = "".join(gold.forms), "".join(predicted.forms)
    if ours == theirs:
        return
    differing = (at for at, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b)
    at = next(differing, min(len(ours), len(theirs)))
    # From the start of the word, so that the place can be recognised.
    token = min(bisect_right(gold.tokens, at, key=lambda span: span[1]), len(gold.tokens) - 1)
    first = max(gold.tokens[token][0], at - _SHOWN) if at < min(len(ours), len(theirs)) else at

    def found(text: str) -> str:
        shown = nfc(text[first : at + _SHOWN])
        return f"has {quoted(shown)}" if at < len(text) else "ends"

    raise CorpusError(
        f"the characters differ: this file {found(theirs)}"
        f" where {printable(gold.source)}:{gold.line_at(at)} {found(ours)}",
        "Apart from spaces, the tokens of both files must spell the same text.",
        predicted.source,
        predicted.line_at(at),
    )


def _paired(gold: Sequence[Word], predicted: Sequence[Word]) -> Iterator[tuple[Word, Word]]:
    g = p = 0
    while g < len(gold) and p < len(predicted):
        ours, theirs = gold[g], predicted[p]
        if ours.in_multiword or theirs.in_multiword:
            # A plain word that starts before the multiword token is not compared with its words.
            g += not ours.in_multiword and ours.start < theirs.start
            p += not theirs.in_multiword and theirs.start < ours.start
            end = (ours if ours.in_multiword else theirs).end
            next_g, next_p = _after_multiwords(gold, predicted, g, p, end)
            yield from _common_subsequence(gold[g:next_g], predicted[p:next_p])
            g, p = next_g, next_p
        elif (ours.start, ours.end) == (theirs.start, theirs.end):
            yield ours, theirs
            g, p = g + 1, p + 1
        elif ours.start <= theirs.start:
            g += 1
        else:
            p += 1


def _after_multiwords(
    gold: Sequence[Word], predicted: Sequence[Word], g: int, p: int, end: int
) -> tuple[int, int]:
    """Pass the words up to `end`, which moves on with each multiword token that crosses it."""
    places, files = [g, p], (gold, predicted)
    while True:
        heads = [
            (words[at], side)
            for side, (words, at) in enumerate(zip(files, places, strict=True))
            if at < len(words)
        ]
        if not any(word.start < end if word.in_multiword else word.end <= end for word, _ in heads):
            return places[0], places[1]
        word, side = min(heads, key=lambda head: head[0].start)
        places[side] += 1
        if word.in_multiword:
            end = max(end, word.end)


def _common_subsequence(
    gold: Sequence[Word], predicted: Sequence[Word]
) -> Iterator[tuple[Word, Word]]:
    # longest[g][p] is the length for gold[g:] and predicted[p:].
    longest = [[0] * (len(predicted) + 1) for _ in range(len(gold) + 1)]
    for g in reversed(range(len(gold))):
        row, below = longest[g], longest[g + 1]
        for p in reversed(range(len(predicted))):
            same = gold[g].form == predicted[p].form
            row[p] = below[p + 1] + 1 if same else max(below[p], row[p + 1])
    g = p = 0
    while g < len(gold) and p < len(predicted):
        if gold[g].form == predicted[p].form:
            yield gold[g], predicted[p]
            g, p = g + 1, p + 1
        elif longest[g + 1][p] == longest[g][p]:
            g += 1
        else:
            p += 1
