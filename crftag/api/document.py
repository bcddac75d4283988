"""A text as a model has split and labelled it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from crftag import kernels
from crftag.corpus.sentences import Sentences
from crftag.corpus.texts import TextSpan
from crftag.kernels.arrays import Offsets
from crftag.tagging.decoder import Decoded
from crftag.tagging.short_path import Found
from crftag.tagging.tagger import Tagger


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


def document_of(
    text: str, starts: Offsets, ends: Offsets, found: Found, tagger: Tagger
) -> Document:
    """Return the document of one sentence and one layer, from what `ShortPath.spans` has found."""
    types = tagger.decoder.states.type_names
    ((tokens, offsets, labels, spans),) = kernels.texts.by_text(
        (text,), starts, ends, found[0], tagger.labels, found[1:], types, TextSpan
    )
    spans = spans if any(types) else _words(spans)
    layers = {tagger.layer: labels.copy()}
    return Document(text, tokens, offsets, labels, spans, layers, [(0, len(tokens))])


def documents_of(
    sentences: Sentences, decoded: Decoded, names: Sequence[str], chosen: str
) -> Iterator[Document]:
    """Yield a document for each whole text, with the `labels` of the chosen layer.

    names: those of `decoded.labels`.
    """
    whole, found, probabilities = sentences.whole, decoded.spans, decoded.span_probabilities
    assert whole is not None and found is not None and sentences.words is not None
    texts, types = [item.text for item in whole.items], found.type_names
    arrays = (
        found.starts,
        found.ends,
        found.types,
        np.ones(len(found)) if probabilities is None else probabilities,
    )
    parts = kernels.texts.by_text(
        texts, whole.starts, whole.ends, decoded.labels, names, arrays, types, TextSpan
    )
    breaks, typed = sentences.offsets.tolist(), any(types)
    words = None if sentences.multiwords is None else sentences.words.to_texts()
    by_layer = {name: labels.to_texts() for name, labels in decoded.layers.items()}
    for text, (top, bottom), (tokens, offsets, labels, spans) in zip(
        texts, pairwise(whole.sentences.tolist()), parts, strict=True
    ):
        first, last = breaks[top], breaks[bottom]
        if by_layer:
            layers = {name: every[first:last] for name, every in by_layer.items()}
            labels = layers[chosen].copy()
        else:
            layers = {chosen: labels.copy()}
        if bottom == top + 1:
            bounds = [(0, last - first)]
        else:
            bounds = [*pairwise(token - first for token in breaks[top : bottom + 1])]
        tokens = tokens if words is None else words[first:last]
        spans = spans if typed else _words(spans)
        yield Document(text, tokens, offsets, labels, spans, layers, bounds)


def _words(spans: list[TextSpan]) -> list[TextSpan]:
    """A segmenter does not see the spaces of its text, yet each of them ends a word."""
    return [
        span._replace(start=span.start + word.start(), end=span.start + word.end(), text=word[0])
        for span in spans
        for word in re.finditer(r"\S+", span.text)
    ]
