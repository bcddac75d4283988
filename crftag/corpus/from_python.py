"""Sentences that a Python program passes in: lists of tokens, or of feature dicts."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from crftag import kernels
from crftag.corpus import limits
from crftag.corpus.layout import Column
from crftag.corpus.sentences import Attributes, Sentences
from crftag.display import counted, quoted
from crftag.errors import CorpusError
from crftag.kernels.arrays import Strings
from crftag.kernels.reference.attributes import Vectors

_BLOCK_TOKENS = 16_384


def from_tokens(
    sentences: Iterable[Any], columns: Sequence[Column] = (Column("word"),), labelled: bool = False
) -> Iterator[Sentences]:
    """Yield lists of tokens in blocks. With `labelled`, each is `(tokens, labels[, weight])`.

    A token is a string, or a tuple of the template's columns in order, or a mapping from their
    names. Empty sentences are left out.
    """
    word = next((at for at, column in enumerate(columns) if column.name == "word"), 0)
    for group in groups(sentences, labelled, "tokens"):
        values = tuple(map(Strings.from_texts, _columns(group, columns)))
        yield group.sentences(values, values[word])


def groups(sentences: Iterable[Any], labelled: bool, what: str) -> Iterator[Group]:
    """Yield the sentences a block at a time. `what` is what messages call their tokens."""
    if isinstance(sentences, str | bytes) or not isinstance(sentences, Iterable):
        raise CorpusError(f"expected sentences, found {_kind(sentences)}", "Give a list of them.")
    group = Group(labelled)
    for number, sentence in enumerate(sentences, 1):
        group.add(sentence, what, f"sentence {number}")
        if len(group.tokens) >= _BLOCK_TOKENS:
            yield group
            group = Group(labelled)
    if group.tokens:
        yield group


class Group:
    """Sentences whose labels and weights have been checked, with their tokens still unchecked."""

    def __init__(self, labelled: bool) -> None:
        self.tokens: list[Any] = []
        self._labels: list[str] | None = [] if labelled else None
        self._offsets = [0]
        self._weights: list[float] = []
        self._places: list[str] = []

    def add(self, sentence: Any, what: str, where: str) -> None:
        labels, weight = None, 1.0
        if self._labels is not None:
            sentence, labels, weight = _unpacked(sentence, where)
        tokens = _listed(sentence, what, where)
        if len(tokens) > limits.SENTENCE_TOKENS:
            raise limits.long_sentence(where, None)
        if self._labels is not None:
            self._labels += _checked_labels(_listed(labels, "labels", where), len(tokens), where)
        if tokens:
            self.tokens += tokens
            self._offsets.append(len(self.tokens))
            self._weights.append(weight)
            self._places.append(where)

    def error(self, problem: str, remedy: str, token: int) -> CorpusError:
        sentence = bisect_right(self._offsets, token) - 1
        where = f"{self._places[sentence]}, token {token - self._offsets[sentence] + 1}"
        return CorpusError(problem, remedy, where)

    def sentences(
        self,
        columns: tuple[Strings, ...] = (),
        words: Strings | None = None,
        attributes: Attributes | None = None,
    ) -> Sentences:
        weighted = any(weight != 1 for weight in self._weights)
        return Sentences(
            np.array(self._offsets, np.int64),
            columns,
            None if self._labels is None else Strings.from_texts(self._labels),
            np.array(self._weights, np.float32) if weighted else None,
            attributes=attributes,
            words=words,
        )


def _columns(group: Group, columns: Sequence[Column]) -> Sequence[Sequence[str]]:
    """Return the values of each column. Strings, and tuples of them, take a fast path."""
    tokens, kinds = group.tokens, set(map(type, group.tokens))
    if len(columns) == 1 and kinds == {str}:
        return [tokens]
    if kinds <= {tuple, list} and min(map(len, tokens)) >= len(columns):
        values = [[token[index] for token in tokens] for index in range(len(columns))]
        if all(set(map(type, column)) == {str} for column in values):
            return values
    names = [column.name or str(index) for index, column in enumerate(columns)]
    return list(zip(*(_fields(group, index, names) for index in range(len(tokens))), strict=True))


def _fields(group: Group, index: int, names: list[str]) -> list[str]:
    token = group.tokens[index]
    if isinstance(token, Mapping):
        fields = [token[name] for name in names if name in token]
    elif isinstance(token, str | bytes) or not isinstance(token, Sequence | np.ndarray):
        fields = [token]
    else:
        fields = list(token[: len(names)])
    if len(fields) < len(names):
        raise group.error(
            f"expected {counted(len(names), 'column')}, found {len(fields)}: {quoted(repr(token))}",
            f"Give each token as a tuple of {', '.join(names)}.",
            index,
        )
    for name, field in zip(names, fields, strict=True):
        if not isinstance(field, str) and not (isinstance(field, Real) and name != "word"):
            problem = f"expected a token, found {_kind(field)}"
            raise group.error(problem, "Give tokens as strings.", index)
    return [str(field) for field in fields]


def _kind(value: Any) -> str:
    return f"the string {quoted(value)}" if isinstance(value, str) else type(value).__name__


def _unpacked(pair: Any, where: str) -> tuple[Any, Any, float]:
    if not isinstance(pair, tuple | list) or len(pair) not in (2, 3):
        raise CorpusError("expected a pair", "Give each sentence as (tokens, labels).", where)
    tokens, labels, weight = (*pair, 1.0)[:3]
    if not isinstance(weight, Real) or not 0 <= float(weight) <= limits.WEIGHT:
        raise CorpusError(
            f"expected a weight from 0 to {limits.WEIGHT:g}, found {quoted(repr(weight))}",
            "Give each sentence as (tokens, labels) or (tokens, labels, weight).",
            where,
        )
    return tokens, labels, float(weight)


def _listed(items: Any, what: str, where: str) -> list[Any]:
    if type(items).__name__ == "ItemSequence":  # python-crfsuite's, which is not iterable
        items = items.items()
    elif isinstance(items, np.ndarray) and not items.ndim:
        items = items.item()
    if isinstance(items, str | bytes | Mapping | set) or not isinstance(items, Iterable):
        remedy = f"Give a list of {what}."
        if what == "tokens" and isinstance(items, str):
            remedy += " For a string, call parse, which splits it as the model's corpus was split."
        raise CorpusError(f"expected a list of {what}, found {_kind(items)}", remedy, where)
    return list(items)


def _checked_labels(labels: list[Any], count: int, where: str) -> list[str]:
    if len(labels) != count:
        problem = f"{counted(count, 'token')} but {counted(len(labels), 'label')}"
        raise CorpusError(problem, "Give one label for each token.", where)
    for label in labels:
        if not isinstance(label, str) or not label:
            problem = f"expected a label, found {_kind(label)}"
            raise CorpusError(problem, "Give labels as strings that are not empty.", where)
    return labels


def read(
    sentences: Iterable[Any], labelled: bool = False, vectors: Vectors | None = None
) -> Iterator[Sentences]:
    """Yield lists of feature dicts in blocks, as `from_tokens` does for tokens.

    vectors: where to record the features that were given as lists of numbers.
    """
    vectors = set() if vectors is None else vectors
    for group in groups(sentences, labelled, "feature dicts"):
        try:
            attributes = Attributes(*kernels.attributes.flatten(group.tokens, vectors))
        except kernels.attributes.UnreadableError as error:
            raise group.error(*error.args) from None
        yield group.sentences(attributes=attributes)
