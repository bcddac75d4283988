"""Extracted features written out by name: for people, as JSON Lines, and for CRFsuite."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from crftag.corpus.sentences import Sentences
from crftag.display import printable, quoted
from crftag.errors import CorpusError
from crftag.features.extraction import Extracted
from crftag.features.keys import Keys
from crftag.features.template.template import Template
from crftag.kernels.arrays import Floats

# CRFsuite has no start and end states, so the first and last token get these attributes instead.
START_ATTRIBUTE, END_ATTRIBUTE = b"__BOS__", b"__EOS__"

Features: TypeAlias = list[tuple[bytes, float]]


class Token(NamedTuple):
    word: bytes
    label: bytes | None
    line: int | None
    state: Features
    transition: Features


class ListedSentence(NamedTuple):
    tokens: list[Token]
    weight: float
    source: str | None


def _features(keys: Keys | None, start: int, end: int) -> list[Features]:
    if keys is None:
        return [[] for _ in range(start, end)]
    low, high = keys.offsets[[start, end]]
    names = keys.names_at(np.arange(low, high)).to_bytes()
    values = [1.0] * len(names) if keys.values is None else _decimals(keys.values[low:high])
    pairs = list(zip(names, values, strict=True))
    return [pairs[a:b] for a, b in pairwise((keys.offsets[start : end + 1] - low).tolist())]


def _decimals(values: Floats) -> list[float]:
    """Return the shortest decimals that give these float32 values, such as 0.1."""
    return [float(str(value)) for value in values]


def listed(
    template: Template, sentences: Sentences, extracted: Extracted
) -> Iterator[ListedSentence]:
    """Yield each sentence with its tokens' features, dense ones included unless they are zero."""
    dense = [name.encode() for name in template.vector_names]
    words = sentences.columns[template.word_column].to_bytes()
    labels = [None] * len(words) if sentences.labels is None else sentences.labels.to_bytes()
    for number, (start, end) in enumerate(pairwise(sentences.offsets.tolist())):
        state = _features(extracted.state, start, end)
        if extracted.vectors is not None:
            for features, vector in zip(state, extracted.vectors[start:end], strict=True):
                features += [pair for pair in zip(dense, _decimals(vector), strict=True) if pair[1]]
        # No label comes before the first token's, so its transition features never count.
        transition = [[], *_features(extracted.transition, start + 1, end)]
        lines = map(sentences.line, range(start, end))
        tokens = map(Token, words[start:end], labels[start:end], lines, state, transition)
        weight = 1.0 if sentences.weights is None else float(str(sentences.weights[number]))
        yield ListedSentence(list(tokens), weight, sentences.source)


def _readable(text: bytes) -> str:
    return printable(text.decode(errors="backslashreplace"))


def as_text(sentence: ListedSentence, _: Template) -> bytes:
    lines = []
    for token in sentence.tokens:
        label = "" if token.label is None else f"  {_readable(token.label)}"
        lines.append(_readable(token.word) + label)
        for kind, features in (("", token.state), ("transition: ", token.transition)):
            lines += [
                f"    {kind}{_readable(name)}{'' if value == 1 else f'  × {value:g}'}"
                for name, value in features
            ]
    return "\n".join([*lines, "", ""]).encode()


def _lossless(text: bytes) -> str:
    return text.decode(errors="surrogateescape")


def _summed(features: Features) -> dict[str, float]:
    sums: dict[str, float] = {}
    for name, value in features:
        key = _lossless(name)
        sums[key] = sums.get(key, 0) + (1 if value == 1 else value)
    return sums


def as_json(sentence: ListedSentence, _: Template) -> bytes:
    tokens = sentence.tokens
    record: dict[str, object] = {"tokens": [_lossless(token.word) for token in tokens]}
    if tokens[0].label is not None:
        record["labels"] = [_lossless(token.label or b"") for token in tokens]
    record["state"] = [_summed(token.state) for token in tokens]
    record["transition"] = [_summed(token.transition) for token in tokens]
    text = json.dumps(record, ensure_ascii=False)
    # Control characters and bytes that are not UTF-8 are escaped.
    return f"{text if text.isprintable() else json.dumps(record)}\n".encode()


def _attribute(name: bytes, value: float = 1) -> bytes:
    escaped = name.replace(b"\\", b"\\\\").replace(b":", b"\\:")
    return escaped if value == 1 else b"%b:%r" % (escaped, value)


def as_crfsuite(sentence: ListedSentence, template: Template) -> bytes:
    rows = [
        [_attribute(token.label or b"_"), *(_attribute(*feature) for feature in token.state)]
        for token in sentence.tokens
    ]
    if template.dialect == "yaml":
        rows[0].append(START_ATTRIBUTE)
        rows[-1].append(END_ATTRIBUTE)
    lines = [b"\t".join(row) for row in rows]
    for token, row, line in zip(sentence.tokens, rows, lines, strict=True):
        if line.count(b"\t") >= len(row) or b"\n" in line or b"\0" in line:
            raise CorpusError(
                f"a feature of {quoted(_lossless(token.word))} contains a tab, line break or NUL",
                "CRFsuite's lines cannot contain those; use --output-format jsonl.",
                sentence.source,
                token.line,
            )
    weight = [] if sentence.weight == 1 else [b"@weight:%r" % sentence.weight]
    return b"\n".join([*weight, *lines, b"", b""])


FORMATS = {"text": as_text, "jsonl": as_json, "crfsuite": as_crfsuite}
