"""Finding the delimiter and the header of a CSV file."""

from __future__ import annotations

import csv
from collections.abc import Iterator, Sequence
from dataclasses import replace

from crftag.corpus import limits
from crftag.corpus.detection import heuristics
from crftag.corpus.detection.dialect import MOST_TITLES
from crftag.corpus.detection.sample_rows import unquoted
from crftag.corpus.layout import Layout
from crftag.corpus.source import Source

QUOTING = "Write a cell that has a quote or a separator in quotes, with its own quotes doubled."
_DELIMITERS = ",;\t|"


def split_row(text: str, delimiter: str) -> list[str]:
    """Split a row into cells. Tab-separated files rarely quote, so there a lone `"` is a token."""
    if '"' not in text:
        cells = text.split(delimiter)
    elif delimiter == "\t":
        cells = list(map(unquoted, text.split(delimiter)))
    else:
        cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True, strict=True))
    return [cell.strip(" ") or cell for cell in cells]


def has_open_quote(text: str, delimiter: str) -> bool:
    """Whether a row's only fault is that its last cell lacks the closing quote."""
    try:
        split_row(text + '"', delimiter)
    except csv.Error:
        return False
    return True


def find_header(source: Source) -> Layout | None:
    """Return the table's width, delimiter, names and header line, or None if it is empty."""
    above: list[tuple[Layout, list[str]]] = []
    for layout, cells in _filled_rows(source):
        if _is_data(cells) and layout.width > 1:
            if above and _is_header_of(above[-1][1], cells):
                return _named(*above[-1])
            above.append((layout, cells))
            break
        if heuristics.is_header(cells) or [cell.lower() for cell in cells] in (["word"], ["token"]):
            return _named(layout, cells)
        above.append((layout, cells))
        if len(above) > MOST_TITLES:
            break
    if above and above[-1][0].width == 1:
        remedy = "Give the file's --format, or --text-column if it is one column of texts."
        raise source.error(
            "expected cells between commas or semicolons", remedy, above[-1][0].skipped_lines
        )
    # Without a header, only a row with a single cell is skipped as a title.
    tables = [row for row in above if sum(map(bool, row[1])) > 1] or above
    return replace(tables[0][0], skipped_lines=tables[0][0].skipped_lines - 1) if tables else None


def _filled_rows(source: Source) -> Iterator[tuple[Layout, list[str]]]:
    """Yield each non-empty row, split by its commonest delimiter, with its layout as a header."""
    for line, text in enumerate(source.preview(), 1):
        splits = {delimiter: _split_leniently(text, delimiter) for delimiter in _DELIMITERS}
        delimiter = max(splits, key=lambda each: (len(splits[each]), -splits[each].count("")))
        cells = splits[delimiter]
        if len(cells) > limits.COLUMNS:
            raise limits.wide_row(source.name, line)
        if any(map(str.strip, cells)) and not (text.startswith("sep=") and len(text) <= 5):
            yield (
                Layout(
                    "csv",
                    len(cells),
                    encoding=source.encoding,
                    separator=delimiter,
                    skipped_lines=line,
                ),
                cells,
            )


def _split_leniently(text: str, delimiter: str) -> list[str]:
    try:
        return split_row(text, delimiter)
    except csv.Error:
        return text.split(delimiter)


def _is_data(cells: Sequence[str]) -> bool:
    filled = list(filter(None, cells))
    return len(filled) > 1 and (
        heuristics.is_integer(cells[0]) or heuristics.is_span_label(filled[-1])
    )


def _is_header_of(above: Sequence[str], below: Sequence[str]) -> bool:
    """Whether a row in any language is a header: it has words above numbers or span labels."""
    if len(above) != len(below) or sum(map(bool, above)) < 2:
        return False
    over_numbers = heuristics.is_integer(below[0]) and not any(map(str.isdigit, above[0]))
    over_spans = heuristics.is_span_label(below[-1]) and heuristics.is_word_like(above[-1])
    return over_spans or (over_numbers and len(above) > 2)


def _named(layout: Layout, names: Sequence[str]) -> Layout:
    found = [at for at, name in enumerate(names) if heuristics.is_sentence_name(name)]
    # Beside `sentence_id`, a plain `sentence` holds the text, which two sentences may share.
    number = min(found, key=lambda at: names[at].lower() in heuristics.SENTENCE_NOUNS, default=None)
    return replace(layout, names=tuple(names), number=number)
