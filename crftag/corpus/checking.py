"""Counting a corpus, and finding what is wrong with it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import blake2b
from itertools import pairwise

import numpy as np

from crftag import kernels, schemes
from crftag.corpus import slips
from crftag.corpus.block import Block
from crftag.corpus.composing import nfc
from crftag.corpus.layout import Layout
from crftag.display import counted, quoted
from crftag.kernels.arrays import Array, Ids, Strings

Place = tuple[str | None, int]
_LONG_SENTENCE = 2000


@dataclass(frozen=True)
class Problem:
    file: str | None
    line: int | None
    kind: str
    message: str


@dataclass(frozen=True)
class Overlap:
    """A corpus beside a training corpus."""

    unknown_words: int
    unknown_word_rate: float
    unseen_labels: dict[str, int]
    shared_sentences: int


@dataclass
class Values:
    """The distinct values of a column, with their counts and where each first occurs."""

    counts: Counter[str] = field(default_factory=Counter)
    places: dict[str, Place] = field(default_factory=dict)

    def add(self, block: Block, column: Strings) -> tuple[Ids, list[str]]:
        ids, distinct = kernels.text.intern(column)
        texts = distinct.to_texts()
        _, firsts, counts = np.unique(ids, return_index=True, return_counts=True)
        for text, first, count in zip(texts, firsts.tolist(), counts.tolist(), strict=True):
            if text not in self.places:
                self.places[text] = _place(block, first)
            self.counts[text] += count
        return ids, texts


class Census:
    """All that is counted in one pass over a corpus. With `digests`, its sentences are noted."""

    def __init__(self, digests: bool = False) -> None:
        self._digesting = digests
        self.layouts: dict[str | None, Layout] = {}
        self.sentences = self.tokens = 0
        self.words, self.labels = Values(), Values()
        self.digests: list[tuple[bytes, Place]] = []
        self._long: list[Problem] = []
        self._steps = np.zeros(schemes.STEPS, np.int64)
        self._sequences: list[tuple[str | None, list[str], Ids, Array, Array]] = []

    @property
    def scheme(self) -> str:
        return schemes.choose(list(self.labels.counts), self._steps, tolerant=True)

    def add(self, block: Block) -> Block:
        self.layouts[block.sentences.source] = block.layout
        if len(block.sentences):
            self._count(block)
        return block

    def _count(self, block: Block) -> None:
        sentences, offsets = block.sentences, block.sentences.offsets
        assert block.words is not None and sentences.lines is not None
        self.sentences += len(sentences)
        self.tokens += sentences.tokens
        ids, words = self.words.add(block, block.words)
        if self._digesting:
            plain = np.array([nfc(word) for word in words], object)[ids].tolist()
            for start, stop in pairwise(offsets.tolist()):
                digest = blake2b("\0".join(plain[start:stop]).encode(), digest_size=12).digest()
                self.digests.append((digest, _place(block, start)))
        for index in np.flatnonzero(np.diff(offsets) > _LONG_SENTENCE).tolist():
            length = counted(offsets[index + 1] - offsets[index], "token")
            message = f"a sentence of {length}; are its breaks missing?"
            self._long.append(Problem(*_place(block, offsets[index]), "long-sentence", message))
        if sentences.labels is not None:
            ids, names = self.labels.add(block, sentences.labels)
            self._steps += schemes.count_steps(names, ids, offsets)
            self._sequences.append((sentences.source, names, ids, offsets, sentences.lines))

    def problems(self, training: Census | None = None) -> list[Problem]:
        """Return the problems in the order of the files and their lines."""
        found = [*self._illegal_steps(), *self._odd_values(), *self._long]
        if training is not None:
            for label in self.overlap(training).unseen_labels:
                message = f"the label {quoted(label)} is not in the training corpus"
                found.append(Problem(*self.labels.places[label], "unseen-label", message))
            seen = dict(reversed(training.digests))
            for digest, place in self.digests:
                if digest in seen:
                    message = "the sentence is also at {}:{}".format(*seen[digest])
                    found.append(Problem(*place, "shared-sentence", message))
        order = list(self.layouts)
        return sorted(found, key=lambda problem: (order.index(problem.file), problem.line or 0))

    def overlap(self, training: Census) -> Overlap:
        known = set(map(nfc, training.words.counts))
        unknown = sum(n for word, n in self.words.counts.items() if nfc(word) not in known)
        seen = dict(training.digests)
        return Overlap(
            unknown,
            unknown / max(self.tokens, 1),
            {
                name: n
                for name, n in self.labels.counts.items()
                if name not in training.labels.counts
            },
            sum(digest in seen for digest, _ in self.digests),
        )

    def _illegal_steps(self) -> Iterator[Problem]:
        scheme = self.scheme
        if not schemes.count_faults(self._steps, scheme):
            return
        for source, names, ids, offsets, lines in self._sequences:
            grammar = schemes.grammar(names, scheme)
            firsts, lasts = offsets[:-1], offsets[1:] - 1
            follows = ~grammar.pairs[ids[:-1], ids[1:]]
            follows[lasts[:-1]] = False
            faults = [
                *((at, "open a sentence") for at in firsts[~grammar.first[ids[firsts]]]),
                *((at + 1, f"follow {names[ids[at]]}") for at in np.flatnonzero(follows)),
                *((at, "end a sentence") for at in lasts[~grammar.last[ids[lasts]]]),
            ]
            for at, what in faults:
                message = f"{names[ids[at]]} cannot {what} in {scheme.upper()}"
                yield Problem(source, int(lines[at]), "illegal-sequence", message)

    def _odd_values(self) -> Iterator[Problem]:
        counts, places = self.labels.counts, self.labels.places
        for label, kind, message in slips.in_labels(counts, self.scheme):
            yield Problem(*places[label], kind, message)
        for text, place in [*self.words.places.items(), *places.items()]:
            if not text.isascii() and (why := slips.in_decoding(text)):
                yield Problem(*place, "encoding", f"{quoted(text)} looks wrongly decoded: {why}")
        if what := slips.in_words(self.words.counts):
            message = f"{what}; remove it, or the model will not know plain words"
            yield Problem(*next(iter(self.words.places.values())), "word-column", message)
        for suspect, why in (
            (len(counts) == 1 and self.tokens > 20, "every token has the same label"),
            (len(counts) > max(len(self.words.counts), 20), "labels outnumber distinct words"),
        ):
            if suspect:
                message = f"{why}; is another --label-column meant?"
                yield Problem(*next(iter(places.values())), "label-column", message)


def _place(block: Block, token: int) -> Place:
    return block.sentences.source, block.sentences.line(token) or 0
