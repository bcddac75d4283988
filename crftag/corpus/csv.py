"""CSV as spreadsheets save it: a token on each row, and a column that tells the sentence."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crftag.corpus import clues, limits, roles
from crftag.corpus.assembly import assemble
from crftag.corpus.block import Block, Cells
from crftag.corpus.dialect import DOCUMENT_MARKER, unquoted
from crftag.corpus.layout import Layout
from crftag.corpus.records import Record
from crftag.corpus.request import Request
from crftag.corpus.source import Lines, Source
from crftag.corpus.tagged import Tagged
from crftag.display import counted, quoted
from crftag.kernels.arrays import Strings

KEEPS = ("columns",)
_DELIMITERS = ",;\t|"
_TITLE_LINES = 20
_SAMPLE_ROWS = 1000
_QUOTING = "Write a cell that has a quote or a separator in quotes, with its own quotes doubled."


class Row(NamedTuple):
    line: int
    cells: list[str]
    opens: bool
    document: bool


def read(source: Source, request: Request) -> Iterator[Block]:
    layout = _header(source)
    if layout is None:
        yield from _nothing(source, request)
        return
    layout = _settle(layout, source, request)
    held: list[bytes] = []
    pending: list[Row] = []
    first, rows = 1, _Rows(layout, source)
    for lines in source.chunks():
        held.append(lines.raw())
        start = len(pending)
        pending += rows.parse(map(lines.text, range(len(lines))), lines.first)
        whole = next(
            (at for at in range(len(pending) - 1, max(start, 1) - 1, -1) if pending[at].opens), 0
        )
        whole = len(pending) if rows.ended else whole
        if whole:
            block_lines = Lines.split(b"".join(held), first)
            cut = len(block_lines) if rows.ended else pending[whole].line - first
            yield _block(block_lines.part(0, cut), pending[:whole], layout, source)
            held, first = [block_lines.part(cut, len(block_lines)).raw()], first + cut
            del pending[:whole]
        if len(pending) > limits.SENTENCE_TOKENS or sum(map(len, held)) > limits.SENTENCE_BYTES:
            raise limits.long_sentence(source.name, first)
    if any(held):
        yield _block(Lines.split(b"".join(held), first), pending, layout, source)


def _nothing(source: Source, request: Request) -> Iterator[Block]:
    layout = replace(roles.of_nothing(request), format="csv", encoding=source.encoding)
    for lines in source.chunks():
        yield _block(lines, [], layout, source)


def _split(text: str, delimiter: str) -> list[str]:
    """Split one row. Files with tabs seldom quote, so there a lone quote is a token."""
    if '"' not in text:
        cells = text.split(delimiter)
    elif delimiter == "\t":
        cells = list(map(unquoted, text.split(delimiter)))
    else:
        cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True, strict=True))
    return [cell.strip(" ") or cell for cell in cells]


def _leniently(text: str, delimiter: str) -> list[str]:
    try:
        return _split(text, delimiter)
    except csv.Error:
        return text.split(delimiter)


def _header(source: Source) -> Layout | None:
    """Find the delimiter, and the header below any titles. Without one, the first row is data."""
    data = None
    for line, text in enumerate(source.preview(), 1):
        splits = [(_leniently(text, delimiter), delimiter) for delimiter in _DELIMITERS]
        cells, delimiter = max(splits, key=lambda split: len(split[0]))
        layout = Layout("csv", len(cells), encoding=source.encoding, separator=delimiter)
        if layout.width > limits.COLUMNS:
            raise source.error(f"the row has {layout.width:,} columns", "Give the --format.", line)
        filled = [cell for cell in cells if cell.strip()]
        if data is not None and data.top + 1 == line and any(map(clues.is_span_label, filled)):
            break
        if clues.is_header(cells) or (
            data is None and len(filled) == 1 and filled[0].lower() in clues.WORD_NAMES
        ):
            number = next(
                (at for at, name in enumerate(cells) if clues.is_sentence_name(name)), None
            )
            return replace(layout, names=tuple(cells), number=number, top=line)
        if data is None and len(filled) > 1:
            data = replace(layout, top=line - 1)
            first_cells = cells
        elif data is not None and filled:
            if len(cells) == data.width and _names(first_cells, cells):
                return replace(data, names=tuple(first_cells), top=data.top + 1)
            if (
                len(filled) > 1
                and len(cells) == data.width
                and (
                    clues.is_whole(cells[0])
                    or any(map(clues.is_span_label, cells))
                    or line > data.top + 5
                )
            ):
                break
        if filled and data is None and line > _TITLE_LINES:
            break
    if data is None and any(text.strip(_DELIMITERS) for text in source.preview()):
        raise source.error(
            "expected cells separated by commas or semicolons", "Give the --format.", 1
        )
    return data


def _names(above: list[str], below: list[str]) -> bool:
    """Whether a row in any language is a header: it has words above numbers or span labels."""
    numbers = clues.is_whole(below[0]) and above[0] and not any(map(str.isdigit, above[0]))
    spans = clues.is_span_label(below[-1]) and above[-1].isalpha() and len(above[-1]) > 2
    return bool(numbers or (spans and not above[-1].isupper()))


class _Rows:
    """Parses rows in order, remembering which sentence is open."""

    def __init__(self, layout: Layout, source: Source) -> None:
        self._layout, self._source = layout, source
        self._sentence: str | None = None
        self._document = False
        self.ended = True

    def parse(self, texts: Iterable[str], first: int) -> Iterator[Row]:
        layout = self._layout
        for line, text in enumerate(texts, first):
            cells = self._cells(text, line) if line > layout.top else []
            marker = DOCUMENT_MARKER in cells
            if marker or not any(map(str.strip, cells)) or tuple(cells) == layout.names:
                self._document |= marker
                self.ended |= layout.number is None or any(map(str.strip, cells))
                continue
            if layout.number is not None and cells[layout.number].strip():
                self.ended |= cells[layout.number] != self._sentence
                self._sentence = cells[layout.number]
            row = Row(line, cells, self.ended, self._document)
            self.ended = self._document = False
            yield row

    def _cells(self, text: str, line: int) -> list[str]:
        width = self._layout.width
        try:
            cells = _split(text, self._layout.separator)
        except csv.Error:
            raise self._source.error(
                f"a quote is not closed: {quoted(text)}", _QUOTING, line
            ) from None
        if self._layout.separator == "\t" or not any(map(str.strip, cells)):
            cells += [""] * (width - len(cells))
        if len(cells) < width or any(cells[width:]):
            problem = f"expected {counted(width, 'column')}, found {len(cells)}: {quoted(text)}"
            raise self._source.error(problem, f"Every row needs the same columns. {_QUOTING}", line)
        return cells[:width]


def _sample(layout: Layout, source: Source, request: Request) -> roles.Sample:
    rows: list[Row] = []
    parser = _Rows(layout, source)
    for line, text in enumerate(source.preview(), 1):
        rows += parser.parse([text], line)
        second = len(rows) > 1 and rows[-1].opens
        if len(rows) == _SAMPLE_ROWS or (request.tagging and rows and (second or parser.ended)):
            break
    cells, opens = [row.cells for row in rows], [row.opens for row in rows]
    return roles.Sample(cells, opens, source.name, rows[0].line if rows else None)


def _settle(layout: Layout, source: Source, request: Request) -> Layout:
    sample = _sample(layout, source, request)
    if not sample.rows:
        raise source.error("there is a header but no token", "Add the sentences.", layout.top)
    if layout.number is None:
        layout = replace(layout, number=_sentence_column(layout, sample, request))
        sample = _sample(layout, source, request)
    if layout.number is None and sum(sample.opens) == 1 and len(sample.rows) > 200:
        raise sample.error(
            "nothing tells where a sentence ends",
            'Add a column named "sentence", or an empty row after each sentence.',
        )
    layout = roles.assign(layout, sample, request)
    names = [
        layout.names[at] if layout.names and at is not None else None
        for at in (layout.word, layout.label)
    ]
    remark = "an empty row ends a sentence"
    if layout.number is not None:
        remark = f"sentences in {layout.place(layout.number)}"
    return replace(layout, word_name=names[0], label_name=names[1], remark=remark)


def _sentence_column(layout: Layout, sample: roles.Sample, request: Request) -> int | None:
    """Return the first column that has a number in each value, and keeps it for a run of rows."""
    for at in range(min(layout.width - (1 if request.tagging else 2), 2)):
        values = sample.column(at)
        changes = [
            new for old, new in zip(["", *values], values, strict=False) if new and new != old
        ]
        numbered = all(any(map(str.isdigit, value)) for value in changes)
        if values[0] and numbered and len(set(changes)) == len(changes) < max(len(values), 2):
            return at
    return None


def _block(lines: Lines, rows: Sequence[Row], layout: Layout, source: Source) -> Block:
    columns = [Strings.from_texts(row.cells[at] for row in rows) for at in range(layout.width)]
    firsts = [index for index, row in enumerate(rows) if row.opens]
    return assemble(
        source,
        layout,
        lines,
        Cells(columns),
        np.array([*firsts, len(rows)], np.int64),
        np.array([row.line - lines.first for row in rows], np.int64),
        documents=np.array([rows[index].document for index in firsts], bool),
    )


def _joined(cells: Iterable[object], delimiter: str) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerow(cells)
    return text.getvalue()[:-1]


def _edited(block: Block, edits: dict[int, str]) -> bytes:
    lines = block.lines
    pieces, done = [], lines.offsets[0]
    for row, text in sorted(edits.items()):
        pieces += [lines.data[done : lines.content.starts[row]], text.encode()]
        done = lines.content.ends[row]
    joined = b"".join([*pieces, lines.data[done : lines.offsets[-1]]])
    return joined if joined.endswith((b"\n", b"\r")) else joined + block.newline


def write(block: Block, tagged: Tagged) -> bytes:
    """Add a column `predicted`. What would head a sentence goes in a cell of its first row."""
    layout, lines = block.layout, block.lines
    added = {"predicted": tagged.labels.to_texts()}
    added |= {name: column.to_texts() for name, column in tagged.named_extra()}
    if tagged.headers is not None:
        added["header"] = [""] * block.sentences.tokens
        for first, text in zip(block.sentences.offsets, tagged.headers.to_texts(), strict=False):
            added["header"][first] = text.lstrip("# ")
    cells: dict[int, Iterable[str]] = dict(
        zip(block.rows.tolist(), zip(*added.values(), strict=True), strict=True)
    )
    if layout.names and 0 <= layout.top - lines.first < len(lines):
        cells[layout.top - lines.first] = list(added)

    def extended(text: str, more: Iterable[str]) -> str:
        # Trailing tabs were trimmed with the line's padding.
        missing = max(layout.width - 1 - text.count("\t"), 0) if layout.separator == "\t" else 0
        return text + layout.separator * (missing + 1) + _joined(more, layout.separator)

    return _edited(block, {row: extended(lines.text(row), more) for row, more in cells.items()})


def relabel(block: Block, labels: Strings) -> bytes:
    layout = block.layout
    columns = [block.cells.column(at) for at in range(layout.width)]
    columns[layout.label or 0] = labels
    rows = zip(*(column.to_texts() for column in columns), strict=True)
    texts = (_joined(row, layout.separator) for row in rows)
    return _edited(block, dict(zip(block.rows.tolist(), texts, strict=True)))


def dump(records: Sequence[Record], first: Record) -> Iterator[str]:
    for record in records:
        record.refuse("", "a row of CSV", trimmed=True)
        if record is first:
            names = ["sentence", "word", *record.others, *(["label"] if record.labels else [])]
            yield _joined(names, ",") + "\n"
        for row in zip(*record.columns(), strict=True):
            yield _joined([record.number, *row], ",") + "\n"
