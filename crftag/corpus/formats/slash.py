"""A sentence on each line, as `word/TAG` items. The last slash separates word and label."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import numpy as np

from crftag import kernels
from crftag.corpus.block import Block
from crftag.corpus.formats import echo, sentence_lines
from crftag.corpus.formats.echo import Tagged
from crftag.corpus.formats.records import Record
from crftag.corpus.layout import ReadRequest
from crftag.corpus.source import Lines, Source
from crftag.display import quoted
from crftag.errors import CorpusError
from crftag.kernels.arrays import Offsets, Strings

# `[word/n word/n]nt` or `[word/n word/n]/nt`: People's Daily brackets the words of a long name.
_CLOSING = re.compile(rb"\](?<=\w\])/?\w")
_COMPOUND = re.compile(rb"(?<!\S)\[(?!/)((?:[^\s\]]+[ \t]+){0,30}[^\s\]]+/\w+)(\]/?\w+)(?!\S)")


def read(source: Source, request: ReadRequest) -> Iterator[Block]:
    items = next(filter(None, source.preview()), "").split(None, 100)[:100]
    labelled = not request.tagging or sum("/" in item[1:-1] for item in items) * 2 > len(items)
    layout = sentence_lines.layout_of("slash", labelled, source, request)
    for lines in source.chunks():
        firsts, fields = kernels.text.split_fields(
            _without_brackets(lines.content) if labelled else lines.content, False
        )
        rows = np.repeat(np.arange(len(lines)), np.diff(firsts))
        columns = _split(fields, rows, lines, source) if labelled else [fields]
        yield sentence_lines.block_of(source, layout, lines, rows, columns)


def _without_brackets(content: Strings) -> Strings:
    """Replace a compound's brackets and tag with spaces, so that offsets do not change."""
    if b"]" not in content.data or not _CLOSING.search(content.data):
        return content
    data = _COMPOUND.sub(lambda match: b" " + match[1] + b" " * len(match[2]), content.data)
    return Strings(data, content.starts, content.ends)


def _split(items: Strings, rows: Offsets, lines: Lines, source: Source) -> list[Strings]:
    data = np.frombuffer(lines.data, np.uint8)
    slashes = np.append(-1, np.flatnonzero(data == ord("/")))
    # The search leaves out the last character, so that the label may itself be a slash.
    cuts = slashes[slashes.searchsorted(items.ends - 1) - 1]
    unlabelled = (data[items.ends - 1] == ord("/")) & (cuts != items.ends - 2)
    if (faulty := (cuts <= items.starts) | unlabelled).any():
        raise source.error(
            f"expected word/TAG, found {quoted(items.take(faulty).take(slice(1)).to_texts()[0])}",
            "Give every word a slash and a label. For text without labels, give --format text.",
            lines.first + int(rows[faulty.argmax()]),
        )
    return [Strings(lines.data, items.starts, cuts), Strings(lines.data, cuts + 1, items.ends)]


def write(block: Block, tagged: Tagged) -> bytes:
    """Write any format's tokens in this one. Predictions take the place of gold labels.

    The format cannot hold extra values, so with them a column file is written instead.
    """
    words = block.sentences.words
    assert words is not None
    if tagged.extra:
        return echo.as_columns(block, tagged, words)
    parts: list[Strings | bytes] = [words, b"/", tagged.labels]
    if block.layout.file_format.line_per_sentence and block.sentences.texts is not None:
        return sentence_lines.rejoined(block, np.ones(len(words), bool), parts, tagged.headers)
    _refuse_spaces(block, words)
    if tagged.headers is not None:
        parts.insert(0, echo.header_lines(block, tagged.headers, b"\n"))
    parts.append(echo.endings(block.sentences.offsets, b" ", b"\n"))
    return kernels.text.interleave(parts, len(words))


def _refuse_spaces(block: Block, words: Strings) -> None:
    joined = kernels.text.interleave([words], len(words))
    found = [at for gap in (b" ", b"\t", b"\n", b"\r") if (at := joined.find(gap)) >= 0]
    if found:
        token = int(np.cumsum(words.ends - words.starts).searchsorted(min(found), "right"))
        word = words.take(slice(token, token + 1)).to_texts()[0]
        raise CorpusError(
            f"word/TAG lines cannot hold the space in {quoted(word)}",
            "Choose another --output-format.",
            block.sentences.source,
            block.sentences.line(token),
        )


def dump(records: Sequence[Record], first: Record) -> Iterator[str]:
    for record in records:
        record.refuse(" \t", "word/TAG lines")
        for label, line in zip(record.labels or (), record.lines, strict=False):
            if "/" in label and label != "/":
                raise record.cannot_hold(label, "word/TAG lines", line)
        yield " ".join(map("/".join, zip(*record.columns(), strict=True))) + "\n"
