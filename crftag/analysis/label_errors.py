"""The gold labels that a model finds least probable, where mistakes in a corpus are likeliest."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from crftag import kernels
from crftag.corpus.sentences import Sentences
from crftag.tagging.decoder import DecodeOptions
from crftag.tagging.tagger import TaggedSentences, Tagger


class Doubt(NamedTuple):
    """A token whose gold label is not the most probable. One that the model lacks has 0.

    word: the token's first input column, if the model reads any.
    """

    source: str | None
    line: int | None
    word: str
    label: str
    probability: float
    suggestion: str
    suggestion_probability: float


def doubts(
    tagger: Tagger, stream: Iterable[Sentences], count: int, threads: int | None = None
) -> list[Doubt]:
    """Return up to `count` doubts about labelled sentences, the strongest first."""
    results = tagger.tag(stream, threads, DecodeOptions(marginals=True))
    found = (doubt for tagged in results for doubt in _strongest(tagged, tagger.labels, count))
    return heapq.nsmallest(count, found, key=lambda doubt: doubt.probability)


def _strongest(tagged: TaggedSentences, labels: tuple[str, ...], count: int) -> Iterator[Doubt]:
    sentences, marginals = tagged.sentences, tagged.decoded.marginals
    assert sentences.labels is not None and marginals is not None
    ids, distinct = kernels.text.intern(sentences.labels)
    names, numbers = distinct.to_texts(), {name: number for number, name in enumerate(labels)}
    gold = np.array([numbers.get(name, -1) for name in names], np.int32)[ids]
    probabilities = marginals[np.arange(len(gold)), gold] * (gold >= 0)
    doubted = np.flatnonzero(probabilities < marginals.max(axis=1))
    tokens = doubted[np.argsort(probabilities[doubted], kind="stable")[:count]]
    words = (
        sentences.columns[0].take(tokens).to_texts() if sentences.columns else [""] * len(tokens)
    )
    for token, word in zip(tokens.tolist(), words, strict=True):
        best = marginals[token].argmax()
        yield Doubt(
            sentences.source,
            sentences.line(token),
            word,
            names[ids[token]],
            float(probabilities[token]),
            labels[best],
            float(marginals[token, best]),
        )
