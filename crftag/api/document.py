"""A text as a model has split and labelled it."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from crftag.corpus.sentences import Sentences
from crftag.corpus.text_spans import spans_by_text
from crftag.corpus.texts import TextSpan
from crftag.tagging.decoder import Decoded


@dataclass(frozen=True)
class Document:
    """What `Model.parse` returns. An offset counts code points, and its end is exclusive.

    offsets: (start, end) of each token in the text. The words of a multiword token each have
        their part of it, or all of it if they do not spell it.
    spans: none if the labels do not mark spans. A segmenter's are its words, and have no type.
        Of several layers, they are those of the first that marks spans.
    layers: the labels of each layer, by its name.
    sentences: (start, end) of each sentence among the tokens.
    """

    text: str
    tokens: list[str]
    offsets: list[tuple[int, int]]
    labels: list[str]
    spans: list[TextSpan]
    layers: dict[str, list[str]] = field(default_factory=dict)
    sentences: list[tuple[int, int]] = field(default_factory=list)

    @property
    def fields(self) -> dict[str, list[str]]:
        """The texts of the spans of each type, in order."""
        fields: dict[str, list[str]] = {}
        for span in self.spans:
            if span.type:
                fields.setdefault(span.type, []).append(span.text)
        return fields


def documents_of(
    layers: dict[str, list[str]], chosen: str, sentences: Sentences, decoded: Decoded
) -> list[Document]:
    """Return a document for each whole text, with the `labels` of the chosen layer."""
    whole = sentences.whole
    assert whole is not None and decoded.spans is not None
    bounds = sentences.offsets[whole.sentences]
    origins = np.repeat(whole.origins[:-1], bounds[1:] - bounds[:-1])
    offsets = [
        *zip((whole.starts - origins).tolist(), (whole.ends - origins).tolist(), strict=True)
    ]
    breaks = sentences.offsets.tolist()
    assert sentences.words is not None
    words = sentences.words.to_texts()
    found = spans_by_text(sentences, decoded.spans, decoded.span_probabilities)
    return [
        Document(
            item.text,
            words[first:last],
            offsets[first:last],
            layers[chosen][first:last],
            spans if any(decoded.spans.type_names) else _words(spans),
            {name: labels[first:last] for name, labels in layers.items()},
            [*pairwise(token - first for token in breaks[top : bottom + 1])],
        )
        for item, (first, last), (top, bottom), spans in zip(
            whole.items,
            pairwise(bounds.tolist()),
            pairwise(whole.sentences.tolist()),
            found,
            strict=True,
        )
    ]


def _words(spans: list[TextSpan]) -> list[TextSpan]:
    """A segmenter does not see the spaces of its text, yet each of them ends a word."""
    return [
        span._replace(start=span.start + word.start(), end=span.start + word.end(), text=word[0])
        for span in spans
        for word in re.finditer(r"\S+", span.text)
    ]
