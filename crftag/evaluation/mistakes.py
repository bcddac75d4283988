"""Matching predicted spans to gold ones, classifying each error, and quoting it in context."""

from __future__ import annotations

import sys
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from crftag.evaluation.labelled import Labelled
from crftag.evaluation.scores import KINDS, Example, Mark
from crftag.kernels.arrays import Array, Flags
from crftag.labels.schemes import Spans

CONTEXT = 6
MAX_EXAMPLE_TOKENS = 60
MAX_SENTENCE_TOKENS = 500
MAX_WORD_LENGTH = 80
_MISSED, _SPURIOUS, _WRONG_TYPE, _WRONG_BOUNDARY = range(len(KINDS))


class Mistakes(NamedTuple):
    """One for each gold span that was not found, and each predicted span that overlaps none.

    kinds: places in KINDS. gold, predicted: type ids, or -1. starts, ends: of that span, in order.
    """

    kinds: Array
    gold: Array
    predicted: Array
    starts: Array
    ends: Array


def overlapping(spans: Spans, starts: Array, ends: Array) -> tuple[Array, Array]:
    """Return for each range the first span that overlaps it, and the place after the last."""
    reach = np.maximum.accumulate(spans.ends)  # A file's own spans may be nested.
    return np.searchsorted(reach, starts, "right"), np.searchsorted(spans.starts, ends)


def found_in(spans: Spans, others: Spans) -> Flags:
    """Return whether each span is among the others, with the same boundaries and type."""
    if not len(others):
        return np.zeros(len(spans), bool)
    if (others.starts[1:] == others.starts[:-1]).any():
        known = set(_rows(others))
        return np.array([row in known for row in _rows(spans)], bool)
    nearest = others.take(np.minimum(np.searchsorted(others.starts, spans.starts), len(others) - 1))
    found: Flags = _same_place(spans, nearest) & (spans.types == nearest.types)
    return found


def _rows(spans: Spans) -> Iterator[tuple[int, int, int]]:
    return zip(spans.starts.tolist(), spans.ends.tolist(), spans.types.tolist(), strict=True)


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
    spurious = extra.take(np.greater_equal(*overlapping(unmatched, extra.starts, extra.ends)))
    made = Mistakes(
        np.concatenate([kinds, np.full(len(spurious), _SPURIOUS)]),
        np.concatenate([unmatched.types, np.full(len(spurious), -1)]),
        np.concatenate([guessed, spurious.types]),
        np.concatenate([unmatched.starts, spurious.starts]),
        np.concatenate([unmatched.ends, spurious.ends]),
    )
    order = np.argsort(made.starts, kind="stable")
    return Mistakes(*(column[order] for column in made))


def span_examples(
    labelled: Labelled, mistakes: Mistakes, extra: Spans, chosen: Array
) -> list[Example]:
    """Return the chosen mistakes, each with all the spans that it overlaps."""
    starts, ends = mistakes.starts[chosen], mistakes.ends[chosen]
    ranges = zip(chosen.tolist(), *overlapping(extra, starts, ends), strict=True)
    examples = []
    for which, first, stop in ranges:
        start, end = int(mistakes.starts[which]), int(mistakes.ends[which])
        spurious = mistakes.kinds[which] == _SPURIOUS
        kind = (mistakes.predicted if spurious else mistakes.gold)[which]
        own = [Mark(start, end, extra.type_names[kind])]
        marks = ([], own) if spurious else (own, _marks(extra, first, stop, start))
        examples.append(_example(labelled, KINDS[mistakes.kinds[which]], start, *marks))
    return examples


def label_examples(labelled: Labelled, wrong: Array) -> list[Example]:
    """Return an example for each of these tokens."""
    return [_wrong_labels(labelled, [token]) for token in wrong.tolist()]


def sentence_examples(labelled: Labelled, wrong: Array, chosen: Array) -> list[Example]:
    """Return the sentences of the tokens `wrong[chosen]`, each once and with all its wrong tokens.

    A sentence of more than MAX_SENTENCE_TOKENS comes in parts.
    """
    offsets, tokens = labelled.sentences.offsets, wrong[chosen]
    after = offsets.searchsorted(tokens, "right")
    starts = tokens - (tokens - offsets[after - 1]) % MAX_SENTENCE_TOKENS
    stops = np.minimum(offsets[after], starts + MAX_SENTENCE_TOKENS)
    return [
        _wrong_labels(labelled, wrong[slice(*wrong.searchsorted(extent))].tolist(), extent)
        for extent in dict.fromkeys(zip(starts.tolist(), stops.tolist(), strict=True))
    ]


