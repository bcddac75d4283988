"""A text's own spans: checking them, and turning them into labels of its tokens."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from crftag.corpus.texts import AnnotatedSpan, AnnotatedText, Repair
from crftag.corpus.tokenizer import is_space
from crftag.display import counted, quoted
from crftag.errors import CorpusError
from crftag.kernels.arrays import Offsets, Strings, ranges
from crftag.labels.schemes import Spans
from crftag.normalization import nfc

TRIMMED, INSIDE_TOKEN, OVERLAP = "span-trimmed", "span-inside-token", "span-overlap"
_REPAIRS = {
    TRIMMED: "with a space at an edge (trimmed)",
    INSIDE_TOKEN: "with an edge inside a token (widened)",
    OVERLAP: "overlapping another (left out)",
}


class _Placed(NamedTuple):
    """A trimmed span, at its offsets among all the texts of a batch."""

    start: int
    end: int
    type: str
    item: AnnotatedText
    written: AnnotatedSpan
    origin: int


class GoldSpans:
    """The spans of a batch of texts that start at `origins`.

    spans: all of them, trimmed and distinct, which is what scores count.
    """

    def __init__(self, items: Sequence[AnnotatedText], origins: Offsets) -> None:
        self.repairs: list[Repair] = []
        placed = [
            span
            for item, origin in zip(items, origins.tolist(), strict=False)
            for span in self._trimmed(item, origin)
        ]
        placed.sort(key=lambda span: (span.start, -span.end))
        self._outer = list(self._without_overlaps(placed))
        self.spans = _as_arrays([*dict.fromkeys(span[:3] for span in placed)])

    def _trimmed(self, item: AnnotatedText, origin: int) -> Iterator[_Placed]:
        text = item.text
        for span in item.spans or ():
            _check(span, item)
            start, end = span.start, span.end
            while start < end and is_space(text[start]):
                start += 1
            while start < end and is_space(text[end - 1]):
                end -= 1
            placed = _Placed(origin + start, origin + end, nfc(span.type), item, span, origin)
            if start == end:
                self._report(placed, TRIMMED, "is blank, and is left out")
                continue
            if end - start < span.end - span.start:
                self._report(placed, TRIMMED, "has a space at its edge, which is trimmed")
            yield placed

    def _without_overlaps(self, placed: Sequence[_Placed]) -> Iterator[_Placed]:
        """Keep the outer of two nested spans, and the earlier of two that cross."""
        kept = None
        for span in placed:
            if kept is not None and span.start < kept.end:
                self._report(span, OVERLAP, f"overlaps {_described(kept)}, which is kept")
            else:
                yield (kept := span)

    def on_tokens(self, starts: Offsets, ends: Offsets) -> Spans:
        """Return spans of the tokens at these offsets. One that cuts a token takes all of it."""
        outer = _as_arrays([span[:3] for span in self._outer])
        firsts, stops = ends.searchsorted(outer.starts, "right"), starts.searchsorted(outer.ends)
        cutting = (starts[firsts] != outer.starts) | (ends[stops - 1] != outer.ends)
        # A token that two spans cut goes to the earlier one.
        own_firsts = np.maximum(firsts, np.append(0, stops)[:-1])
        for at in np.flatnonzero(cutting).tolist():
            span, first, stop = self._outer[at], own_firsts[at], stops[at]
            outcome = "is left out, since the span before it has that token"
            if first < stop:
                before, after = int(starts[first]) - span.start, int(ends[stop - 1]) - span.end
                outcome = f"becomes {_excerpt(span, before, after)}"
            self._report(span, INSIDE_TOKEN, f"cuts a token, and {outcome}")
        return Spans(own_firsts, stops, outer.types, outer.type_names).take(own_firsts < stops)

    def _report(self, span: _Placed, kind: str, what: str) -> None:
        line = span.written.line or span.item.line
        message = f"{_place(span.item)}{_described(span)} {what}"
        self.repairs.append(Repair(span.item.source, line, kind, message))


def labels_of(spans: Spans, offsets: Offsets) -> Strings:
    """Return (T) labels in IOB2. A span that crosses into another sentence begins again there."""
    lengths = spans.ends - spans.starts
    ids = np.zeros(offsets[-1], np.int64)
    ids[ranges(spans.starts, lengths)] = np.repeat(2 * spans.types + 2, lengths)
    begins = np.zeros(len(ids), bool)
    begins[spans.starts] = begins[offsets[:-1]] = True
    names = ["O", *(f"{role}-{name}" for name in spans.type_names for role in "BI")]
    return Strings.from_texts(names).take(ids - (begins & (ids > 0)))


def _check(span: AnnotatedSpan, item: AnnotatedText) -> None:
    start, end, text = span.start, span.end, item.text
    remedy = "Offsets count characters from 0, and the end is exclusive."
    if not span.type.strip():
        problem, remedy = "has no type", "Give it one, or remove it."
    elif any(gap in span.type for gap in "\t\r\n"):
        problem, remedy = f"has a tab or a line end in its type {quoted(span.type)}", "Remove it."
    elif start > end:
        problem = "ends before it starts"
    elif start < 0 or end > len(text):
        problem = f"is outside its text of {counted(len(text), 'character')}"
    elif span.text is not None and span.text != text[start:end]:
        problem = f"should be {quoted(span.text)}, but the text there is {quoted(text[start:end])}"
        remedy = "Check that the text has not changed since it was labelled, nor its line ends."
    else:
        return
    problem = f"{_place(item)}the span from {start} to {end} {problem}"
    raise CorpusError(problem, remedy, item.source, span.line or item.line)


def _place(item: AnnotatedText) -> str:
    return f"item {item.number}: " if item.number else ""


def _as_arrays(spans: Sequence[tuple[int, int, str]]) -> Spans:
    names: dict[str, int] = {}
    types = np.array([names.setdefault(span[2], len(names)) for span in spans], np.int32)
    starts, ends = (np.array([span[at] for span in spans], np.int64) for at in (0, 1))
    return Spans(starts, ends, types, tuple(names))


def _described(span: _Placed) -> str:
    start, end = span.written.start, span.written.end
    shown = quoted(span.item.text[start : min(end, start + 100)])
    return f"the {span.type} span {shown} at {start}-{end}"


def _excerpt(span: _Placed, before: int, after: int) -> str:
    """Quote a span whose edges have moved by so many characters."""
    start, end = span.start - span.origin + before, span.end - span.origin + after
    return quoted(span.item.text[start : min(end, start + 100)])


def repairs_note(counts: Mapping[str, int]) -> str:
    """Return a sentence that counts the repairs of each kind, or nothing if there are none."""
    parts = [
        f"{counted(counts[kind], 'span')} {what}"
        for kind, what in _REPAIRS.items()
        if kind in counts
    ]
    return f"Repaired {', '.join(parts)}. `crftag check` lists each." if parts else ""


def left_out_note(counts: Mapping[str, int]) -> str:
    """Return a sentence that counts the items left out for each reason, or nothing."""
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in counts.items())
    return f"Left out {counted(sum(counts.values()), 'item')}: {reasons}." if counts else ""
