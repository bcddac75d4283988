"""Sentences whose tokens are features that the caller made, as python-crfsuite takes them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from crftag import kernels
from crftag.corpus import limits, memory
from crftag.corpus.sentences import Attributes, Sentences
from crftag.errors import CorpusError
from crftag.kernels.arrays import Strings, offsets_of

_BLOCK_TOKENS = 8192


def read(sentences: Iterable[Any], labelled: bool = False) -> Iterator[Sentences]:
    """Yield sentences in blocks, as `memory.from_tokens` does. Empty ones are left out."""
    held = _Held(labelled)
    for number, sentence in enumerate(sentences, 1):
        held.add(sentence, f"sentence {number}")
        if len(held.tokens) >= _BLOCK_TOKENS:
            yield held.sentences()
            held = _Held(labelled)
    if held.tokens:
        yield held.sentences()


class _Held:
    def __init__(self, labelled: bool) -> None:
        self.tokens: list[Any] = []
        self._labels: list[str] | None = [] if labelled else None
        self._lengths: list[int] = []
        self._weights: list[float] = []
        self._places: list[str] = []

    def add(self, sentence: Any, where: str) -> None:
        labels, weight = None, 1.0
        if self._labels is not None:
            sentence, labels, weight = memory._unpacked(sentence, where)
        if type(sentence).__name__ == "ItemSequence":  # python-crfsuite's, which is not iterable
            sentence = sentence.items()
        tokens = memory._listed(sentence, "feature dicts", where)
        if len(tokens) > limits.SENTENCE_TOKENS:
            raise limits.long_sentence(where, None)
        if self._labels is not None:
            labels = memory._listed(labels, "labels", where)
            self._labels += memory._checked_labels(labels, len(tokens), where)
        if tokens:
            self.tokens += tokens
            self._lengths.append(len(tokens))
            self._weights.append(weight)
            self._places.append(where)

    def sentences(self) -> Sentences:
        offsets = offsets_of(self._lengths)
        try:
            attributes = Attributes(*kernels.attributes.flatten(self.tokens))
        except kernels.attributes.UnreadableError as error:
            problem, remedy, token = error.args
            sentence = int(offsets.searchsorted(token, "right")) - 1
            where = f"{self._places[sentence]}, token {token - offsets[sentence] + 1}"
            raise CorpusError(problem, remedy, where) from None
        weighted = any(weight != 1 for weight in self._weights)
        return Sentences(
            offsets,
            (),
            None if self._labels is None else Strings.from_texts(self._labels),
            np.array(self._weights, np.float32) if weighted else None,
            attributes=attributes,
        )
