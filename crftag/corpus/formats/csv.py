"""CSV as spreadsheets save it: a token on each row, and a column that identifies the sentence."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from crftag.corpus import limits
from crftag.corpus.block import Block, Cells, assemble
from crftag.corpus.detection import heuristics, roles
from crftag.corpus.detection.csv_header import QUOTING, find_header, has_open_quote, split_row
from crftag.corpus.detection.layers import PREDICTED
from crftag.corpus.detection.refusals import refuse_unlikely_roles
from crftag.corpus.detection.sample_rows import DOCUMENT_MARKER, SAMPLE_ROWS, Sample
from crftag.corpus.formats import echo, formulas
from crftag.corpus.formats.echo import Tagged
from crftag.corpus.formats.records import Record
from crftag.corpus.label_doubts import with_label_hint
from crftag.corpus.layout import Layout, ReadRequest
from crftag.corpus.source import Lines, Source
from crftag.display import counted, quoted
from crftag.errors import CorpusError
from crftag.kernels.arrays import Strings
from crftag.normalization import nfc, normalized

_MOST_LINES_OF_A_ROW = 100


class CsvRow(NamedTuple):
    """line: the last of its lines, where a label is added."""

    line: int
    cells: list[str]
    starts_sentence: bool
    document: bool

    @property
    def first_line(self) -> int:
        return self.line - sum(cell.count("\n") for cell in self.cells)


def read(source: Source, request: ReadRequest) -> Iterator[Block]:
    layout = find_header(source)
    if layout is None:
        yield from _read_empty(source, request)
        return
    layout = _detect_layout(layout, source, request)
    held: list[bytes] = []
    pending: list[CsvRow] = []
    first, rows = 1, _Rows(layout, source)
    for lines in source.chunks():
        held.append(lines.raw())
        start = len(pending)
        pending += rows.parse(map(lines.text, range(len(lines))), lines.first)
        starts = [at for at in range(start, len(pending)) if pending[at].starts_sentence]
        ended = rows.ended and not rows.unfinished
        whole = len(pending) if ended else max(starts, default=0)
        if whole:
            block_lines = Lines.split(b"".join(held), first)
            cut = len(block_lines) if ended else pending[whole].first_line - first
            yield _block(block_lines.part(0, cut), pending[:whole], layout, source)
            held, first = [block_lines.part(cut, len(block_lines)).raw()], first + cut
            del pending[:whole]
        if len(pending) > limits.SENTENCE_TOKENS or sum(map(len, held)) > limits.SENTENCE_BYTES:
            raise limits.long_sentence(source.name, first)
    rows.finish()
    if any(held):
        yield _block(Lines.split(b"".join(held), first), pending, layout, source)


def _read_empty(source: Source, request: ReadRequest) -> Iterator[Block]:
    layout = roles.empty_layout("csv", source, request)
    for lines in source.chunks():
        yield _block(lines, [], layout, source)


class _Rows:
    """Parses rows in order, remembering which sentence is open."""

    def __init__(self, layout: Layout, source: Source) -> None:
        self._layout, self._source = layout, source
        self._sentence: str | None = None
        self._document = False
        self._title: str | None = None
        self._start = 0
        self.unfinished: list[str] = []
        self.ended = True

    def parse(self, texts: Iterable[str], first: int) -> Iterator[CsvRow]:
        layout = self._layout
        for line, text in enumerate(texts, first):
            is_row = line > layout.skipped_lines and (text or self.unfinished)
            cells = self._cells(text, line) if is_row else []
            if cells is None:
                continue
            marker = DOCUMENT_MARKER in cells
            if marker or not any(map(str.strip, cells)) or tuple(cells) == layout.names:
                self._document |= marker
                named = layout.number is not None and not layout.numbers_tokens
                self.ended |= not named or any(map(str.strip, cells))
                continue
            if layout.number is not None and cells[layout.number].strip():
                self.ended |= self._starts_sentence(cells[layout.number])
                self._sentence = cells[layout.number]
            title = "" if layout.document is None else cells[layout.document].strip()
            if title and title != self._title:
                self.ended = self._document = True
                self._title = title
            row = CsvRow(line, cells, self.ended, self._document)
            self.ended = self._document = False
            yield row

    def _starts_sentence(self, number: str) -> bool:
        if self._layout.numbers_tokens:
            return number in ("0", "1") and (self._sentence, number) != ("0", "1")
        if number == self._sentence:
            return False
        # An input method may type some digits in full width.
        return normalized("NFKC", number) != normalized("NFKC", self._sentence or "")

    def finish(self) -> None:
        if self.unfinished:
            raise self._unclosed()

    def _cells(self, text: str, line: int) -> list[str] | None:
        """Return the cells of the row that ends on this line, or None if it continues."""
        width, separator = self._layout.width, self._layout.separator
        joined = "\n".join([*self.unfinished, text]) if self.unfinished else text
        try:
            cells = split_row(joined, separator)
        except csv.Error:
            self._start = line - len(self.unfinished)
            self.unfinished.append(text)
            if len(self.unfinished) == _MOST_LINES_OF_A_ROW or not has_open_quote(
                joined, separator
            ):
                raise self._unclosed() from None
            return None
        if self.unfinished:
            self._check_breaks(cells, text)
            self.unfinished = []
        if self._layout.separator == "\t" or not any(map(str.strip, cells)):
            cells += [""] * (width - len(cells))
        if len(cells) < width or any(cells[width:]):
            problem = f"expected {counted(width, 'column')}, found {len(cells)}: {quoted(text)}"
            raise self._source.error(problem, f"Every row needs the same columns. {QUOTING}", line)
        return list(map(formulas.unescaped, cells[:width])) if "'" in joined else cells[:width]

    def _check_breaks(self, cells: Sequence[str], last: str) -> None:
        """Two stray quotes must not swallow the rows between them."""
        layout = self._layout
        ends = (self.unfinished[0], last)
        own_rows = all(text.count(layout.separator) >= layout.width - 1 for text in ends)
        read = (layout.word, layout.label, layout.given, layout.predicted, *layout.inputs)
        if own_rows or any("\n" in cell and at in read for at, cell in enumerate(cells)):
            raise self._unclosed()

    def _unclosed(self) -> CorpusError:
        return self._source.error(
            f"a quote is not closed: {quoted(self.unfinished[0])}",
            f"{QUOTING} A word, a label or an input cannot hold a line break.",
            self._start,
        )


def _sample(layout: Layout, source: Source) -> Sample:
    rows: list[CsvRow] = []
    parser, ended = _Rows(layout, source), False
    for line, text in enumerate(source.preview(), 1):
        rows += parser.parse([text], line)
        ended |= bool(rows) and (parser.ended or (len(rows) > 1 and rows[-1].starts_sentence))
        if layout.number is None and len(rows) > 2:  # Sentence numbers may have no header.
            before, last, new = (row.cells[0] for row in rows[-3:])
            ended |= before == last != new and heuristics.is_integer(last + new)
        if len(rows) == SAMPLE_ROWS or (ended and source.may_wait_after(line)):
            break
    else:
        if not source.preview_cut:
            parser.finish()
    cells, starts_sentence = [row.cells for row in rows], [row.starts_sentence for row in rows]
    return Sample(source.name, rows[0].line if rows else None, cells, starts_sentence)


def _document_column(layout: Layout, sample: Sample) -> int | None:
    """Find it by its name, or before the sentence column, with one run of rows for each value."""
    for at, name in enumerate(layout.names):
        if heuristics.is_document_name(name):
            return at
    for at in range(layout.number or 0):
        runs = [value for value, _ in groupby(sample.column(at))]
        role = layout.names[at].lower() in (*heuristics.WORD_NAMES, *heuristics.LABEL_NAMES)
        if (
            not role
            and all(runs)
            and 2 * len(runs) <= len(sample.rows)
            and len(set(runs)) == len(runs)
        ):
            return at
    return None


def _detect_layout(layout: Layout, source: Source, request: ReadRequest) -> Layout:
    sample = _sample(layout, source)
    if not sample.rows:
        raise source.error(
            "there is a header but no token", "Add the sentences.", layout.skipped_lines
        )
    if (document := _document_column(layout, sample)) is not None:
        layout = replace(layout, document=document)
        sample = _sample(layout, source)
    if layout.number is None:
        layout = replace(layout, number=roles.sentence_column(layout, sample, request))
        sample = _sample(layout, source)
    unnamed = layout.number is None
    layout = roles.assign(layout, sample, request)
    if unnamed and layout.number is not None:
        layout = replace(layout, numbers_tokens=True)
        sample = _sample(layout, source)
    if unnamed and sum(sample.starts_sentence) == 1 and len(sample.rows) > 200:
        raise sample.error(
            "cannot detect where a sentence ends",
            'Add a column named "sentence", or an empty row after each sentence.'
            " If each row holds a text, give --text-column.",
        )
    refuse_unlikely_roles(layout, sample, request)
    names = [
        nfc(layout.names[at]) if layout.names and at is not None else None
        for at in (layout.word, layout.label)
    ]
    details = "an empty row ends a sentence"
    if layout.number is not None:
        details = f"{'token numbers' if unnamed else 'sentences'} in {layout.place(layout.number)}"
    layout = replace(layout, word_name=names[0], label_name=names[1], details=details)
    return with_label_hint(layout, sample, request)


def _block(lines: Lines, rows: Sequence[CsvRow], layout: Layout, source: Source) -> Block:
    columns = [Strings.from_texts(row.cells[at] for row in rows) for at in range(layout.width)]
    firsts = [index for index, row in enumerate(rows) if row.starts_sentence]
    return assemble(
        source,
        layout,
        lines,
        Cells(columns),
        np.array([*firsts, len(rows)], np.int64),
        np.array([row.line - lines.first for row in rows], np.int64),
        documents=np.array([rows[index].document for index in firsts], bool),
    )


def _new_row(cells: Iterable[object], delimiter: str) -> str:
    return _joined((formulas.escaped(str(cell)) for cell in cells), delimiter)


def _joined(cells: Iterable[str], delimiter: str) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerow(cells)
    return text.getvalue()[:-1]


def write(block: Block, tagged: Tagged) -> bytes:
    """Add `predicted`, or one for each layer. A sentence's header goes in its first row."""
    layout, lines = block.layout, block.lines
    added = {PREDICTED + name: labels.to_texts() for name, labels in tagged.layers.items()}
    added = added or {"predicted": tagged.labels.to_texts()}
    added |= {name: column.to_texts() for name, column in tagged.named_extra()}
    if tagged.headers is not None:
        added["header"] = [""] * block.sentences.tokens
        for first, text in zip(block.sentences.offsets, tagged.headers.to_texts(), strict=False):
            added["header"][first] = text.lstrip("# ")
    cells: dict[int, Iterable[str]] = dict(
        zip(block.rows.tolist(), zip(*added.values(), strict=True), strict=True)
    )
    if layout.names and 0 <= layout.skipped_lines - lines.first < len(lines):
        cells[layout.skipped_lines - lines.first] = list(added)
    for row, is_header in _rows_without_tokens(block):
        cells[row] = list(added) if is_header else [""] * len(added)

    def extended(text: str, more: Iterable[str]) -> str:
        # Trailing tabs were trimmed with the line's padding.
        missing = max(layout.width - 1 - text.count("\t"), 0) if layout.separator == "\t" else 0
        return text + layout.separator * (missing + 1) + _new_row(more, layout.separator)

    return echo.rewritten(
        block, ((row, extended(lines.text(row), cells[row])) for row in sorted(cells))
    )


