"""Sentences whose tokens are features that the caller made, as python-crfsuite takes them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from crftag import kernels
from crftag.corpus.memory import groups
from crftag.corpus.sentences import Attributes, Sentences
from crftag.kernels.reference.attributes import Vectors


def read(
    sentences: Iterable[Any], labelled: bool = False, vectors: Vectors | None = None
) -> Iterator[Sentences]:
    """Yield sentences in blocks, as `memory.from_tokens` does. Empty ones are left out.

    vectors: where to note the features that were given as lists of numbers.
    """
    vectors = set() if vectors is None else vectors
    for group in groups(sentences, labelled, "feature dicts"):
        try:
            attributes = Attributes(*kernels.attributes.flatten(group.tokens, vectors))
        except kernels.attributes.UnreadableError as error:
            raise group.error(*error.args) from None
        yield group.sentences(attributes=attributes)
