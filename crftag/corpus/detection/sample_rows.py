"""The first rows of a file, from which its format and its columns are detected."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from crftag.corpus.layout import ReadRequest
from crftag.corpus.source import Source
from crftag.errors import CorpusError

DOCUMENT_MARKER = "-DOCSTART-"
# How conlleval marks the end of a sentence.
BOUNDARIES = ("-X- ", "-X-\t")
# A spreadsheet quotes a comment that has a quotation mark in it.
QUOTED_COMMENT = '"# '
SAMPLE_ROWS = 1000
_LONGEST_ROW = 1 << 20


class Row(NamedTuple):
    """A line that may hold a token. `parts` are its fields, split at spaces and tabs."""

    number: int
    text: str
    starts_sentence: bool
    parts: list[str]

    @property
    def tabbed(self) -> bool:
        return "\t" in self.text

    @property
    def last(self) -> str:
        return unquoted(self.parts[-1])

    def fields(self, separator: str) -> list[str]:
        return self.parts if separator == " " else split(self.text, separator)


def rows_of(source: Source, request: ReadRequest) -> Iterator[Row | None]:
    """Yield the lines that may hold a token, and None where a pipe awaits a sentence's labels."""
    starts_sentence, ended = True, False
    for number, text in enumerate(source.preview(), 1):
        marks = is_marker(text) or (request.labels == "scored" and text.startswith(BOUNDARIES))
        if text and not marks and not text.startswith(QUOTED_COMMENT):
            yield Row(number, text, starts_sentence, split(text[:_LONGEST_ROW], " "))
        ended |= not text
        if ended and source.may_wait_after(number):
            ended = False
            yield None
        starts_sentence = (
            not text or marks or (starts_sentence and text.startswith(("#", QUOTED_COMMENT)))
        )


def is_marker(text: str) -> bool:
    """A token number or a label may come before the marker."""
    return DOCUMENT_MARKER in text and DOCUMENT_MARKER in map(unquoted, text.split(None, 3)[:3])


def split(text: str, separator: str) -> list[str]:
    """Split one line exactly as `kernels.text.split_fields` does."""
    if separator == "\t":
        return [field.strip(" ") or field for field in text.split("\t")]
    fields = text.replace("\t", " ").split(" ")
    return [*filter(None, fields)] if "" in fields else fields


def unquoted(field: str) -> str:
    """Undo a spreadsheet's quoting, if the field is well quoted."""
    if len(field) > 2 and field[0] == field[-1] == '"' and '"' not in field[1:-1].replace('""', ""):
        return field[1:-1].replace('""', '"')
    return field


class Sample(NamedTuple):
    """Rows of one width, whether each starts a sentence, and the line of the first."""

    source: str
    line: int | None
    rows: Sequence[Sequence[str]] = ()
    starts_sentence: Sequence[bool] = ()
    comments: Sequence[str] = ()

    def column(self, index: int) -> list[str]:
        return [row[index] for row in self.rows]

    def error(self, problem: str, remedy: str) -> CorpusError:
        return CorpusError(problem, remedy, self.source, self.line)