def _rows_without_tokens(block: Block) -> Iterator[tuple[int, bool]]:
    """Yield the line of each repeated header and document marker, and whether it is a header."""
    layout, lines = block.layout, block.lines
    others = np.ones(len(lines), bool)
    others[: max(layout.skipped_lines - lines.first + 1, 0)] = False
    others[block.rows] = others[lines.blanks()] = False
    rows = [at for at in np.flatnonzero(others).tolist() if lines.text(at).strip(layout.separator)]
    if rows:  # They may be the upper lines of cells with line breaks.
        for last, count in zip(block.rows.tolist(), _line_breaks(block), strict=True):
            others[last - count : last] = False
    for at in rows:
        if others[at]:
            with suppress(csv.Error):
                cells = split_row(lines.text(at), layout.separator)[: layout.width]
                yield at, tuple(cells) == layout.names


def _line_breaks(block: Block) -> list[int]:
    """Return how many the cells of each token's row hold."""
    columns = (block.cells.column(at).to_texts() for at in range(block.layout.width))
    return ["".join(row).count("\n") for row in zip(*columns, strict=True)]


def relabel(block: Block, labels: Strings) -> bytes:
    layout, breaks = block.layout, _line_breaks(block)

    def texts() -> Iterator[tuple[int, str]]:
        for last, count, label in zip(block.rows.tolist(), breaks, labels.to_texts(), strict=True):
            # The row is split again, so that its other cells stay as the file has them.
            text = "\n".join(map(block.lines.text, range(last - count, last + 1)))
            cells = (split_row(text, layout.separator) + [""] * layout.width)[: layout.width]
            cells[layout.label or 0] = formulas.escaped(label)
            yield from enumerate(_joined(cells, layout.separator).split("\n"), last - count)

    return echo.rewritten(block, texts())


def dump(records: Sequence[Record], first: Record) -> Iterator[str]:
    for record in records:
        record.refuse("", "a row of CSV", trimmed=True)
        record.refuse_markers("a row of CSV")
        if record is first:
            names = ["sentence", "word", *record.others, *(["label"] if record.labels else [])]
            yield _new_row(names, ",") + "\n"
        if record.document:
            yield _new_row(["", DOCUMENT_MARKER, *[""] * (len(record.columns()) - 1)], ",") + "\n"
        for row in zip(*record.columns(), strict=True):
            yield _new_row([record.number, *row], ",") + "\n"
