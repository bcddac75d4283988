"""Whether tabs or spaces separate the columns of a file."""

from __future__ import annotations

from collections.abc import Sequence

from crftag.corpus.detection import clues
from crftag.corpus.detection.preview import Row
from crftag.corpus.request import Request

_MOST_PARTS_OF_A_WORD = 4


def separator_of(rows: Sequence[Row], request: Request) -> str:
    """Tabs keep the spaces inside a token, so they win wherever they make a table."""
    widths = {len(row.parts) for row in rows}
    tabbed = [row.fields("\t") for row in rows if row.tabbed]
    if not tabbed:
        return "\t" if widths == {1} or _is_word_list(rows, request) else " "
    if len(widths) > 1:
        return "\t"
    if len(tabbed) < len(rows) or len(set(map(len, tabbed))) > 1:
        # Tabs and spaces are mixed, unless a token with a space in it has lost its label.
        labels = {fields[-1] for fields in tabbed} | request.known
        lasts = (row.last for row in rows if not row.tabbed)
        return " " if all(last in labels or not clues.is_prose(last) for last in lasts) else "\t"
    return " " if len(tabbed[0]) < min(widths) and _hides_columns(tabbed, request) else "\t"


def _hides_columns(table: Sequence[Sequence[str]], request: Request) -> bool:
    """Whether the spaces in every row separate columns, as before the tab that Wapiti adds."""
    if len(table) >= 20 or (request.labels == "scored" and len(table[0]) == 2):
        return True
    inner = (part for fields in table for field in fields for part in field.split(" ")[1:])
    return len(table) > 1 and not any(map(clues.is_prose, inner))


def _is_word_list(rows: Sequence[Row], request: Request) -> bool:
    """Whether input to be tagged has one word on each line, and some words have spaces."""
    phrases = [row.parts for row in rows if len(row.parts) > 1]
    if not request.tagging or len(request.columns) > 1 or len(phrases) == len(rows):
        return False
    few = len(phrases) * 2 <= len(rows) or request.options.format == "columns"
    return few and all(is_one_word(parts, request) for parts in phrases)


def is_one_word(parts: Sequence[str], request: Request) -> bool:
    """Whether a line with spaces can be a word like `New York`, and not a row or a sentence."""
    last = parts[-1]
    if clues.is_span_label(last) or (last in request.known and any(map(str.isalpha, last))):
        return len(last) == 1 and last != "O" and last not in request.known
    if request.options.format == "columns":
        return True
    return len(parts) <= _MOST_PARTS_OF_A_WORD and last[-1] not in ".!?" and clues.is_prose(last)
