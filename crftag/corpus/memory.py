"""Sentences that a Python program holds, in place of a file."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from crftag.corpus import limits
from crftag.corpus.sentences import Column, Sentences
from crftag.display import counted, quoted
from crftag.errors import CorpusError
from crftag.kernels.arrays import Strings, offsets_of

_BLOCK_TOKENS = 16_384


def from_tokens(
    sentences: Iterable[Any], columns: Sequence[Column] = (Column("word"),), labelled: bool = False
) -> Iterator[Sentences]:
    """Yield lists of tokens in blocks. With `labelled`, each is `(tokens, labels[, weight])`.

    A token is a string, or a tuple of the template's columns in order, or a mapping from their
    names. Empty sentences are left out.
    """
    if isinstance(sentences, str | bytes) or not isinstance(sentences, Iterable):
        raise CorpusError(f"expected sentences, found {_kind(sentences)}", "Give a list of them.")
    held = _Held(columns, labelled)
    for number, sentence in enumerate(sentences, 1):
        held.add(sentence, f"sentence {number}")
        if held.tokens >= _BLOCK_TOKENS:
            yield held.sentences()
            held = _Held(columns, labelled)
    if held.tokens:
        yield held.sentences()


class _Held:
    def __init__(self, columns: Sequence[Column], labelled: bool) -> None:
        self.tokens = 0
        self._columns = columns
        self._values: list[list[str]] = [[] for _ in columns]
        self._labels: list[str] | None = [] if labelled else None
        self._lengths: list[int] = []
        self._weights: list[float] = []

    def add(self, sentence: Any, where: str) -> None:
        labels, weight = None, 1.0
        if self._labels is not None:
            sentence, labels, weight = _unpacked(sentence, where)
        tokens = _listed(sentence, "tokens", where)
        if len(tokens) > limits.SENTENCE_TOKENS:
            raise limits.long_sentence(where, None)
        if self._labels is not None:
            self._labels += _checked_labels(_listed(labels, "labels", where), len(tokens), where)
        if len(self._columns) == 1 and set(map(type, tokens)) == {str}:
            self._values[0] += tokens
        else:
            for token in tokens:
                for values, value in zip(self._values, self._fields(token, where), strict=True):
                    values.append(value)
        if tokens:
            self.tokens += len(tokens)
            self._lengths.append(len(tokens))
            self._weights.append(weight)

    def _fields(self, token: Any, where: str) -> list[str]:
        names = [column.name or str(index) for index, column in enumerate(self._columns)]
        if isinstance(token, Mapping):
            fields = [token[name] for name in names if name in token]
        elif isinstance(token, str) or not isinstance(token, Sequence | np.ndarray):
            fields = [token]
        else:
            fields = [token] if isinstance(token, bytes) else list(token[: len(names)])
        if len(fields) < len(names):
            raise CorpusError(
                f"expected {counted(len(names), 'column')}, found {len(fields)}:"
                f" {quoted(repr(token))}",
                f"Give each token as a tuple of {', '.join(names)}.",
                where,
            )
        for index, field in enumerate(fields):
            if not isinstance(field, str) and not (
                isinstance(field, Real) and names[index] != "word"
            ):
                raise CorpusError(
                    f"expected a token, found {_kind(field)}", "Give tokens as strings.", where
                )
        return [str(field) for field in fields]

    def sentences(self) -> Sentences:
        weighted = any(weight != 1 for weight in self._weights)
        return Sentences(
            offsets_of(self._lengths),
            tuple(map(Strings.from_texts, self._values)),
            None if self._labels is None else Strings.from_texts(self._labels),
            np.array(self._weights, np.float32) if weighted else None,
        )


def _kind(value: Any) -> str:
    return f"the string {quoted(value)}" if isinstance(value, str) else type(value).__name__


def _unpacked(pair: Any, where: str) -> tuple[Any, Any, float]:
    if not isinstance(pair, tuple | list) or len(pair) not in (2, 3):
        raise CorpusError("expected a pair", "Give each sentence as (tokens, labels).", where)
    tokens, labels, weight = (*pair, 1.0)[:3]
    if not isinstance(weight, Real) or not 0 <= float(weight) < 1e30:
        raise CorpusError(
            f"expected a weight from 0 up, found {quoted(repr(weight))}",
            "Give each sentence as (tokens, labels) or (tokens, labels, weight).",
            where,
        )
    return tokens, labels, float(weight)


def _listed(items: Any, what: str, where: str) -> list[Any]:
    if isinstance(items, str | bytes | Mapping | set) or not isinstance(items, Iterable):
        remedy = f"Give a list of {what}" + (", as text.split() does." if what == "tokens" else ".")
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
