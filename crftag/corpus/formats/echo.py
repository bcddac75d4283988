"""Writing a block's own lines back, with labels added."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from crftag import kernels
from crftag.corpus.block import Block
from crftag.corpus.formats.token_lines import starting_with
from crftag.kernels.arrays import Offsets, Strings, offsets_of


class Tagged(NamedTuple):
    """What a writer adds to a block of S sentences and T tokens.

    labels: (T) a label for each token.
    extra: more columns of T strings, to follow the label.
    headers: (S) a line to put above each sentence, without its line end.
    names: what the extra columns are called, in formats that name theirs.
    layers: the labels of every layer, if the model has several. `labels` is then one of them.
    """

    labels: Strings
    extra: Sequence[Strings] = ()
    headers: Strings | None = None
    names: Sequence[str] = ()
    layers: Mapping[str, Strings] = {}

    @property
    def columns(self) -> list[Strings]:
        """The columns to add to a table."""
        return [*(self.layers.values() or [self.labels]), *self.extra]

    def named_extra(self) -> list[tuple[str, Strings]]:
        names = self.names or [f"Extra{index + 1}" for index in range(len(self.extra))]
        return list(zip(names, self.extra, strict=True))


def append_labels(block: Block, tagged: Tagged) -> bytes:
    """Repeat the lines with new columns, which take the place of any trailing padding."""
    starts = block.lines.content.ends[block.rows]
    added = between(block.layout.separator.encode(), tagged.columns)
    if block.layout.separator == "\t" and len(starts):
        added[:0] = _tabs_of_empty_cells(block)
    edit = (starts, block.lines.padded_ends(starts), added)
    return block.prefix + ended(block, spliced(block, [edit], tagged.headers))


def _tabs_of_empty_cells(block: Block) -> Iterator[Strings]:
    """Yield a tab for each empty cell that ends a row, since those count as padding."""
    empty = np.ones(block.sentences.tokens, bool)
    for at in reversed(range(block.layout.width)):
        column = block.cells.column(at)
        empty &= column.starts == column.ends
        if not empty.any():
            return
        yield Strings.from_bytes([b"", b"\t"]).take(empty.astype(np.int64))


def ended(block: Block, text: bytes) -> bytes:
    """End the last line, if the input did not."""
    return text if text.endswith((b"\n", b"\r")) else text + block.newline


def rewritten(block: Block, texts: Iterable[tuple[int, str]]) -> bytes:
    """Repeat the lines, with new text for some. Their indices must ascend."""
    lines = block.lines
    pieces, done = [], lines.offsets[0]
    for row, text in texts:
        pieces.append(lines.data[done : lines.content.starts[row]])
        pieces.append(text.encode(errors="backslashreplace"))
        done = lines.content.ends[row]
    return ended(block, b"".join([*pieces, lines.data[done : lines.offsets[-1]]]))


def relabel(block: Block, labels: Strings) -> bytes:
    """Repeat the lines with other cells in place of their label column."""
    assert block.layout.label is not None
    old = block.cells.column(block.layout.label)
    return spliced(block, [(old.starts, old.ends, [labels])], None)


def spliced(
    block: Block,
    edits: Sequence[tuple[Offsets, Offsets, Sequence[Strings | bytes]]],
    headers: Strings | None,
) -> bytes:
    """Repeat the lines. In each token's line, an edit (starts, ends, parts) replaces a range."""
    lines, count = block.lines, block.sentences.tokens
    if not count:
        return lines.raw()
    if headers is not None:
        tops = lines.content.starts[block.rows]
        firsts = block.sentences.offsets[:-1]
        if block.layout.number is not None:
            tops[firsts] = lines.content.starts[_above_ranges(block)]
        edits = [(tops, tops, [header_lines(block, headers, block.newline)]), *edits]
    last = edits[-1][1]
    done = np.concatenate([lines.offsets[:1], last[:-1]])
    parts: list[Strings | bytes] = []
    for starts, ends, inserted in edits:
        parts += [Strings(lines.data, done, starts), *inserted]
        done = ends
    return kernels.text.interleave(parts, count) + lines.data[last[-1] : lines.offsets[-1]]


def _above_ranges(block: Block) -> Offsets:
    """Return each sentence's first row, which may be a range or an empty node."""
    tops = block.rows[block.sentences.offsets[:-1]]
    skipped = ~starting_with(block.lines, "#")
    skipped[block.rows] = skipped[block.lines.blanks()] = False
    while (above := (tops > 0) & skipped[tops - 1]).any():
        tops = tops - above
    return tops


def header_lines(block: Block, headers: Strings, newline: bytes) -> Strings:
    """Return (T) strings: for the first token of a sentence its header line, for others nothing."""
    lengths = np.zeros(block.sentences.tokens, np.int64)
    lengths[block.sentences.offsets[:-1]] = headers.ends - headers.starts + len(newline)
    offsets = offsets_of(lengths)
    data = kernels.text.interleave([headers, newline], len(headers))
    return Strings(data, offsets[:-1], offsets[1:])


def endings(offsets: Offsets, inside: bytes, last: bytes) -> Strings:
    """Return (T) strings: `last` for the last token of a sentence, and `inside` for the others."""
    ends = np.zeros(offsets[-1], np.int64)
    ends[offsets[1:] - 1] = 1
    return Strings.from_bytes([inside, last]).take(ends)


def between(separator: bytes, columns: Sequence[Strings]) -> list[Strings | bytes]:
    """Return the columns with the separator before each."""
    return [part for column in columns for part in (separator, column)]


def as_columns(block: Block, tagged: Tagged, *before: Strings) -> bytes:
    """Return a new tab-separated column file: any columns `before`, the labels and the extras."""
    parts = between(b"\t", [*before, *tagged.columns])[1:]
    if tagged.headers is not None:
        parts.insert(0, header_lines(block, tagged.headers, b"\n"))
    parts.append(endings(block.sentences.offsets, b"\n", b"\n\n"))
    return kernels.text.interleave(parts, block.sentences.tokens)
