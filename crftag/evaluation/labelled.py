"""Sentences with gold and predicted labels: the input of all scoring."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from crftag import kernels
from crftag.corpus.sentences import Sentences
from crftag.kernels.arrays import Flags, Ids, Offsets, Strings
from crftag.labels import schemes
from crftag.labels.edits import edit_of, map_pairs
from crftag.labels.schemes import Spans


class LabelIds(NamedTuple):
    """The label of token t is `names[ids[t]]`."""

    names: Sequence[str]
    ids: Ids

    @staticmethod
    def of(strings: Strings) -> LabelIds:
        ids, distinct = kernels.text.intern(strings)
        return LabelIds(distinct.to_texts(), ids)

    def take(self, tokens: slice) -> LabelIds:
        return LabelIds(self.names, self.ids[tokens])

    def matches(self, other: LabelIds) -> Flags:
        """Return whether each token has the same label in both."""
        numbers = {name: number for number, name in enumerate(self.names)}
        same: Flags = np.array([numbers.get(x, -1) for x in other.names])[other.ids] == self.ids
        return same

    def as_edits(self, words: Strings | None) -> LabelIds:
        """Return lemmas as edits of their words. Those are far fewer, and agree just as often."""
        if words is None:
            return self
        found, places = map_pairs(lambda *pair: edit_of(*pair).label, words, *self)
        return LabelIds.of(Strings.from_texts(found).take(places))


@dataclass(frozen=True, eq=False)
class Labelled:
    """Scores are summed over *units*: whole texts where there are any, and otherwise sentences.

    known: (T) whether a model saw each word in training.
    predicted_spans: in characters, if a file of texts gave them. They need not fit the tokens.
    layer: the name of their layer. layers: the gold and predicted labels of all, if there are more.
    """

    sentences: Sentences
    gold: LabelIds
    predicted: LabelIds
    known: Flags | None = None
    predicted_spans: Spans | None = None
    layer: str | None = None
    layers: Mapping[str, tuple[LabelIds, LabelIds]] = field(default_factory=dict)

    def __len__(self) -> int:
        whole = self.sentences.whole
        return len(self.sentences if whole is None else whole)

    @cached_property
    def units(self) -> Offsets:
        """The boundaries of the units among the tokens."""
        offsets, whole = self.sentences.offsets, self.sentences.whole
        return offsets if whole is None else offsets[whole.sentences]

    def spans(self, scheme: str, strict: bool, types: dict[str, int]) -> tuple[Spans, Spans]:
        """Return the gold and the predicted spans: of characters in texts, otherwise of tokens.

        types: the number of each type, to which new ones are added.
        """
        offsets, whole = self.sentences.offsets, self.sentences.whole
        if whole is None:
            gold = schemes.spans(*self.gold, offsets, scheme, strict)
            predicted = schemes.spans(*self.predicted, offsets, scheme, strict)
        else:
            assert whole.gold is not None
            gold = whole.gold
            if self.predicted_spans is None:
                predicted = whole.in_characters(schemes.spans(*self.predicted, offsets, scheme))
            else:
                predicted = self.predicted_spans
        for name in (*gold.type_names, *predicted.type_names):
            types.setdefault(name, len(types))
        return _renumbered(gold, types), _renumbered(predicted, types)

    def as_edits(self) -> Labelled:
        words = self.sentences.words
        return replace(
            self, gold=self.gold.as_edits(words), predicted=self.predicted.as_edits(words)
        )

    def between(self, first: int, last: int) -> Labelled:
        """Return the units from `first` up to `last`."""
        tokens, whole = slice(*self.units[[first, last]]), self.sentences.whole
        take = self.sentences.between if whole is None else self.sentences.texts_between
        spans = self.predicted_spans
        return Labelled(
            take(first, last),
            self.gold.take(tokens),
            self.predicted.take(tokens),
            None if self.known is None else self.known[tokens],
            None if spans is None or whole is None else whole.spans_between(spans, first, last),
            self.layer,
            {name: (a.take(tokens), b.take(tokens)) for name, (a, b) in self.layers.items()},
        )


def _renumbered(spans: Spans, types: dict[str, int]) -> Spans:
    numbers = np.array([types[name] for name in spans.type_names], np.int32)
    return Spans(spans.starts, spans.ends, numbers[spans.types], tuple(types))
