"""The lines of a lexicon, a table of word classes or a text file of vectors."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import chain
from typing import TypeAlias

from crftag.errors import ReadError, TemplateError
from crftag.features.spec import read_error

MAX_LINE_BYTES = 4 << 20
Lines: TypeAlias = Iterator[tuple[int, str]]


def numbered_lines(chunks: Iterator[bytes]) -> Lines:
    """Yield the number and the text of each line that is not blank."""
    number, rest = 0, b""
    try:
        for chunk in chain(chunks, [b"\n"]):
            lines = (rest + chunk).splitlines(keepends=True)
            rest = lines.pop() if lines and not lines[-1].endswith(b"\n") else b""
            for line in lines:
                number += 1
                if text := line.decode().lstrip("\ufeff").rstrip("\r\n \t"):
                    yield number, text
            if len(rest) > MAX_LINE_BYTES:
                raise TemplateError("the line is too long", "Check the file.", line=number + 1)
    except ReadError as error:
        raise read_error(error, None, number + 1 + rest.endswith(b"\r")) from None


def is_csv(path: str) -> bool:
    return bool(re.search(r"(?i)\.csv(\.(gz|bz2|xz))?$", path))


def csv_as_tabs(lines: Lines) -> Lines:
    """Yield the rows of a spreadsheet's CSV with tabs between their cells.

    The first row shows the separator: a tab, a semicolon outside quotes, or else a comma.
    """
    import csv

    separator = None
    for number, line in lines:
        if line.startswith("# "):
            continue
        if separator is None:
            unquoted = re.sub(r'"[^"]*"', "", line)
            separator = next((each for each in "\t;" if each in unquoted), ",")
        try:
            cells = next(csv.reader([line], delimiter=separator, strict=separator != "\t"))
        except csv.Error as error:
            remedy = "Save it from a spreadsheet, with each entry on one line."
            raise TemplateError(f"cannot read the row: {error}", remedy, line=number) from None
        if any(map(str.strip, cells)) and not re.fullmatch("sep=.", line):
            yield number, "\t".join(cells).rstrip()


def no_entries() -> TemplateError:
    return TemplateError("the file has no entries", "Fill it, or remove its field.")
