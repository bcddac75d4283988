"""The gold labels that a model finds least probable, which are the likeliest annotation errors."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from crftag import kernels
from crftag.corpus.sentences import Sentences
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
        tagger = Tagger(tagger.parameters.with_beam(0))
    tagged = tagger.tag(stream, DecodeOptions(marginals=True), threads)
    found = (error for pair in tagged for error in _least_probable(*pair, tagger.labels, count))
    return heapq.nsmallest(count, found, key=lambda error: error.probability)


def _least_probable(
    sentences: Sentences, decoded: Decoded, labels: tuple[str, ...], count: int
) -> Iterator[LabelError]:
    marginals = decoded.marginals
    assert sentences.labels is not None and marginals is not None
    ids, distinct = kernels.text.intern(sentences.labels)
    names, numbers = distinct.to_texts(), {name: number for number, name in enumerate(labels)}
    gold = np.array([numbers.get(name, -1) for name in names], np.int32)[ids]
    probabilities = marginals[np.arange(len(gold)), gold] * (gold >= 0)
    suspects = np.flatnonzero(probabilities < marginals.max(axis=1))
    tokens = suspects[np.argsort(probabilities[suspects], kind="stable")[:count]]
    words = (
        [""] * len(tokens) if sentences.words is None else sentences.words.take(tokens).to_texts()
    )
    for token, word in zip(tokens.tolist(), words, strict=True):
        best = marginals[token].argmax()
        yield LabelError(
            sentences.source,
            sentences.line(token),
            word,
            names[ids[token]],
            float(probabilities[token]),
            labels[best],
            float(marginals[token, best]),
        )
