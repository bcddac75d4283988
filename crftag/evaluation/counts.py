"""Counts that add up over a stream, in memory that does not grow with its length.

Each counter also keeps how many sentences have each triple (gold, predicted, correct), since F1 is
2 · correct / (gold + predicted) of their sum. Over tokens, gold = predicted and that is accuracy.
In a corpus of texts with offsets, each text counts as one sentence.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import repeat

import numpy as np

from crftag.evaluation import mistakes
from crftag.evaluation.labelled import Labelled
from crftag.evaluation.scores import KINDS, Confusion, Counts, Example
from crftag.kernels.arrays import Array

SAMPLE_OF_EACH = 3  # examples of every confusion
Triples = list[tuple[int, ...]]


class ClassCounter:
    """Counts by class, which is a label for tokens and a type for spans."""

    def __init__(self, examples: int, sample: int) -> None:
        self.names: Sequence[str] = ()
        self.sentences: Counter[tuple[int, ...]] = Counter()
        self.examples: list[Example] = []
        self.sample: list[Example] = []
        self._wanted, self._sample_size = examples, sample
        self._classes = np.zeros((3, 0), np.int64)
        self._confusions: Counter[tuple[str, int, int]] = Counter()

    @property
    def _examples_left(self) -> int:
        return self._wanted - len(self.examples)

    def _sampled(self, confusions: Iterable[tuple[str, int, int]]) -> Array:
        """Return the places of the mistakes to sample, given those of a batch not yet counted."""
        chosen, left = [], self._sample_size - self._confusions.total()
        met: Counter[tuple[str, int, int]] = Counter()
        for place, confusion in enumerate(confusions):
            met[confusion] += 1
            if place < left or self._confusions[confusion] + met[confusion] <= SAMPLE_OF_EACH:
                chosen.append(place)
        return np.array(chosen, int)

    def _count_classes(self, names: Sequence[str], *ids: Array) -> None:
        counts = np.array([np.bincount(each, minlength=len(names)) for each in ids])
        counts[:, : self._classes.shape[1]] += self._classes
        self.names, self._classes = names, counts

    def _count_sentences(self, *columns: Array) -> Triples:
        triples = list(zip(*(column.tolist() for column in columns), strict=True))
        self.sentences.update(triples)
        return triples

    def _count_confusions(self, kind: str, gold: Array, predicted: Array) -> None:
        base = len(self.names) + 1
        codes, times = np.unique((gold + 1).astype(int) * base + predicted + 1, return_counts=True)
        for code, count in zip(codes.tolist(), times.tolist(), strict=True):
            self._confusions[kind, code // base - 1, code % base - 1] += count

    def classes(self) -> dict[str, Counts]:
        """Return the counts of each class that is gold or predicted anywhere, in order of name."""
        named = zip(self.names, self._classes.T.tolist(), strict=False)
        return {name: Counts(*counts) for name, counts in sorted(named) if any(counts)}

    def confusions(self) -> tuple[Confusion, ...]:
        """Return the confusions, most frequent first."""
        names = [*self.names, None]
        found = [
            Confusion(kind, names[gold], names[predicted], times)
            for (kind, gold, predicted), times in self._confusions.items()
        ]
        return tuple(sorted(found, key=lambda each: (-each.times, *map(str, each))))


class TokenCounter(ClassCounter):
    def add(self, labelled: Labelled) -> Triples:
        """Count sentences whose two label lists share their names. Return each one's triple."""
        gold, predicted = labelled.gold.ids, labelled.predicted.ids
        correct = gold == predicted
        wrong = np.flatnonzero(~correct)
        self._count_classes(labelled.gold.names, gold, predicted, gold[correct])
        if self._sample_size:
            confusions = zip(repeat("wrong_label"), gold[wrong].tolist(), predicted[wrong].tolist())
            self.sample += mistakes.sentence_examples(labelled, wrong, self._sampled(confusions))
        self._count_confusions("wrong_label", gold[wrong], predicted[wrong])
        self.examples += mistakes.label_examples(labelled, wrong[: self._examples_left])
        lengths = np.diff(labelled.units)
        errors = np.diff(np.searchsorted(wrong, labelled.units))
        return self._count_sentences(lengths, lengths, lengths - errors)


class SpanCounter(ClassCounter):
    def __init__(self, examples: int, sample: int, scheme: str, strict: bool) -> None:
        super().__init__(examples, sample)
        self._scheme, self._strict = scheme, strict
        self._types: dict[str, int] = {}

    def add(self, labelled: Labelled) -> Triples:
        """Count sentences whose two label lists share their names. Return each one's triple."""
        gold, predicted = labelled.spans(self._scheme, self._strict, self._types)
        found = mistakes.found_in(gold, predicted)
        unmatched, extra = gold.take(~found), predicted.take(~mistakes.found_in(predicted, gold))
        self._count_classes(gold.type_names, gold.types, predicted.types, gold.types[found])
        made = mistakes.classify(unmatched, extra)
        if self._sample_size:
            kinds = (KINDS[kind] for kind in made.kinds)
            confusions = zip(kinds, made.gold.tolist(), made.predicted.tolist(), strict=True)
            self.sample += mistakes.span_examples(labelled, made, extra, self._sampled(confusions))
        for kind, name in enumerate(KINDS):
            chosen = made.kinds == kind
            self._count_confusions(name, made.gold[chosen], made.predicted[chosen])
        if self._examples_left:
            first = np.arange(min(self._examples_left, len(made.kinds)))
            self.examples += mistakes.span_examples(labelled, made, extra, first)
        starts = gold.starts, predicted.starts, gold.starts[found]
        whole = labelled.sentences.whole
        bounds = labelled.units if whole is None else whole.origins
        return self._count_sentences(*(np.diff(np.searchsorted(each, bounds)) for each in starts))
