"""Texts with spans. An offset counts code points, and its end is exclusive."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from crftag.corpus.tokenizer import Tokenizer
from crftag.kernels.arrays import Doubles, Offsets
from crftag.labels.schemes import Spans


class AnnotatedSpan(NamedTuple):
    """A span as a file gives it.

    text: the file's own copy of the span's text, which must be what the offsets point to.
    line: where the span is written, if that is not the line of its text.
    """

    start: int
    end: int
    type: str
    text: str | None = None
    line: int | None = None


class AnnotatedText(NamedTuple):
    """What a reader of offsets yields.

    spans: None if the text has not been labelled.
    record: whatever the format's writer needs to repeat the input.
    number: its place in a JSON array, from 1, where many texts may share a line.
    predicted: a tagger's spans, where one file holds both and is scored.
    """

    text: str
    spans: Sequence[AnnotatedSpan] | None = None
    source: str | None = None
    line: int | None = None
    record: Any = None
    number: int | None = None
    predicted: Sequence[AnnotatedSpan] | None = None


class LeftOut(NamedTuple):
    """An item that a reader does not pass on. The reason completes `3 items ...`: `rejected`."""

    reason: str
    source: str | None = None
    line: int | None = None


class Repair(NamedTuple):
    """A gold span that the labels do not hold as it was written."""

    source: str | None
    line: int | None
    kind: str
    message: str


class TextSpan(NamedTuple):
    """The characters from `start` up to `end`, and the probability of exactly this span."""

    type: str
    start: int
    end: int
    text: str
    probability: float


@dataclass(frozen=True, eq=False)
class WholeTexts:
    """The N texts that a batch of S sentences and T tokens was split from. A text may have none.

    The offsets count the characters of all the texts together, with one between each two.

    origins: (N + 1) where each text starts, and where one more would.
    sentences: (N + 1) the texts' boundaries among the sentences.
    starts, ends: (T) of the tokens.
    gold: the texts' own spans, trimmed, distinct and in order of start. They may overlap, and may
        cut tokens. None unless every text is labelled.
    """

    items: Sequence[AnnotatedText]
    tokenizer: Tokenizer
    origins: Offsets
    sentences: Offsets
    starts: Offsets
    ends: Offsets
    gold: Spans | None = None
    repairs: Sequence[Repair] = ()
    left_out: Sequence[LeftOut] = ()

    def __len__(self) -> int:
        return len(self.items)

    def in_characters(self, spans: Spans) -> Spans:
        """Return spans of tokens as spans of characters."""
        starts, ends = self.starts[spans.starts], self.ends[spans.ends - 1]
        return Spans(starts, ends, spans.types, spans.type_names)

    def by_text(self, spans: Spans, probabilities: Doubles | None = None) -> list[list[TextSpan]]:
        """Return spans of characters text by text. Without probabilities, each has 1."""
        values = [1.0] * len(spans) if probabilities is None else probabilities.tolist()
        columns = spans.types.tolist(), spans.starts.tolist(), spans.ends.tolist(), values
        rows, names = list(zip(*columns, strict=True)), spans.type_names
        bounds = pairwise(spans.starts.searchsorted(self.origins).tolist())
        return [
            [
                TextSpan(names[kind], start - at, end - at, item.text[start - at : end - at], p)
                for kind, start, end, p in rows[first:last]
            ]
            for item, at, (first, last) in zip(
                self.items, self.origins.tolist(), bounds, strict=False
            )
        ]

    def between(self, first: int, last: int, tokens: slice) -> WholeTexts:
        """Return the texts from `first` up to `last`, which have these tokens."""
        origins, sentences = self.origins[first : last + 1], self.sentences[first : last + 1]
        shift = origins[0]
        return WholeTexts(
            self.items[first:last],
            self.tokenizer,
            origins - shift,
            sentences - sentences[0],
            self.starts[tokens] - shift,
            self.ends[tokens] - shift,
            None if self.gold is None else self.spans_between(self.gold, first, last),
        )

    def spans_between(self, spans: Spans, first: int, last: int) -> Spans:
        """Return the spans of characters that belong with `between(first, last)`."""
        shift = self.origins[first]
        own = slice(*spans.starts.searchsorted(self.origins[[first, last]]))
        starts, ends = spans.starts[own] - shift, spans.ends[own] - shift
        return Spans(starts, ends, spans.types[own], spans.type_names)
