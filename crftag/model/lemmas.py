"""What the labels of a layer of lemmas mean: edits, and the listed lemmas of irregular words."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from crftag import kernels
from crftag.kernels.arrays import Array, Flags, Ids, Strings
from crftag.labels.edits import CASES, Edit, cases_for, distinct_words, edit_of, map_pairs

MIN_WORDS = 2  # An edit of fewer distinct words is irregular.
MAX_EDITS = 1000
MAX_LISTED = 20  # lemmas of one word
CACHED_WORDS = 1 << 16
_Kind: TypeAlias = tuple[object, ...]
_LISTED = {f"listed{rank + 1}": rank for rank in range(MAX_LISTED)}
_LISTED_LABELS = tuple(_LISTED)


@dataclass(frozen=True, eq=False)
class Lemmatizer:
    """edits: by label.

    listed: for each irregular word, in lower case, all its lemmas in training, commonest first.
        Its labels are `listed1`, `listed2` and so on, and no edit is chosen for it.
    """

    edits: Mapping[str, Edit]
    listed: Mapping[str, Sequence[str]]

    @staticmethod
    def learn(pairs: Counter[tuple[str, str]], earlier: Lemmatizer | None = None) -> Lemmatizer:
        """pairs: the counts of (word, lemma). The labels of `earlier` keep their meaning."""
        found = {pair: edit_of(*pair) for pair, _ in pairs.most_common()}
        fitting = {pair: edit for pair, edit in found.items() if edit.applies_to(pair[0])}
        uses = dict.fromkeys((edit, word.lower()) for (word, _), edit in fitting.items())
        counts = Counter(edit for edit, _ in uses).most_common(MAX_EDITS)
        regular = dict.fromkeys(earlier.edits.values() if earlier else ())
        regular |= {edit: None for edit, count in counts if count >= MIN_WORDS}
        listed = {word: list(own) for word, own in earlier.listed.items()} if earlier else {}
        for pair in found:
            if fitting.get(pair) not in regular:
                listed.setdefault(pair[0].lower(), [])
        for word, lemma in found:
            own = listed.get(word.lower())
            if own is not None and lemma not in own and len(own) < MAX_LISTED:
                own.append(lemma)
        return Lemmatizer({edit.label: edit for edit in regular}, listed)

    def label_of(self, word: str, lemma: str) -> str:
        """Return the label that gives this lemma. It may be an edit that no model has."""
        own = self.listed.get(word.lower(), ())
        return _LISTED_LABELS[own.index(lemma)] if lemma in own else edit_of(word, lemma).label

    def lemma_of(self, word: str, label: str) -> str:
        """Return what a label makes of a word: the word itself, if the label does not apply."""
        if label in _LISTED:
            own = self.listed.get(word.lower(), ())
            return own[_LISTED[label]] if _LISTED[label] < len(own) else word
        edit = self.edits.get(label)
        return word if edit is None else edit.apply(word)

    def parts_of(self, label: str) -> list[str]:
        return self.edits[label].parts if label in self.edits else []

    def labels(self, words: Strings, lemmas: Strings) -> Strings:
        ids, distinct = kernels.text.intern(lemmas)
        names, places = map_pairs(self.label_of, words, distinct.to_texts(), ids)
        return Strings.from_texts(names).take(places)

    def lemmas(self, words: Strings, names: Sequence[str], ids: Ids) -> tuple[list[str], Ids]:
        """Return the lemmas that the labels `names[ids]` give, and each word's number in them."""
        return map_pairs(self.lemma_of, words, names, ids)

    def allowed(self, words: Strings, labels: Sequence[str]) -> tuple[Flags, Ids]:
        """Return (K, L) sets of the labels that apply, and for each word the number of its set.

        If none applies to a word, all are allowed, and its lemma is the word itself.
        """
        ids, distinct = distinct_words(words)
        known = self._sets.setdefault(tuple(labels), {})
        if len(known) > CACHED_WORDS:
            known.clear()
        columns, numbers = {label: at for at, label in enumerate(labels)}, dict[bytes, int]()

        def set_of(word: str) -> bytes:
            if (flags := known.get(kind := self._kind(word))) is None:
                found = [columns[label] for label in self._labels_for(word) if label in columns]
                row = bytearray(len(labels))
                for at in found or range(len(labels)):
                    row[at] = True
                flags = known[kind] = known.setdefault(bytes(row), bytes(row))
            known[word] = flags
            return flags

        choices = [numbers.setdefault(known.get(x) or set_of(x), len(numbers)) for x in distinct]
        sets = np.frombuffer(b"".join(numbers), bool).reshape(len(numbers), len(labels))
        return sets, np.array(choices, np.int32)[ids]

    @cached_property
    def _sets(self) -> dict[tuple[str, ...], dict[str | _Kind | bytes, bytes]]:
        """For some labels, the flags of each word and kind. Equal flags are stored once."""
        return {}

    @cached_property
    def _by_end(self) -> dict[str, list[str]]:
        """The labels of the edits that remove each end, and none for the other ends' own ends."""
        table: dict[str, list[str]] = {"": []}
        for label, edit in self.edits.items():
            end = "" if edit.case == "keep" else edit.old_end
            for at in range(len(end)):
                table.setdefault(end[at:], [])
            table[end].append(label)
        return table

    @cached_property
    def _starts(self) -> frozenset[str]:
        starts = [edit.old_start for edit in self.edits.values()]
        return frozenset(start[:size] for start in starts for size in range(1, len(start) + 1))

    def _kind(self, word: str) -> _Kind:
        """Return all that decides which labels apply to a word, so that many words share a set."""
        lower, cases = word.lower(), cases_for(word)
        if lower in self.listed:
            return (len(self.listed[lower]),)
        if "keep" in cases:
            return ("keep", word)
        ends, starts, size, start, end = self._by_end, self._starts, len(lower), 0, 0
        while end < size and lower[size - end - 1 :] in ends:
            end += 1
        while start < size and lower[: start + 1] in starts:
            start += 1
        return len(cases), lower[:start], lower[size - end :], min(size, start + end + 1)

    def _labels_for(self, word: str) -> Sequence[str]:
        lower = word.lower()
        if lower in self.listed:
            return _LISTED_LABELS[: len(self.listed[lower])]
        found, at = [], len(lower)
        while at >= 0 and lower[at:] in self._by_end:
            found += [x for x in self._by_end[lower[at:]] if self.edits[x].applies_to(word)]
            at -= 1
        return found

    def to_stored(self) -> Array:
        stored = {"edits": list(self.edits.values()), "listed": self.listed}
        return np.frombuffer(json.dumps(stored, separators=(",", ":")).encode(), np.uint8)

    @staticmethod
    def from_stored(section: Array) -> Lemmatizer:
        """Raise ValueError, TypeError or LookupError for a section that is inconsistent."""
        stored = json.loads(section.tobytes())
        edits, listed = [Edit(*each) for each in stored["edits"]], dict(stored["listed"])
        lists = all(isinstance(own, list) and 0 < len(own) <= MAX_LISTED for own in listed.values())
        if not lists or not all(edit.case in CASES for edit in edits):
            raise ValueError("lemmas")
        "".join(text for texts in (*edits, *listed.values()) for text in texts)
        return Lemmatizer({edit.label: edit for edit in edits}, listed)
