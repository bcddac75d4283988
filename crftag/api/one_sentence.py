"""Telling one sentence from several, since a list of words also has the shape of a token."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from crftag.corpus.detection.heuristics import is_word_like
from crftag.errors import CorpusError
from crftag.kernels.arrays import Strings
from crftag.model.known_words import are_known
from crftag.tagging.tagger import Tagger

_AMBIGUOUS = (
    "each inner list was tagged as one token, and its extra columns were ignored."
    " If they are sentences, call tag_many. If they are tokens, give them as tuples."
)
_TEXTS = "each string has spaces, but was tagged as one token. If they are texts, call parse_many."


def one_sentence(tokens: Any, tagger: Tagger) -> Any:
    """Return tokens that can be read twice. Refuse sentences that would pass for wide tokens."""
    if type(tokens) is not list:
        tokens = list(tokens) if isinstance(tokens, Iterator) else tokens
        if not isinstance(tokens, (list, tuple)):
            return tokens
    if not tokens:
        return tokens
    if isinstance(first := tokens[0], str):
        if " " in first and _may_be_texts(tokens, tagger):
            warnings.warn(_TEXTS, stacklevel=3)
    elif isinstance(first, (list, tuple)):
        _check_rows(tokens, tagger)
    return tokens


def _check_rows(tokens: Sequence[Any], tagger: Tagger) -> None:
    rows = [token for token in tokens if isinstance(token, (list, tuple))]
    if (
        rows[0]
        and not isinstance(rows[0][0], str)
        and isinstance(rows[0][0], list | tuple | Mapping)
    ):
        found = "lists of tokens"
    elif tagger.template.dialect == "attributes":
        return
    elif len(set(map(len, rows))) > 1:
        found = "lists of different lengths"
    elif _hold_more_words(rows, tagger):
        found = "lists of words"
    else:
        if isinstance(rows[0], list) and _may_be_sentences(rows, tagger):
            warnings.warn(_AMBIGUOUS, stacklevel=4)
        return
    raise CorpusError(
        f"expected one sentence, found {found}",
        "Give several sentences to tag_many, or give every token the model's columns.",
    )


def _may_be_texts(tokens: Sequence[Any], tagger: Tagger) -> bool:
    """Whether every token has several words, and the model has seen none of them as a token."""
    if not all(isinstance(token, str) and " " in token.strip() for token in tokens):
        return False
    known = are_known(Strings.from_texts(tokens), tagger.parameters)
    return known is not None and not known.any()


def _may_be_sentences(rows: Sequence[Sequence[Any]], tagger: Tagger) -> bool:
    """Whether the rows have unread cells, all of them strings, and no column of gold labels."""
    unread = list(zip(*rows, strict=True))[max(len(tagger.columns), 1) :]
    if not unread or not all(isinstance(cell, str) for column in unread for cell in column):
        return False
    return not any(set(column) <= set(tagger.labels) for column in unread)


def _hold_more_words(rows: Sequence[Sequence[Any]], tagger: Tagger) -> bool:
    """Whether the cells beyond the model's columns are words, and not tags, lemmas or numbers."""
    read, width = max(len(tagger.columns), 1), len(rows[0])
    # Tuples are the usual form of a token, and a pair of a word and its lemma is common.
    if width - read < (2 if isinstance(rows[0], tuple) else 1):
        return False

    def is_tag(cell: Any) -> bool:
        if not isinstance(cell, str) or cell == "_" or "=" in cell:
            return True
        return (cell.isupper() and cell not in ("A", "I")) or (
            cell in tagger.labels and cell.isalpha() and cell not in ("A", "I")
        )

    if any(all(is_tag(row[at]) for row in rows) for at in range(read, width)) and len(rows) > 1:
        return False
    cells = [(row[0], cell) for row in rows for cell in row[read:] if isinstance(cell, str)]
    lettered = [(str(first), cell) for first, cell in cells if any(map(str.isalpha, cell))]
    words = [
        cell
        for first, cell in lettered
        if is_word_like(cell) and not is_tag(cell) and first[:2].lower() != cell[:2].lower()
    ]
    if 2 * len(words) <= len(lettered):
        return False
    known = are_known(Strings.from_texts(words), tagger.parameters)
    return (len(rows) == 1 and len(words) > 2) or (known is not None and bool(known.any()))
