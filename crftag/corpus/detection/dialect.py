"""The habits of one column file, settled from its first lines."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from crftag.corpus import limits
from crftag.corpus.detection import clues, comments, headers, misreadings, roles
from crftag.corpus.detection.preview import Row, rows_of, unquoted
from crftag.corpus.detection.sample import SAMPLE_ROWS, Sample
from crftag.corpus.detection.separators import separator_of
from crftag.corpus.layout import Layout
from crftag.corpus.request import Request
from crftag.corpus.source import Source
from crftag.errors import CorpusError


class Dialect(NamedTuple):
    """header: that row's text, which joined files repeat. quoted: whether all fields are.

    look: what the labels have in common, which helps to tell comments from tokens.
    empty: whether the file has no token at all.
    """

    layout: Layout
    header: str = ""
    look: str = ""
    quoted: bool = False
    empty: bool = False


def settle(source: Source, request: Request) -> Dialect:
    """Look at the first sentence if that is all that may decide, and else at many."""
    plain: list[Row] = []
    hashed: list[Row] = []
    first_error = None
    for row in rows_of(source, request):
        if row is not None:
            (hashed if row.text.startswith("#") else plain).append(row)
            if len(plain) == SAMPLE_ROWS:
                break
        elif request.tagging and (rows := plain or comments.tokens_among(hashed)):
            # What cannot be read as a sentence may be a title, so look a little further.
            try:
                return _settled(rows, hashed, source, request)
            except CorpusError as error:
                first_error = first_error or error
                if len(rows) > headers.MOST_TITLES:
                    raise first_error from None
    unspaced = [row for row in hashed if row.text[1:2].isalnum()]
    if rows := plain or comments.tokens_among(hashed) or unspaced:
        return _settled(rows, hashed, source, request)
    return Dialect(roles.of_nothing("columns", source, request), empty=True)


def _settled(rows: list[Row], hashed: list[Row], source: Source, request: Request) -> Dialect:
    skipped, header = headers.split_top(rows, request)
    if header is None and hashed and hashed[0].number == 1 and headers.is_hashed_header(hashed[0]):
        top, remark = 1, "header on line 1"
    else:
        top = rows[skipped - 1].number if skipped else 0
        remark = f"{'header' if header else 'title'} on line {top}" if top else ""
    header_text = header.text if header else ""
    rows = [row for row in rows[skipped:] if row.text != header_text]
    if not rows:
        raise source.error("there is a header but no token", "Add the sentences.", top)
    separator = separator_of(rows, request)
    if separator == " " or len(rows[0].parts) == 1 == max(len(row.parts) for row in rows):
        misreadings.refuse_joined_labels(rows, source, request)
        misreadings.refuse_running_text(rows, source, request)
    table = [row.fields(separator) for row in rows]
    width = _width(table, rows, source)
    quoted = width > 1 and clues.mostly(rows, lambda row: row.last != row.parts[-1])
    if quoted:
        table = [list(map(unquoted, fields)) for fields in table]
    names = headers.names_in(header) if header else ()
    if header and len(names) > width and not request.tagging:
        raise misreadings.wrong_width(rows[0].text, width, len(names), source, rows[0].number)
    layout = Layout(
        "columns",
        width,
        encoding=source.encoding,
        separator=separator,
        names=names if len(names) <= width else (),
        top=top,
        remark=remark,
    )
    opens = [True, *(row.opens for row in rows[1:])]
    sample = Sample(source.name, rows[0].number, table, opens, [row.text for row in hashed])
    layout = roles.assign(layout, sample, request)
    misreadings.refuse_unlikely_roles(layout, sample, request)
    layout = roles.with_rival_labels(layout, sample, request)
    look = comments.look_of(sample.column(-1 if layout.label is None else layout.label))
    return Dialect(layout, header_text, look, quoted)


def _width(table: list[list[str]], rows: list[Row], source: Source) -> int:
    width = Counter(map(len, table)).most_common(1)[0][0]
    if width > limits.COLUMNS:
        raise limits.wide_row(source.name, rows[0].number)
    for row, fields in zip(rows, table, strict=True):
        if len(fields) != width:
            raise misreadings.wrong_width(row.text, len(fields), width, source, row.number)
    return width
