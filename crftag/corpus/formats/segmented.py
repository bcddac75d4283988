"""Words between spaces, learnt and tagged a character at a time, and written back as words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from crftag import kernels
from crftag.corpus.block import Block
from crftag.corpus.formats import echo, sentence_lines
from crftag.corpus.formats.echo import Tagged
from crftag.corpus.formats.records import Record
from crftag.corpus.layout import ReadRequest
from crftag.corpus.source import Source
from crftag.corpus.tokenizer import Tokenizer
from crftag.kernels.arrays import Flags, Strings
from crftag.labels import schemes

# Indexed by 2 · (starts a word) + (ends a word).
_LABELS = Strings.from_bytes([b"M", b"E", b"B", b"S"])


def read(source: Source, request: ReadRequest) -> Iterator[Block]:
    layout = sentence_lines.layout_of("segmented", True, source, request)
    layout = replace(layout, characters=True, segmenting=True, details="a token for each character")
    for lines in source.chunks():
        characters, rows, starts_word = sentence_lines.tokens_of(
            lines, Tokenizer("characters"), source
        )
        labels = _LABELS.take(
            2 * starts_word + np.append(starts_word[1:], True)[: len(starts_word)]
        )
        yield sentence_lines.block_of(source, layout, lines, rows, [characters, labels])


def write(block: Block, tagged: Tagged) -> bytes:
    """With extra values, which belong to characters, write a column file of those instead."""
    characters = block.cells.column(0)
    if tagged.extra:
        return echo.as_columns(block, tagged, characters)
    spaces = _word_starts(tagged.labels)
    if block.layout.file_format.raw_text:
        spaces[1:] |= characters.starts[1:] > characters.ends[:-1]
    return sentence_lines.rejoined(block, spaces, [characters], tagged.headers)


def _word_starts(labels: Strings) -> Flags:
    ids, names = kernels.text.intern(labels)
    roles = [(schemes.parse(name, "bmes") or "S")[0] for name in names.to_texts()]
    starts_word: Flags = np.array([role in "BS" for role in roles], bool)[ids]
    starts_word[1:] |= np.array([role in "ES" for role in roles], bool)[ids[:-1]]
    return starts_word


def dump(records: Sequence[Record], first: Record) -> Iterator[str]:
    for record in records:
        record.refuse(" \t\u3000", "segmented text")
        labels = record.labels or ["S"] * len(record.words)
        for label, line in zip(labels, record.lines, strict=True):
            if (schemes.parse(label, "bmes") or ("", label))[1]:
                raise record.cannot_hold(label, "segmented text, which has only word ends,", line)
        starts_word = _word_starts(Strings.from_texts(labels))
        yield (
            "".join(
                " " * bool(gap) + word for gap, word in zip(starts_word, record.words, strict=True)
            ).lstrip(" ")
            + "\n"
        )
