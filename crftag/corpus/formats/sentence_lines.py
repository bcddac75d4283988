"""What the formats with a sentence on each line share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from crftag import kernels
from crftag.corpus import limits
from crftag.corpus.block import Block, Cells, assemble
from crftag.corpus.detection.inputs import with_inputs
from crftag.corpus.detection.sample_rows import Sample
from crftag.corpus.formats.echo import ended, header_lines
from crftag.corpus.layout import Layout, ReadRequest
from crftag.corpus.source import Lines, Source
from crftag.corpus.tokenizer import Tokenizer
from crftag.kernels.arrays import Flags, Offsets, Strings


def layout_of(name: str, labelled: bool, source: Source, request: ReadRequest) -> Layout:
    """Return the layout of a format that has words, and labels if it is `labelled`."""
    if request.labels == "scored":
        raise source.error(
            f"the {name} format has no column of predictions",
            "Score two files: crftag eval GOLD PREDICTED.",
        )
    if request.options.given_column is not None:
        raise source.error(f"the {name} format has no --given-column", "Use a column file.")
    label = 1 if labelled else None
    layout = Layout(name, 1 + labelled, 0, label, encoding=source.encoding, separator=" ")
    # The places of the columns in training do not apply, since there is only the word.
    unplaced = request._replace(
        columns=tuple(replace(each, place=None) for each in request.columns)
    )
    words = with_inputs(Layout(width=1, word=0), [0], Sample(source.name, None), unplaced)
    return replace(layout, inputs=words.inputs)


def tokens_of(lines: Lines, tokenizer: Tokenizer, source: Source) -> tuple[Strings, Offsets, Flags]:
    """Return the tokens, the line of each, and whether it follows a space or starts a line.

    A line that clearly exceeds the limit on sentence length is refused first.
    """
    most, way = limits.SENTENCE_TOKENS, tokenizer.way
    for index in np.flatnonzero(lines.content.ends - lines.content.starts > most).tolist():
        parts = lines.text(index).split(None, most)
        if (sum(map(len, parts)) // 2 if way == "characters" else len(parts)) > most:
            raise limits.long_sentence(source.name, lines.first + index)
    tokens = tokenizer.tokens(lines.data, int(lines.offsets[0]), int(lines.offsets[-1]))
    return tokens.words, lines.offsets.searchsorted(tokens.words.starts, "right") - 1, tokens.spaced


def block_of(
    source: Source, layout: Layout, lines: Lines, rows: Offsets, columns: Sequence[Strings]
) -> Block:
    """rows: (T) the line of each token. The first column must be slices of the lines."""
    firsts = np.flatnonzero(np.diff(rows, prepend=-1))
    starts = lines.content.starts[rows[firsts]]
    texts = Strings(lines.data, starts, lines.padded_ends(lines.content.ends[rows[firsts]]))
    offsets = np.append(firsts, len(rows))
    return assemble(source, layout, lines, Cells(columns), offsets, rows, texts=texts)


def rejoined(
    block: Block, spaces: Flags, parts: Sequence[Strings | bytes], headers: Strings | None
) -> bytes:
    """Return a line for each line of input, with the parts of each token. `spaces` precede it."""
    lines, offsets = block.lines, block.sentences.offsets
    rows = block.rows[offsets[:-1]]
    # A sentence takes the place of its line's content, so blank lines and line ends stay.
    edges = np.concatenate([lines.offsets[:1], lines.padded_ends(lines.content.ends[rows])])
    starts = np.full(offsets[-1], len(lines.data))
    ends = starts + spaces
    starts[offsets[:-1]], ends[offsets[:-1]] = edges[:-1], lines.offsets[rows]
    before = [Strings(lines.data + b" ", starts, ends)]
    if headers is not None:
        before.append(header_lines(block, headers, block.newline))
    text = kernels.text.interleave([*before, *parts], len(starts))
    return ended(block, text + lines.data[edges[-1] : lines.offsets[-1]])
