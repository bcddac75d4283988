"""Tests on column names and values, from which a column's role is inferred."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

Item = TypeVar("Item")

WORD_NAMES = ("word", "token", "form", "tokens", "words", "char", "character", "text", "wordform")
LABEL_NAMES = (
    *("label", "labels", "tag", "tags", "ner_tags", "ner_tag", "ner", "ne", "entity", "iob", "bio"),
    *("iob_tag", "bio_tag", "class", "gold", "target"),
)
OTHER_NAMES = (
    *("pos", "pos_tag", "postag", "upos", "xpos", "lemma", "chunk", "id", "index", "weight"),
    *("pred", "predicted", "prediction", "guess"),
)
_ENDINGS = ("", "id", "idx", "index", "no", "nr", "num", "number")
SENTENCE_NOUNS = ("sentence", "sent", "utterance")
_SENTENCE_NAMES = {"sid", "seqid", "sequenceid"} | {
    noun + ending for noun in SENTENCE_NOUNS for ending in _ENDINGS
}
_DOCUMENT_NAMES = {
    noun + ending
    for noun in ("doc", "document", "file", "article")
    for ending in (*_ENDINGS, "name")
}


def mostly(items: Sequence[Item], test: Callable[[Item], bool]) -> bool:
    half = len(items) // 2 + 1
    first = sum(map(test, items[:half]))  # Where these agree, the rest cannot outvote them.
    return first == half or (first > 0 and first + sum(map(test, items[half:])) >= half)


def is_sentence_name(name: str) -> bool:
    return "".join(filter(str.isalpha, name)).lower() in _SENTENCE_NAMES


def is_document_name(name: str) -> bool:
    return "".join(filter(str.isalpha, name)).lower() in _DOCUMENT_NAMES


def is_header(fields: Sequence[str]) -> bool:
    names = {field.strip("\"' ").lower() for field in fields}
    rest = names.difference(WORD_NAMES)
    if rest == names:
        return len(names.intersection(LABEL_NAMES + OTHER_NAMES)) > 1 or (
            any(map(is_sentence_name, names)) and not names.isdisjoint(LABEL_NAMES)
        )
    return any(name in LABEL_NAMES + OTHER_NAMES or is_sentence_name(name) for name in rest)


def is_span_label(value: str) -> bool:
    """Whether this is `O`, `B-X`, `B_X`, `X-B` or a bare `B`, or the like in another scheme."""
    if len(value) < 3:
        return len(value) == 1 and value in "OBIESLUM"
    return (value[0] in "BIESLUM" and value[1] in "-_") or (
        value[-1] in "BIES" and value[-2] == "-"
    )


def are_span_labels(values: Sequence[str]) -> bool:
    """Whether at least nine values in ten are span labels."""
    spans = sum(count for value, count in Counter(values).items() if is_span_label(value))
    return bool(values) and spans >= 0.9 * len(values)


def are_labels(values: Sequence[str], known: Collection[str]) -> bool:
    return are_span_labels(values) or all(value in known for value in values)


def are_notes(values: Sequence[str]) -> bool:
    """Whether a column is mostly empty, and is not one of tags with empty cells for outside."""
    filled = list(filter(None, values))
    tags = all(value.isupper() or is_span_label(value) for value in filled)
    return 2 * len(filled) < len(values) and not tags


def is_placeholder(value: str) -> bool:
    return value in ("-", "_", "--", "*", "?")


def is_word_like(value: str) -> bool:
    """Whether this has lower-case or caseless letters. Most tags have neither."""
    caseless = value.upper() == value.lower() and any(map(str.isalpha, value))
    return value.islower() or caseless or (value.istitle() and len(value) > 2)


def is_ordinary_word(value: str) -> bool:
    return (is_word_like(value) or value.isdigit()) and not is_span_label(value)


def is_unspaced(char: str) -> bool:
    """Whether this is Thai, Lao, Tibetan, Myanmar, Khmer, kana or Han."""
    code = ord(char)
    return 0x0E00 <= code <= 0x109F or 0x1780 <= code <= 0x17FF or 0x3040 <= code <= 0x9FFF


def is_unspaced_text(text: str) -> bool:
    """Whether this is too long for a word of such a script, or has punctuation after words."""
    letters = sum(map(is_unspaced, text[:100]))
    han = sum("\u4e00" <= char <= "\u9fff" for char in text[:100])
    return han > 10 or (letters > 1 and any(stop in text for stop in "。！？，"))


def is_number(value: str) -> bool:
    return value.lstrip(".")[:1].isdigit()


def is_integer(value: str) -> bool:
    return value.isascii() and value.isdigit() and len(value) < 19


def is_range_or_empty_node(value: str) -> bool:
    """Whether this is the ID of a multiword range, as `3-4`, or of an empty node, as `8.1`."""
    first, _, second = value.replace(".", "-").partition("-")
    return is_integer(first) and is_integer(second)


def counts_tokens(values: Sequence[str], starts_sentence: Sequence[bool]) -> bool:
    """Whether the values count up from 0 or 1, through each sentence or through the file."""
    if 2 * sum(value[:1].isdigit() for value in values) < len(values):
        return False
    steps = []
    previous = None
    for value, is_first in zip(values, starts_sentence, strict=True):
        if is_integer(value):
            number = int(value)
            restarts = number <= 1 and (is_first or previous is None or previous >= number)
            steps.append(number - 1 == previous or (restarts and (is_first or number != previous)))
            previous = number
        elif not is_range_or_empty_node(value):
            steps.append(False)
    return bool(steps) and sum(steps) >= 0.9 * len(steps)
