"""A CSV or TSV file with a text in one column, to which tagging adds a column for each type."""

from __future__ import annotations

import csv
import io
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from crftag.corpus import limits
from crftag.corpus.block import Block, locate, named
from crftag.corpus.detection.csv_header import QUOTING
from crftag.corpus.detection.dialect import MOST_TITLES
from crftag.corpus.formats import formulas, sentence_lines
from crftag.corpus.formats.frames import Frame
from crftag.corpus.formats.tagged_texts import Purpose, TaggedText
from crftag.corpus.layout import Layout, ReadRequest, column_of
from crftag.corpus.source import Source
from crftag.corpus.splitting import blocks_of
from crftag.corpus.texts import AnnotatedText
from crftag.display import counted, quoted
from crftag.errors import CorpusError
from crftag.normalization import nfc


class TextRow(NamedTuple):
    """written: as in the file, but with as many cells as the header. ending: of its last line."""

    cells: Sequence[str]
    written: str
    ending: str
    layout: Layout

    def named(self) -> dict[str, str]:
        members: dict[str, str] = {}
        for at, cell in enumerate(self.cells):
            name = self.layout.place(at)
            members[f"{name} {at + 1}" if name in members else name] = cell
        return members


def read(source: Source, request: ReadRequest) -> Iterator[Block]:
    assert request.options.text_column is not None
    which = column_of(request.options.text_column, "text_column")
    csv.field_size_limit(limits.SENTENCE_BYTES)
    separator, titles, names, column = _find_header(source, which)
    if not (request.tagging or request.options.unlabelled):
        raise source.error(
            "a table of texts has no spans", "Give a labelled corpus, or tag this with predict."
        )
    lines = _Lines(source)
    heading = source.mark.decode() + "".join(next(lines) for _ in range(titles))
    table = Layout("text-table", len(names), separator=separator, names=names)
    header = _row(lines, table, source)
    layout = replace(
        sentence_lines.layout_of("text-table", False, source, request),
        separator=separator,
        header=(heading + header.written, header.ending, names),
        details=f"texts in {table.place(column)}",
    )
    return blocks_of(_texts(lines, table, column, source), layout, request)


def _find_header(source: Source, which: int | str) -> tuple[str, int, tuple[str, ...], int]:
    """Return the separator, the number of title lines, the names, and the index of the text's."""
    tabbed = re.search(r"(?i)\.(tsv|tab)(\.\w+)?$", source.name)
    readers = {
        separator: csv.reader((f"{text}\n" for text in source.preview()), delimiter=separator)
        for separator in ("\t,;|" if tabbed else ",;\t|")
    }
    widest: list[str] = []
    filled = 0
    while filled <= MOST_TITLES:
        tops = {separator: reader.line_num for separator, reader in readers.items()}
        rows = {separator: next(reader, None) for separator, reader in readers.items()}
        if None in rows.values():
            break
        found = []
        for separator, row in rows.items():
            names = [cell.strip() for cell in row or ()]
            if re.fullmatch(r"sep=.?", "".join(names)) or not any(names):
                break
            widest = max(widest, names, key=len)
            if (at := _index(which, names)) is not None:
                found.append((separator, tops[separator], tuple(names), at))
        else:
            filled += 1
        if found:
            best = max(found, key=lambda each: len(each[2]))
            if len(best[2]) > limits.COLUMNS:
                raise limits.wide_row(source.name, best[1] + 1)
            if isinstance(which, str) and best[2].count(best[2][best[3]]) > 1:
                problem = f"several columns are named {quoted(which)}"
                raise source.error(problem, "Give --text-column a number.", best[1] + 1)
            return best
    if not widest:
        raise source.error("the table is empty", "Give a header, and a row for each text.")
    locate(which, len(widest), widest, source.name)
    raise AssertionError("the header has the column after all")


def _index(which: int | str, names: Sequence[str]) -> int | None:
    if isinstance(which, str) or str(which) in names:
        return named(str(which), names)
    return locate(which, len(names), names, None) if abs(which) <= len(names) else None


