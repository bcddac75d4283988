"""The gold labels that a model finds least probable, which are the likeliest annotation errors."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from crftag import kernels
from crftag.corpus.sentences import Sentences
from crftag.normalization import nfc
from crftag.tagging.decoder import Decoded, DecodeOptions
from crftag.tagging.tagger import Tagger


class LabelError(NamedTuple):
    """A token whose gold label is not the most probable. A label the model lacks has p = 0."""

    source: str | None
    line: int | None
    word: str
    label: str
    probability: float
    suggestion: str
    suggestion_probability: float


def label_errors(
    tagger: Tagger, stream: Iterable[Sentences], count: int, threads: int | None = None
) -> list[LabelError]:
    """Return up to `count` suspected errors in labelled sentences, least probable label first."""
    if tagger.parameters.beam:  # Pruning gives all the least probable labels the same 0.
        tagger = Tagger(tagger.model.with_beam(0), layer=tagger.layer)
    tagged = tagger.tag(stream, DecodeOptions(marginals=True), threads)
    found = (error for pair in tagged for error in _least_probable(*pair, tagger, count))
    return heapq.nsmallest(count, found, key=lambda error: error.probability)


def _least_probable(
    sentences: Sentences, decoded: Decoded, tagger: Tagger, count: int
) -> Iterator[LabelError]:
    marginals, labels, lemmas = decoded.marginals, tagger.labels, tagger.parameters.lemmas
    assert marginals is not None
    written = learnt = tagger.gold(sentences)
    if lemmas is not None and sentences.words is not None:
        learnt = lemmas.labels(sentences.words, written)
    ids, distinct = kernels.text.intern(learnt)
    names, numbers = distinct.to_texts(), {name: number for number, name in enumerate(labels)}
    gold = np.array([numbers.get(name, -1) for name in names], np.int32)[ids]
    probabilities = marginals[np.arange(len(gold)), gold] * (gold >= 0)
    suspects = np.flatnonzero(probabilities < marginals.max(axis=1))
    tokens = suspects[np.argsort(probabilities[suspects], kind="stable")[:count]]
    words = (
        [""] * len(tokens) if sentences.words is None else sentences.words.take(tokens).to_texts()
    )
    for token, word, label in zip(
        tokens.tolist(), words, written.take(tokens).to_texts(), strict=True
    ):
        best = marginals[token].argmax()
        yield LabelError(
            sentences.source,
            sentences.line(token),
            word,
            label,
            float(probabilities[token]),
            labels[best] if lemmas is None else lemmas.lemma_of(nfc(word), labels[best]),
            float(marginals[token, best]),
        )
