"""Finding the titles and the header row above the first token of a column file."""

from __future__ import annotations

from collections.abc import Sequence

from crftag.corpus.detection import clues
from crftag.corpus.detection.preview import Row, unquoted
from crftag.corpus.request import Request

MOST_TITLES = 5
_ROWS_TO_STAND_OUT = 20


def split_top(rows: Sequence[Row], request: Request) -> tuple[int, Row | None]:
    """Return how many rows precede the tokens, and the header if one of them is."""
    for index, row in enumerate(rows[: MOST_TITLES + 1]):
        below = [other for other in rows[index + 1 :] if other.text != row.text]
        labelled = _has_label(row, below, request)
        if not labelled and _is_header(row, below, request):
            titled = all(
                len(names_in(title)) != len(names_in(row)) or row.opens for title in rows[:index]
            )
            return (index + 1, row) if titled else (0, None)
        if labelled or row.tabbed or (len(row.parts) > 1 and row.last.isupper()):
            return (index if _are_titles(rows[:index], rows[index:]) else 0), None
    return 0, None


def names_in(header: Row) -> tuple[str, ...]:
    return tuple(map(unquoted, header.fields("\t" if header.tabbed else " ")))


def is_hashed_header(row: Row) -> bool:
    """Whether this names the columns after a `#`, and would else be taken for a token."""
    return clues.is_header([name.lstrip("# ") for name in names_in(row)]) and not row.last.isupper()


def _has_label(row: Row, below: Sequence[Row], request: Request) -> bool:
    if len(row.parts) < 2:
        return False
    if clues.is_span_label(row.last) or row.last in request.known:
        return True
    return any(other.last == row.last for other in below)


def _is_header(row: Row, below: Sequence[Row], request: Request) -> bool:
    names = names_in(row)
    if len(names) < 2 or not below:
        return request.tagging and row.tabbed and clues.is_header(names)
    over_spans = all(clues.is_span_label(other.last) for other in below)
    # `word POS` may be a token and its tag; `word pos` and `WORD POS` are names.
    like_token = names[-1].isupper() and names[0].islower()
    if clues.is_header(names):
        return over_spans or not like_token
    if names[0].lower() in clues.WORD_NAMES and _heads_inner_spans(names, below):
        return True
    # Names in any language stand out above span labels.
    enough = request.tagging or len(below) >= _ROWS_TO_STAND_OUT
    wordy = names[-1].isalpha() and len(names[-1]) > 2 and names[-1].isupper() <= names[0].isupper()
    return over_spans and enough and wordy and len(names) == len(names_in(below[0]))


def _heads_inner_spans(names: Sequence[str], below: Sequence[Row]) -> bool:
    """Whether a name stands above span labels in a column before the last.

    The rows may be wider than the header, as they are once a tagger has added to them.
    """
    table = [names_in(row) for row in below[:_ROWS_TO_STAND_OUT]]
    if any(len(fields) < len(names) for fields in table):
        return False
    return any(
        len(name) > 2 and not clues.is_span_label(name) and all(map(clues.is_span_label, values))
        for name, *values in list(zip(names, *table, strict=False))[1:-1]
    )


def _are_titles(titles: Sequence[Row], body: Sequence[Row]) -> bool:
    """A row that has lost its label must not pass for a title, so a title has to stand apart."""
    if all(row.tabbed for row in body):
        return all(len(title.parts) > (1 if body[0].opens else 2) for title in titles)
    width = len(body[0].parts)
    return body[0].opens and all(len(title.parts) not in (1, width) for title in titles)
