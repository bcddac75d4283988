"""CoNLL-U's multiword ranges and empty nodes, as the comments that hold them in other formats.

The row `3-4 del _ ...` becomes `row = {"ID": "3-4", "FORM": "del"}`.
"""

from __future__ import annotations

from collections.abc import Sequence

from crftag.corpus.detection.clues import is_between_tokens
from crftag.corpus.detection.preview import split
from crftag.corpus.layout import Layout

_PREFIX = "row = "
# The number of the token that a row precedes, the row's ID, and its other cells by name.
Row = tuple[int, str, dict[str, str]]


def as_comment(text: str, layout: Layout) -> str | None:
    """Return the comment for a line, or None if it is no range or empty node."""
    import json

    cells = split(text, layout.separator)
    if layout.number is None or len(cells) != layout.width:
        return None
    if not is_between_tokens(cells[layout.number]):
        return None
    roles = {layout.number: "ID", layout.word: "FORM"}
    names = [roles.get(at) or layout.place(at).replace(" ", "").upper() for at in range(len(cells))]
    filled = {name: cell for name, cell in zip(names, cells, strict=True) if cell != "_"}
    return _PREFIX + json.dumps(filled, ensure_ascii=False)


def restored(
    comments: Sequence[str], tokens: int, names: Sequence[str] | None = None
) -> tuple[list[str], list[Row]]:
    """Part a sentence's own comments from the rows that the others stand for.

    A row with a cell that the columns `names` have no place for stays a comment.
    """
    plain, rows = [], []
    for comment in comments:
        row = _row(comment) if comment.startswith(_PREFIX) else None
        if row is not None and row[0] <= tokens + 1 and set(row[2]) <= set(names or row[2]):
            rows.append(row)
        else:
            plain.append(comment)
    return plain, rows


def _row(comment: str) -> Row | None:
    import json

    try:
        cells = json.loads(comment.removeprefix(_PREFIX))
        key, text = cells["ID"], "".join(cells.values())
    except (ValueError, TypeError, KeyError, RecursionError):
        return None
    if not is_between_tokens(key) or any(gap in text for gap in "\t\r\n"):
        return None
    return int(key.replace(".", "-").partition("-")[0]) + ("." in key), key, cells
