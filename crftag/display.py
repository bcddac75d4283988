"""Escaping, quoting and aligning users' text for a terminal."""

from __future__ import annotations

import os
import sys
import unicodedata
from typing import IO, Any

# Embeddings, overrides and isolates reorder the text around them.
_DIRECTION_CONTROLS = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def printable(text: str) -> str:
    """Return the text with each character that a terminal would act on written as an escape."""
    if text.isprintable():
        return text
    return "".join(ascii(char)[1:-1] if _is_control(char) else char for char in text)


def _is_control(char: str) -> bool:
    return char in _DIRECTION_CONTROLS or unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp")


def quoted(text: str, limit: int = 60) -> str:
    """Return a short, printable quotation for a message."""
    return f'"{printable(text[:limit])}{"..." if len(text) > limit else ""}"'


def counted(count: int, noun: str) -> str:
    """Return `1 token` or `2,048 tokens`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def width(text: str) -> int:
    """Return how many terminal cells printable text takes."""
    if text.isascii():
        return len(text)
    # Not wcwidth, which is slow to import and would realign tables of Indic text and emoji.
    return sum(
        2 if unicodedata.east_asian_width(char) in "WF" else 1
        for char in text
        if unicodedata.category(char) not in ("Mn", "Me", "Cf")
    )


def table(rows: list[list[str]], align: str) -> str:
    """Return rows as aligned, printable lines. `align` has `<` or `>` for each column."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(width, column)) for column in zip(*cells, strict=True)]

    def padded(cell: str, cell_width: int, side: str) -> str:
        gap = " " * (cell_width - width(cell))
        return cell + gap if side == "<" else gap + cell

    return "\n".join("  ".join(map(padded, row, widths, align)).rstrip() for row in cells)


def is_terminal(output: IO[Any]) -> bool:
    if sys.platform == "win32" and output.isatty():  # So is NUL, which alone has no size.
        try:
            os.get_terminal_size(output.fileno())
        except OSError:
            return False
        except ValueError:  # Only the standard streams can be asked.
            return True
    return output.isatty()
