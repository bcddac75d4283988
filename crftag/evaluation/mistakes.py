"""Matching predicted spans to gold ones, classifying each error, and quoting it in context."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crftag.evaluation.labelled import Labelled
from crftag.evaluation.scores import KINDS, Example, Mark
from crftag.kernels.arrays import Array, Flags
from crftag.labels.schemes import Spans

CONTEXT = 6
MAX_EXAMPLE_TOKENS = 60
MAX_WORD_LENGTH = 80
_MISSED, _SPURIOUS, _WRONG_TYPE, _WRONG_BOUNDARY = range(len(KINDS))


class Mistakes(NamedTuple):
    """One for each gold span that was not found, and each predicted span that overlaps none.

    kinds: places in KINDS. gold, predicted: type ids, or -1. starts, ends: of that span.
    """

    kinds: Array
    gold: Array
    predicted: Array
    starts: Array
    ends: Array


def overlapping(spans: Spans, starts: Array, ends: Array) -> tuple[Array, Array]:
    """Return the range of the spans that overlap each range of tokens."""
    return np.searchsorted(spans.ends, starts, "right"), np.searchsorted(spans.starts, ends)


def found_in(spans: Spans, others: Spans) -> Flags:
    """Return whether each span is among the others, with the same boundaries and type."""
    if not len(others):
        return np.zeros(len(spans), bool)
    nearest = others.take(np.minimum(np.searchsorted(others.starts, spans.starts), len(others) - 1))
    found: Flags = _same_place(spans, nearest) & (spans.types == nearest.types)
    return found


def _same_place(spans: Spans, others: Spans) -> Flags:
    same: Flags = (spans.starts == others.starts) & (spans.ends == others.ends)
    return same


def classify(unmatched: Spans, extra: Spans) -> Mistakes:
    """Classify the errors, given the gold spans not predicted and the predicted spans not gold."""
    first, stop = overlapping(extra, unmatched.starts, unmatched.ends)
    met = np.flatnonzero(first < stop)
    partners = extra.take(first[met])
    kinds, guessed = np.full(len(unmatched), _MISSED), np.full(len(unmatched), -1)
    kinds[met] = np.where(_same_place(unmatched.take(met), partners), _WRONG_TYPE, _WRONG_BOUNDARY)
    guessed[met] = partners.types
    spurious = extra.take(np.equal(*overlapping(unmatched, extra.starts, extra.ends)))
    return Mistakes(
        np.concatenate([kinds, np.full(len(spurious), _SPURIOUS)]),
        np.concatenate([unmatched.types, np.full(len(spurious), -1)]),
        np.concatenate([guessed, spurious.types]),
        np.concatenate([unmatched.starts, spurious.starts]),
        np.concatenate([unmatched.ends, spurious.ends]),
    )


def span_examples(
    labelled: Labelled, mistakes: Mistakes, unmatched: Spans, extra: Spans, limit: int
) -> list[Example]:
    """Return the first mistakes, each with all the spans that it overlaps."""
    examples = []
    for which in np.argsort(mistakes.starts)[:limit].tolist():
        start, end = mistakes.starts[which], mistakes.ends[which]
        predicted = _marks(extra, start, end)
        kind = KINDS[mistakes.kinds[which]]
        examples.append(
            _example(labelled, kind, int(start), _marks(unmatched, start, end), predicted)
        )
    return examples


def label_examples(labelled: Labelled, wrong: Array) -> list[Example]:
    """Return an example for each of these tokens."""
    examples = []
    for token in wrong.tolist():
        gold, predicted = (
            [Mark(token, token + 1, labels.names[labels.ids[token]])]
            for labels in (labelled.gold, labelled.predicted)
        )
        examples.append(_example(labelled, "wrong_label", token, gold, predicted))
    return examples


def _marks(spans: Spans, start: Array, end: Array) -> list[Mark]:
    first, stop = overlapping(spans, start, end)
    return [
        Mark(int(spans.starts[i]), int(spans.ends[i]), spans.type_names[spans.types[i]])
        for i in range(first, min(int(stop), int(first) + MAX_EXAMPLE_TOKENS))
    ]


def _example(
    labelled: Labelled, kind: str, token: int, gold: Sequence[Mark], predicted: Sequence[Mark]
) -> Example:
    sentence = int(np.searchsorted(labelled.sentences.offsets, token, "right"))
    opening, closing = labelled.sentences.offsets[sentence - 1 : sentence + 1].tolist()
    earliest = max(min(mark.start for mark in (*gold, *predicted)), token - MAX_EXAMPLE_TOKENS // 2)
    start = max(opening, earliest - CONTEXT)
    latest = max(mark.end for mark in (*gold, *predicted))
    stop = min(closing, latest + CONTEXT, start + MAX_EXAMPLE_TOKENS)

    def placed(marks: Sequence[Mark]) -> tuple[Mark, ...]:
        return tuple(
            Mark(max(mark.start, start) - start, min(mark.end, stop) - start, mark.name)
            for mark in marks
            if mark.start < stop
        )

    if labelled.sentences.words is None:
        words = ["_"] * (stop - start)
    else:
        words = labelled.sentences.words.take(slice(start, stop)).to_texts()
    shortened = (
        word if len(word) <= MAX_WORD_LENGTH else f"{word[:MAX_WORD_LENGTH]}…" for word in words
    )
    return Example(
        kind,
        labelled.sentences.source,
        labelled.sentences.line(token),
        tuple(map(sys.intern, shortened)),
        placed(gold),
        placed(predicted),
        (start > opening, stop < closing),
    )