class _Lines:
    """The lines with their ends. `taken` are those since the row began."""

    def __init__(self, source: Source) -> None:
        self._chunks, self._source = source.chunks(), source
        self.ready: deque[str] = deque()
        self.taken: list[str] = []
        self.count = self._size = 0

    def peek(self) -> str | None:
        if not self.ready and (lines := next(self._chunks, None)) is not None:
            self.ready.extend(map(bytes.decode, lines.raw().splitlines(keepends=True)))
        return self.ready[0] if self.ready else None

    def __iter__(self) -> _Lines:
        return self

    def __next__(self) -> str:
        if self.peek() is None:
            raise StopIteration
        self._size = len(self.ready[0]) + (self._size if self.taken else 0)
        if self._size > limits.SENTENCE_BYTES:
            raise csv.Error
        self.count += 1
        self.taken.append(self.ready.popleft())
        return self.taken[-1]


def _texts(
    lines: _Lines, table: Layout, column: int, source: Source
) -> Iterator[AnnotatedText | None]:
    while lines.peek() is not None:
        line = lines.count + 1
        row = _row(lines, table, source)
        yield AnnotatedText(formulas.unescaped(row.cells[column]), None, source.name, line, row)
        if not lines.ready:
            yield None


def _row(lines: _Lines, table: Layout, source: Source) -> TextRow:
    separator, width, line = table.separator, table.width, lines.count + 1
    lines.taken.clear()
    first = next(lines)
    cells = first.rstrip("\r\n").split(separator)
    if '"' in first:
        try:
            cells = _parsed([first], separator)
        except csv.Error:
            if not _has_plain_quotes(cells, lines, table):
                cells = _continued(first, lines, separator, source, line)
    text = "".join(lines.taken)
    written = text.rstrip("\r\n")
    ending = text[len(written) :] or source.newline.decode()
    if len(cells) > width:
        if any(cells[width:]) or not written.endswith(separator * (len(cells) - width)):
            problem = f"expected {counted(width, 'column')}, found {len(cells)}: {quoted(written)}"
            raise source.error(problem, QUOTING, line)
        written = written[: width - len(cells)]
    elif written:
        written += separator * (width - len(cells))
    return TextRow([*cells[:width], *[""] * (width - len(cells))], written, ending, table)


def _parsed(lines: Iterable[str], separator: str) -> list[str]:
    return next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))


def _has_plain_quotes(cells: Sequence[str], lines: _Lines, table: Layout) -> bool:
    """Most TSV is not quoted. There, a stray quote must not swallow the rows below it."""
    if table.separator != "\t" or len(cells) != table.width:
        return False
    try:
        _parsed([lines.taken[0] + '"'], "\t")
    except csv.Error:
        return True
    following = lines.peek()
    return following is None or following.count("\t") == table.width - 1


def _continued(first: str, lines: _Lines, separator: str, source: Source, line: int) -> list[str]:
    try:
        return _parsed((text for part in ([first], lines) for text in part), separator)
    except csv.Error:
        problem = f"a quote is not closed, or not doubled: {quoted(first.rstrip())}"
        raise CorpusError(problem, QUOTING, source.name, line) from None


def frame(block: Block, purpose: Purpose) -> Frame:
    """A type that the table already has as a name becomes `predicted_` and that name."""
    written, ending, names = block.layout.header
    added = [*purpose.types, *["probability"] * purpose.probabilities]
    taken = {nfc(name).casefold() for name in names}
    for at, name in enumerate(added):
        while name.casefold() in taken or (name != added[at] and name in added):
            name = f"predicted_{name}"
        added[at] = name
    separator = block.layout.separator
    opening = written + _more_cells(added, separator) + ending
    return Frame(opening.encode(), shape=(names, separator))


def write(tagged: TaggedText, purpose: Purpose) -> str:
    row: TextRow = tagged.item.record
    if not row.written and row.layout.width > 1:
        return row.ending
    found: dict[str, list[str]] = {name: [] for name in purpose.types}
    for span in tagged.spans:
        found[span.type].append(span.text)
    cells = ["; ".join(texts) for texts in found.values()]
    if tagged.probability is not None:
        cells.append(f"{tagged.probability:.6g}" if tagged.offsets else "")
    return row.written + _more_cells(cells, row.layout.separator) + row.ending


def _more_cells(cells: Iterable[str], separator: str) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerow(["-", *map(formulas.escaped, cells)])
    return text.getvalue()[1:-2]