def _wrong_labels(
    labelled: Labelled, tokens: list[int], extent: tuple[int, int] | None = None
) -> Example:
    whole = labelled.sentences.whole
    places = [
        (token, token + 1) if whole is None else (int(whole.starts[token]), int(whole.ends[token]))
        for token in tokens
    ]
    gold, predicted = (
        [Mark(*place, names[ids[token]]) for token, place in zip(tokens, places, strict=True)]
        for names, ids in (labelled.gold, labelled.predicted)
    )
    return _example(labelled, "wrong_label", gold[0].start, gold, predicted, extent)


def _marks(spans: Spans, first: int, stop: int, start: int) -> list[Mark]:
    """Return those of some spans that reach past `start`, leaving out any that overlap."""
    marks: list[Mark] = []
    for begin, end, kind in _rows(
        spans.take(np.arange(first, min(stop, first + MAX_EXAMPLE_TOKENS)))
    ):
        if end > start and (not marks or begin >= marks[-1].end):
            marks.append(Mark(begin, end, spans.type_names[kind]))
    return marks


def _example(
    labelled: Labelled,
    kind: str,
    place: int,
    gold: Sequence[Mark],
    predicted: Sequence[Mark],
    extent: tuple[int, int] | None = None,
) -> Example:
    """The mistake's place and the marks count characters in whole texts, and otherwise tokens.

    extent: the tokens to quote, by default the marks with a little context.
    """
    sentences, whole, marks = labelled.sentences, labelled.sentences.whole, (*gold, *predicted)
    token, earliest, latest = place, min(m.start for m in marks), max(m.end for m in marks)
    if whole is not None:
        token, earliest = whole.ends.searchsorted([place, earliest], "right").tolist()
        latest = int(whole.starts.searchsorted(latest))
    unit = int(np.searchsorted(labelled.units, token, "right"))
    opening, closing = labelled.units[unit - 1 : unit + 1].tolist()
    start = max(opening, max(earliest, token - MAX_EXAMPLE_TOKENS // 2) - CONTEXT)
    stop = min(closing, latest + CONTEXT, start + MAX_EXAMPLE_TOKENS)
    start, stop = extent or (start, stop)

    starts, ends, gaps = list(range(start, stop)), list(range(start + 1, stop + 1)), None
    if whole is not None:
        starts, ends = _cut_at_marks(whole.starts[start:stop], whole.ends[start:stop], marks)
        text, origin = whole.items[unit - 1].text, int(whole.origins[unit - 1])
        words = [text[a - origin : b - origin] for a, b in zip(starts, ends, strict=True)]
        between = zip(ends, starts[1:], strict=False)
        gaps = tuple(_shortened(text[a - origin : b - origin]) for a, b in between)
    elif sentences.words is None:
        words = ["_"] * (stop - start)
    else:
        words = sentences.words.take(slice(start, stop)).to_texts()

    def placed(marks: Sequence[Mark]) -> tuple[Mark, ...]:
        return tuple(
            Mark(bisect_right(ends, mark.start), bisect_left(starts, mark.end), mark.name)
            for mark in marks
            if mark.start < ends[-1]
        )

    return Example(
        kind,
        sentences.source,
        sentences.line(token),
        tuple(map(_shortened, words)),
        placed(gold),
        placed(predicted),
        (start > opening, stop < closing),
        gaps,
    )


def _cut_at_marks(starts: Array, ends: Array, marks: Sequence[Mark]) -> tuple[list[int], list[int]]:
    """Return the offsets of tokens, cut wherever the edge of a mark is inside one."""
    edges = np.unique([edge for mark in marks for edge in mark[:2]])
    inside = edges[starts.searchsorted(edges) > ends.searchsorted(edges, "right")].tolist()
    return sorted([*starts.tolist(), *inside]), sorted([*ends.tolist(), *inside])


def _shortened(word: str) -> str:
    return sys.intern(word if len(word) <= MAX_WORD_LENGTH else f"{word[:MAX_WORD_LENGTH]}…")
