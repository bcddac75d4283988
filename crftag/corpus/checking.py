"""Corpus statistics, and the problems that `crftag check` reports."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from hashlib import blake2b
from itertools import pairwise

import numpy as np

from crftag import kernels
from crftag.corpus.block import Block
from crftag.corpus.layout import Layout
from crftag.display import counted, quoted
from crftag.kernels.arrays import Array, Ids, Strings
from crftag.labels import corpus_scheme, schemes
from crftag.normalization import nfc, normalized

Place = tuple[str | None, int]
_LONG_SENTENCE = 2000
_RESEMBLANCES = {
    "label-case": "differs only in case or form from",
    "label-typo": "may be a typo for",
}
_AFFIXES = {
    r"[a-z-]{2,12}:.+": "every word starts with a prefix",
    r"\D\d+|\d{2,}": "every word is a character and a number",
}


@dataclass(frozen=True)
class Finding:
    file: str | None
    line: int | None
    kind: str
    message: str


@dataclass(frozen=True)
class Overlap:
    """How a corpus compares with a training corpus."""

    unknown_words: int
    unknown_word_rate: float
    unseen_labels: dict[str, int]
    shared_sentences: int


@dataclass
class ValueCounts:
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


class CorpusCounts:
    """Statistics from one pass over a corpus. With `digests`, each sentence is also hashed.

    texts, types, left_out: of texts with offsets: their number, their own spans by type, and the
        items left out by reason.
    scheme: that of the labels. None detects it.
    """

    def __init__(self, digests: bool = False, scheme: str | None = None) -> None:
        self._digesting, self._scheme = digests, scheme
        self.layouts: dict[str | None, Layout] = {}
        self.sentences = self.tokens = 0
        self.words, self.labels = ValueCounts(), ValueCounts()
        self.digests: list[tuple[bytes, Place]] = []
        self.texts = 0
        self.types: Counter[str] = Counter()
        self.left_out: Counter[str] = Counter()
        self._found: list[Finding] = []
        self._steps = np.zeros(schemes.STEPS, np.int64)
        self._sequences: list[tuple[str | None, list[str], Ids, Array, Array]] = []

    @property
    def scheme(self) -> str:
        return self._scheme or schemes.choose(list(self.labels.counts), self._steps, tolerant=True)

    def add(self, block: Block) -> Block:
        self.layouts[block.sentences.source] = block.layout
        if (whole := block.sentences.whole) is not None:
            self.texts += len(whole)
            self.types.update(nfc(span.type) for item in whole.items for span in item.spans or ())
            self.left_out.update(item.reason for item in whole.left_out)
            self._found += (Finding(*repair) for repair in whole.repairs)
        if len(block.sentences):
            self._count(block)
        return block

    def _count(self, block: Block) -> None:
        sentences, offsets = block.sentences, block.sentences.offsets
        assert sentences.words is not None and sentences.lines is not None
        self.sentences += len(sentences)
        self.tokens += sentences.tokens
        ids, words = self.words.add(block, sentences.words)
        if self._digesting:
            plain = np.array([nfc(word) for word in words], object)[ids].tolist()
            for start, stop in pairwise(offsets.tolist()):
                digest = blake2b("\0".join(plain[start:stop]).encode(), digest_size=12).digest()
                self.digests.append((digest, _place(block, start)))
        too_long = np.diff(offsets) > _LONG_SENTENCE
        for index in np.flatnonzero(too_long).tolist() if sentences.whole is None else ():
            length = counted(offsets[index + 1] - offsets[index], "token")
            message = f"a sentence of {length}; are sentence breaks missing?"
            self._found.append(Finding(*_place(block, offsets[index]), "long-sentence", message))
        if sentences.labels is not None:
            ids, names = self.labels.add(block, sentences.labels)
            self._steps += schemes.count_steps(names, ids, offsets)
            self._sequences.append((sentences.source, names, ids, offsets, sentences.lines))

    def problems(self, training: CorpusCounts | None = None) -> list[Finding]:
        """Return the problems in the order of the files and their lines."""
        found = [*self._illegal_steps(), *self._suspect_values(), *self._found]
        if training is not None:
            for label in self.overlap(training).unseen_labels:
                message = f"the label {quoted(label)} is not in the training corpus"
                found.append(Finding(*self.labels.places[label], "unseen-label", message))
            seen = dict(reversed(training.digests))
            for digest, place in self.digests:
                if digest in seen:
                    message = "the sentence is also at {}:{}".format(*seen[digest])
                    found.append(Finding(*place, "shared-sentence", message))
        order = {file: at for at, file in enumerate(self.layouts)}
        return sorted(found, key=lambda problem: (order[problem.file], problem.line or 0))

    def overlap(self, training: CorpusCounts) -> Overlap:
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

    def _illegal_steps(self) -> Iterator[Finding]:
        scheme = self.scheme
        if not schemes.count_faults(self._steps, scheme):
            return
        for source, names, ids, offsets, lines in self._sequences:
            grammar = schemes.grammar(names, scheme)
            firsts, lasts = offsets[:-1], offsets[1:] - 1
            follows = ~grammar.pairs[ids[:-1], ids[1:]]
            follows[lasts[:-1]] = False
            faults = [
                *((at, "start a sentence") for at in firsts[~grammar.first[ids[firsts]]]),
                *((at + 1, f"follow {names[ids[at]]}") for at in np.flatnonzero(follows)),
                *((at, "end a sentence") for at in lasts[~grammar.last[ids[lasts]]]),
            ]
            for at, what in faults:
                message = f"{names[ids[at]]} cannot {what} in {scheme.upper()}"
                yield Finding(source, int(lines[at]), "illegal-sequence", message)

    def _suspect_values(self) -> Iterator[Finding]:
        counts, places = self.labels.counts, self.labels.places
        for label, kind, message in _suspect_labels(counts, self._steps, self.scheme):
            yield Finding(*places[label], kind, message)
        for text, place in [*self.words.places.items(), *places.items()]:
            if not text.isascii() and (why := _mojibake(text)):
                yield Finding(*place, "encoding", f"{quoted(text)} looks wrongly decoded: {why}")
        if what := _word_affix(self.words.counts):
            message = f"{what}; remove it, or the model will not know plain words"
            yield Finding(*next(iter(self.words.places.values())), "word-column", message)
        for source, layout in self.layouts.items():
            if layout.label_doubt:
                yield Finding(source, layout.skipped_lines + 1, "label-column", layout.label_doubt)
        for suspect, why in (
            (len(counts) == 1 and self.tokens > 20, "every token has the same label"),
            (len(counts) > max(len(self.words.counts), 20), "labels outnumber distinct words"),
        ):
            if suspect and not self.texts:
                message = f"{why}; is the --label-column right?"
                yield Finding(*next(iter(places.values())), "label-column", message)


def _place(block: Block, token: int) -> Place:
    return block.sentences.source, block.sentences.line(token) or 0


def _suspect_labels(
    counts: Counter[str], steps: Array, scheme: str
) -> Iterator[tuple[str, str, str]]:
    """Yield each suspect label, the kind of problem, and a message."""
    names, invalid = list(counts), set[str | None]()
    if scheme != "none":
        invalid = {n for n in schemes.invalid_labels(names, scheme) if not schemes.parse(n, scheme)}
        invalid.discard(corpus_scheme.other_outside_name(names))
        invalid.update(corpus_scheme.foreign_labels(names, steps, scheme))
    # A span label is judged by its type, so that a rare I-LOC is not taken for a typo of B-LOC.
    stems = {name: (schemes.parse(name, scheme) or ("", name))[1] for name in counts}
    totals: Counter[str] = Counter()
    for name, count in counts.items():
        totals[stems[name]] += count
    commonest: dict[str, str] = {}
    for name, count in counts.most_common():
        kind, like = "label-case", commonest.setdefault(_folded(name), name)
        if like == name:
            kind, stem = _intended(stems[name], totals)
            like = stem.join(name.rsplit(stems[name], 1)) if stem and stems[name] else ""
        label = f"the label {quoted(name)} ({counted(count, 'time')})"
        if like:
            yield name, kind, f"{label} {_RESEMBLANCES[kind]} {quoted(like)}"
        elif name in invalid:
            yield name, "label-typo", f"{label} is not valid in {scheme.upper()}"


def _folded(label: str) -> str:
    folded = normalized("NFKC", label).casefold().replace("_", "-")
    return "".join(char for char in folded if unicodedata.category(char) not in ("Cf", "Zs"))


def _intended(stem: str, totals: Counter[str]) -> tuple[str, str]:
    """Return the kind of problem, and the commoner label or type that a rare one resembles."""
    count = totals[stem]
    if stem == "0" and totals["O"] > count:
        return "label-typo", "O"
    # In a rich tag set, many labels differ by one letter, and many are rare.
    for other, other_count in totals.most_common(60):
        if other_count > count and other != stem and _folded(other) == _folded(stem):
            return "label-case", other
        rare = count <= 5 and other_count >= 5 * count and len(totals) <= 60
        if rare and _is_one_edit(stem, other):
            return "label-typo", other
    return "", ""


def _is_one_edit(typed: str, meant: str) -> bool:
    """Whether one character is inserted, deleted or changed, or two adjacent ones are swapped."""
    if len(meant) < 3 or len(typed) > 100 or abs(len(typed) - len(meant)) > 1:
        return False
    edits = [op for op in SequenceMatcher(None, typed, meant).get_opcodes() if op[0] != "equal"]
    if len(edits) == 1:
        _, start, stop, other_start, other_stop = edits[0]
        return max(stop - start, other_stop - other_start) == 1
    swaps = (
        typed[:at] + typed[at + 1] + typed[at] + typed[at + 2 :] for at in range(len(typed) - 1)
    )
    return meant in swaps


def _word_affix(words: Collection[str]) -> str:
    """Describe a prefix or suffix on every word that new text will lack, or return nothing."""
    if len(words) >= 10 and not all(map(str.isdigit, words)):
        for pattern, what in _AFFIXES.items():
            if all(re.fullmatch(pattern, word) for word in words):
                return f"{what}, as in {quoted(next(iter(words)))}"
    return ""


def _mojibake(text: str) -> str:
    """Return why non-ASCII text looks wrongly decoded, or nothing."""
    if "\ufffd" in text:
        return "it has a replacement character"
    for encoding in ("cp1252", "latin-1"):
        try:
            return f"it may be {quoted(text.encode(encoding).decode())}, read as {encoding}"
        except UnicodeError:
            continue
    return "it has a control character" if any("\x80" <= char <= "\x9f" for char in text) else ""
