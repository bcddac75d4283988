"""Label constraints from the input: one label, a choice such as `A|B`, or `?` for any."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from crftag import kernels
from crftag.corpus.sentences import Sentences
from crftag.display import quoted
from crftag.errors import CorpusError
from crftag.kernels.arrays import Flags, Ids, Strings
from crftag.kernels.lattice import Lattice

if TYPE_CHECKING:
    from crftag.model.lemmas import Lemmatizer

_BLANKS = ("_", "")  # empty cells in CoNLL-U and spreadsheets, unless the model has such a label
_SHOWN_LABELS = 12


class Constraints(NamedTuple):
    """Token t may have the labels `sets[choices[t]]`, which it spells `texts[choices[t]]`."""

    sentences: Sentences
    choices: Ids
    texts: list[str]
    sets: Flags

    @staticmethod
    def parse(given: Strings, labels: Sequence[str], sentences: Sentences) -> Constraints:
        choices, distinct = kernels.text.intern(given)
        texts = distinct.to_texts()
        numbers = {name: number for number, name in enumerate(labels)}
        sets = np.zeros((len(texts), len(labels)), bool)
        for choice, text in enumerate(texts):
            if text == "?" or (text in _BLANKS and text not in numbers):
                sets[choice] = True
            elif names := _alternatives(text, numbers):
                sets[choice, [numbers[name] for name in names]] = True
            else:
                raise _unknown(text, labels, sentences, int((choices == choice).argmax()))
        return Constraints(sentences, choices, texts, sets)

    @staticmethod
    def of_lemmas(lemmas: Lemmatizer, labels: Sequence[str], sentences: Sentences) -> Constraints:
        """Allow only the edits that apply to each word."""
        assert sentences.words is not None
        sets, choices = lemmas.allowed(sentences.words, labels)
        return Constraints(sentences, choices, ["?"] * len(sets), sets)

    def impossible(self, lattice: Lattice, sentence: int) -> CorpusError:
        """Return the error for a sentence with no legal path, at the first unreachable token."""
        start, end = lattice.offsets[sentence : sentence + 2].tolist()
        count = lattice.labels
        pairs = np.isfinite(lattice.bigrams[:, :count])
        reached, token, where = np.isfinite(lattice.start[:count]), start, "end a sentence"
        for token in range(start, end):
            reached &= np.isfinite(lattice.scores[token, :count])
            if not reached.any():
                where = "start a sentence" if token == start else f"follow {self._at(token - 1)}"
                break
            reached = pairs[reached].max(axis=0)
        return CorpusError(
            f"the given label {self._at(token)} cannot {where} here in well-formed spans",
            "Correct the given labels, put ? for them, or use --unconstrained.",
            self.sentences.source,
            self.sentences.line(token),
        )

    def _at(self, token: int) -> str:
        return quoted(self.texts[self.choices[token]])


def _alternatives(text: str, labels: dict[str, int]) -> list[str] | None:
    """Return the labels that `A|B` names. A label may contain bars: the longest wins."""
    parts = text.split("|")
    longest = 1 + max(name.count("|") for name in labels)
    # For each position, from the end: the label that starts there, and where it ends.
    splits: dict[int, tuple[str, int]] = {}
    for start in reversed(range(len(parts))):
        for end in range(start + 1, min(start + longest, len(parts)) + 1):
            name = "|".join(parts[start:end])
            if name in labels and (end == len(parts) or end in splits):
                splits[start] = name, end
    names, start = [], 0
    while start in splits:
        name, start = splits[start]
        names.append(name)
    return names or None


def _unknown(text: str, labels: Sequence[str], sentences: Sentences, token: int) -> CorpusError:
    name = next((part for part in text.split("|") if part not in labels), text)
    listed = ", ".join(labels[:_SHOWN_LABELS]) + (", ..." if len(labels) > _SHOWN_LABELS else "")
    return CorpusError(
        f"the model has no label {quoted(name)}",
        f"Give ? or any of {listed}, with | between choices.",
        sentences.source,
        sentences.line(token),
    )
