"""The last step of every reader: from a table of tokens to a checked block."""

from __future__ import annotations

import numpy as np

from crftag import kernels
from crftag.corpus import limits
from crftag.corpus.block import Block, Cells
from crftag.corpus.layout import Layout
from crftag.corpus.sentences import Sentences
from crftag.corpus.source import Lines, Source
from crftag.display import quoted
from crftag.kernels.arrays import Flags, Floats, Offsets, Strings


def assemble(
    source: Source,
    layout: Layout,
    lines: Lines,
    cells: Cells,
    offsets: Offsets,
    rows: Offsets,
    *,
    weights: Floats | None = None,
    documents: Flags | None = None,
    texts: Strings | None = None,
) -> Block:
    """offsets: (S + 1) token boundaries. rows: (T) the index in `lines` of each token's line."""
    numbers = rows + lines.first
    if len(rows) > limits.SENTENCE_TOKENS:
        longest = np.diff(offsets).argmax()
        if offsets[longest + 1] - offsets[longest] > limits.SENTENCE_TOKENS:
            raise limits.long_sentence(source.name, int(numbers[offsets[longest]]))
    used = {*layout.inputs, layout.word, layout.label, layout.weight, layout.given}
    columns = {index: cells.column(index) for index in used if index is not None}
    for role, index in (("word", layout.word), ("label", layout.label)):
        if index is not None and (empty := columns[index].starts == columns[index].ends).any():
            raise source.error(
                f"the {role} is empty",
                "Fill it in, or remove the token.",
                int(numbers[empty.argmax()]),
            )
    if layout.weight is not None:
        weights = _column_weights(source, columns[layout.weight], offsets, numbers)
    sentences = Sentences(
        offsets,
        tuple(columns[index] for index in layout.inputs),
        None if layout.label is None else columns[layout.label],
        weights,
        documents,
        source.name,
        numbers,
        None if layout.given is None else columns[layout.given],
    )
    return Block(sentences, layout, cells, lines, texts, source.newline)


def weight_of(value: object, source: Source, line: int) -> float:
    try:
        weight = float(value) if isinstance(value, str) or type(value) in (int, float) else -1.0  # type: ignore[arg-type]
    except (ValueError, OverflowError):
        weight = -1.0
    if not 0 <= weight <= limits.WEIGHT:
        raise source.error(
            f"the weight {quoted(str(value))} is not a number from 0 to {limits.WEIGHT:g}",
            "Write a weight such as 2 or 0.5.",
            line,
        )
    return weight


def _column_weights(source: Source, column: Strings, offsets: Offsets, numbers: Offsets) -> Floats:
    ids, distinct = kernels.text.intern(column)
    firsts = numbers[np.unique(ids, return_index=True)[1]].tolist()
    values = [
        weight_of(text, source, at) for text, at in zip(distinct.to_texts(), firsts, strict=True)
    ]
    by_token = np.array(values, np.float32)[ids]
    weights: Floats = by_token[offsets[:-1]]
    differs = by_token != np.repeat(weights, np.diff(offsets))
    if differs.any():
        raise source.error(
            "the weight changes inside a sentence",
            "Give all the tokens of a sentence the same weight.",
            int(numbers[differs.argmax()]),
        )
    return weights
