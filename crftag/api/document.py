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
    text: str, words: list[str], offsets: list[tuple[int, int]], found: Found, tagger: Tagger
) -> Document:
    """Return the document of one sentence and one layer, from what `ShortPath.spans` has found."""
    form = Document, TextSpan, tagger.layer
    document: Document = kernels.texts.document(form, text, words, offsets, *found)
    if not any(tagger.decoder.states.type_names):
        document.spans[:] = _words(document.spans)
    return document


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
    documents: Iterator[Document] = kernels.texts.documents(
        (Document, TextSpan, chosen),
        texts,
        whole.starts,
        whole.ends,
        sentences.offsets,
        decoded.labels,
        names,
        arrays,
        types,
    )
    if sentences.multiwords is None and not decoded.layers and all(types):
        return documents
    words = None if sentences.multiwords is None else sentences.words.to_texts()
    by_layer = {name: labels.to_texts() for name, labels in decoded.layers.items()}

    def completed(document: Document, bounds: tuple[int, int]) -> Document:
        tokens = slice(*bounds)
        if by_layer:
            document.layers.clear()
            document.layers.update((name, every[tokens]) for name, every in by_layer.items())
            document.labels[:] = document.layers[chosen]
        if words is not None:
            document.tokens[:] = words[tokens]
        if not any(types):
            document.spans[:] = _words(document.spans)
        return document

    return map(completed, documents, pairwise(sentences.offsets[whole.sentences].tolist()))


def _words(spans: list[TextSpan]) -> list[TextSpan]:
    """A segmenter does not see the spaces of its text, yet each of them ends a word."""
    return [
        span._replace(start=span.start + word.start(), end=span.start + word.end(), text=word[0])
        for span in spans
        for word in re.finditer(r"\S+", span.text)
    ]
