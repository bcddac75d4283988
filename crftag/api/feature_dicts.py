"""Sentences whose tokens are features that the caller made, as python-crfsuite takes them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from crftag import kernels
from crftag.corpus.memory import groups
from crftag.corpus.sentences import Attributes, Sentences


def read(sentences: Iterable[Any], labelled: bool = False) -> Iterator[Sentences]:
    """Yield sentences in blocks, as `memory.from_tokens` does. Empty ones are left out."""
    for group in groups(sentences, labelled, "feature dicts"):
        try:
            attributes = Attributes(*kernels.attributes.flatten(group.tokens))
        except kernels.attributes.UnreadableError as error:
            raise group.error(*error.args) from None
        yield group.sentences(attributes=attributes)
