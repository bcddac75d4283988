"""Column files: a token on each line, and a blank line after each sentence."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from crftag import kernels
from crftag.corpus.block import Block, Cells, assemble
from crftag.corpus.detection.dialect import Dialect, detect_dialect, is_comment, is_one_word
from crftag.corpus.detection.sample_rows import (
    BOUNDARIES,
    DOCUMENT_MARKER,
    QUOTED_COMMENT,
    is_marker,
    split,
    unquoted,
)
from crftag.corpus.detection.widths import wrong_width
from crftag.corpus.formats import echo, token_lines
from crftag.corpus.formats.records import Record
from crftag.corpus.label_doubts import with_label_hint
from crftag.corpus.layout import ReadRequest
from crftag.corpus.source import Lines, Source
from crftag.kernels.arrays import Flags, Offsets, Strings, offsets_of


def read(source: Source, request: ReadRequest) -> Iterator[Block]:
    dialect = detect_dialect(source, request)
    if dialect.sample is not None:
        layout = with_label_hint(dialect.layout, dialect.sample, request)
        dialect = dialect._replace(layout=layout, sample=None)
    metadata = token_lines.MetadataReader(source)
    for lines in source.paragraphs():
        yield _block(lines, dialect, metadata, source, request)


def _block(
    lines: Lines,
    dialect: Dialect,
    metadata: token_lines.MetadataReader,
    source: Source,
    request: ReadRequest,
) -> Block:
    layout = dialect.layout
    firsts, fields = kernels.text.split_fields(lines.content, layout.separator == "\t")
    counts = np.diff(firsts)
    marked = token_lines.containing(lines, DOCUMENT_MARKER.encode())
    markers = [index for index in marked if is_marker(lines.text(index))]
    breaks = counts == 0
    breaks[markers + _boundaries(lines, dialect, request)] = True
    breaks[: max(layout.skipped_lines - lines.first + 1, 0)] = True
    comments = _comments(lines, dialect, counts, breaks)
    tokens = np.flatnonzero(~(breaks | comments))
    if layout.separator == "\t" and (counts[tokens] < layout.width).any():
        firsts, fields = token_lines.with_empty_cells(lines, tokens, firsts, fields, layout.width)
        counts = np.diff(firsts)
    if (wrong := counts[tokens] != layout.width).any():
        index = int(tokens[wrong.argmax()])
        raise wrong_width(
            lines.text(index), int(counts[index]), layout.width, source, lines.first + index
        )
    if layout.width == 1:
        _check_words(lines, tokens, source, request)
    if dialect.quoted or (layout.separator == "\t" and b'""' in lines.data):
        fields = _without_quotes(fields, dialect.quoted)
    if len(fields) == len(tokens) * layout.width:  # No other line has fields.
        cells = Cells([fields.take(slice(at, None, layout.width)) for at in range(layout.width)])
    else:
        cells = Cells([fields], firsts[tokens])
    restarts = None
    if layout.number is not None:
        kept, restarts = token_lines.numbered(source, lines, tokens, cells.column(layout.number))
        tokens, cells = tokens[kept], cells.take(kept)
    offsets = token_lines.sentence_offsets(tokens, np.flatnonzero(breaks), restarts)
    weights, documents = metadata.read(lines, comments, markers, tokens[offsets[1:] - 1])
    return assemble(
        source, layout, lines, cells, offsets, tokens, weights=weights, documents=documents
    )


def _boundaries(lines: Lines, dialect: Dialect, request: ReadRequest) -> list[int]:
    """Return the header rows of concatenated files, and the boundaries that conlleval knows."""
    found = []
    if header := dialect.header:
        found += [
            at for at in token_lines.containing(lines, header.encode()) if lines.text(at) == header
        ]
    if request.labels == "scored":
        dashed = np.flatnonzero(token_lines.starting_with(lines, "-")).tolist()
        found += [at for at in dashed if lines.text(at).startswith(BOUNDARIES)]
    return found


def _comments(lines: Lines, dialect: Dialect, counts: Offsets, breaks: Flags) -> Flags:
    layout = dialect.layout
    comments = token_lines.starting_with(lines, "#")
    if dialect.empty:
        return ~breaks
    tabs = layout.separator == "\t" and layout.width > 1
    if tabs and layout.number != 0 and layout.label != 0:
        # Hashtags are common, and clearly tokens where they fill the columns.
        data = np.frombuffer(lines.data, np.uint8)
        hashed = np.flatnonzero(comments)
        after = lines.content.starts[hashed] + 1
        after += data.take(after, mode="clip") == ord("#")
        spaced = data.take(after, mode="clip") <= ord(" ")
        comments[hashed] = spaced | (counts[hashed] != layout.width)
    for index in np.flatnonzero(comments).tolist() if layout.number != 0 else ():
        starts_sentence = index == 0 or bool(breaks[index - 1] or comments[index - 1])
        comments[index] = is_comment(
            lines.text(index), starts_sentence, layout, dialect.label_style
        )
    for index in np.flatnonzero((counts == 1) & ~comments).tolist() if tabs else ():
        comments[index] = lines.text(index).startswith(QUOTED_COMMENT)
    return comments


def _check_words(lines: Lines, tokens: Offsets, source: Source, request: ReadRequest) -> None:
    """In a file of bare words, a line with spaces may be a misplaced row or sentence."""
    spaced = np.array(list(token_lines.containing(lines, b" ")), np.int64)
    for index in spaced[np.isin(spaced, tokens)].tolist() if len(spaced) else ():
        text = lines.text(index)
        parts = split(text, " ")
        if len(parts) > 1 and not is_one_word(parts, request):
            raise wrong_width(text, len(parts), 1, source, lines.first + index)


def _without_quotes(fields: Strings, everywhere: bool) -> Strings:
    """Undo a spreadsheet's quoting. Other quotation marks belong to the token."""
    data = np.frombuffer(fields.data, np.uint8)
    opened = data.take(fields.starts, mode="clip") == ord('"')
    places = np.flatnonzero(opened & (fields.ends - fields.starts > 2))
    texts = fields.take(places).to_texts()
    plain = [(unquoted(text) if everywhere or '""' in text else text).encode() for text in texts]
    offsets = offsets_of([len(text) for text in plain]) + len(data)
    starts, ends = fields.starts.copy(), fields.ends.copy()
    starts[places], ends[places] = offsets[:-1], offsets[1:]
    return Strings(b"".join([fields.data, *plain]), starts, ends)


def relabel(block: Block, labels: Strings) -> bytes:
    assert block.layout.label is not None
    old = block.cells.column(block.layout.label)
    if old.data is not block.lines.data:
        # The fields were unquoted into a copy, so find the labels in the lines again.
        content = block.lines.content.take(block.rows)
        firsts, fields = kernels.text.split_fields(content, block.layout.separator == "\t")
        old = fields.take(firsts[:-1] + block.layout.label)
    return echo.spliced(block, [(old.starts, old.ends, [labels])], None)


def dump(records: Sequence[Record], first: Record) -> Iterator[str]:
    for record in records:
        record.refuse("\t", "a column file", trimmed=True)
        record.refuse_markers("a column file")
        yield from (f"{comment}\n" for comment in record.comment_lines())
        for row in zip(*record.columns(), strict=True):
            yield "\t".join(_quote_if_needed(cell) if '""' in cell else cell for cell in row) + "\n"
        yield "\n"


def _quote_if_needed(cell: str) -> str:
    """Quote what would otherwise be read back as a spreadsheet's quoting."""
    return cell if unquoted(cell) == cell else '"' + cell.replace('"', '""') + '"'
