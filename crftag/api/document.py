"""A text as a model has split and labelled it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from crftag.corpus.sentences import Sentences
from crftag.corpus.text_spans import spans_by_text
from crftag.corpus.texts import TextSpan
from crftag.kernels.arrays import Array
from crftag.tagging.decoder import Decoded


@dataclass(frozen=True)
class Document:
    """What `Model.parse` returns. An offset counts code points, and its end is exclusive.

    offsets: (start, end) of each token in the text.
    spans: none if the labels do not mark spans. A segmenter's are its words, and have no type.
    """

    text: str
    tokens: list[str]
    offsets: list[tuple[int, int]]
    labels: list[str]
    spans: list[TextSpan]

    @property
    def fields(self) -> dict[str, list[str]]:
        """The texts of the spans of each type, in order."""
        fields: dict[str, list[str]] = {}
        for span in self.spans:
            if span.type:
                fields.setdefault(span.type, []).append(span.text)
        return fields


def documents_of(names: Array, sentences: Sentences, decoded: Decoded) -> list[Document]:
    """Return a document for each whole text. `names` are those of the labels."""
    whole = sentences.whole
    assert whole is not None and decoded.spans is not None
    bounds = sentences.offsets[whole.sentences]
    origins = np.repeat(whole.origins[:-1], bounds[1:] - bounds[:-1])
    offsets = [
        *zip((whole.starts - origins).tolist(), (whole.ends - origins).tolist(), strict=True)
    ]
    labels = names.take(decoded.labels).tolist()
    found = spans_by_text(sentences, decoded.spans, decoded.span_probabilities)
    return [
        Document(
            item.text,
            [item.text[start:end] for start, end in offsets[first:last]],
            offsets[first:last],
            labels[first:last],
            spans if any(decoded.spans.type_names) else _words(spans),
        )
        for item, (first, last), spans in zip(
            whole.items, pairwise(bounds.tolist()), found, strict=True
        )
    ]


def _words(spans: list[TextSpan]) -> list[TextSpan]:
    """A segmenter does not see the spaces of its text, yet each of them ends a word."""
    return [
        span._replace(start=span.start + word.start(), end=span.start + word.end(), text=word[0])
        for span in spans
        for word in re.finditer(r"\S+", span.text)
    ]
