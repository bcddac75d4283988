"""CRF++ templates. Text here holds one byte in each character, since CRF++ knows only bytes."""

from __future__ import annotations

import re

from crftag.display import quoted
from crftag.errors import TemplateError
from crftag.features.spec import MAX_COLUMNS, Field, Line, Recipe, Slot
from crftag.kernels.recipes import REACH

PADDING = [f"_B{sign}{distance}" for sign in "-+" for distance in range(1, REACH + 1)]


def readable(text: str) -> str:
    return text.encode("latin-1").decode(errors="backslashreplace")


def comment(text: str) -> str:
    """Return the line from a `#` after its last macro. CRF++ keeps that in each feature's name."""
    return "".join(text.rpartition("%")[2].partition("#")[1:])


def compile_line(text: str, _: dict[str, Field]) -> Line | None:
    """Return a line that starts with U or B. CRF++ drops any other."""
    if not text.startswith(("U", "B")):
        return None
    parts = re.split(r"%x\[(-?[0-9]{1,9}),([0-9]{1,9})\]", text)
    literals, slots = parts[::3], []
    if any("%" in literal for literal in literals):
        raise TemplateError(
            f"cannot read {quoted(readable(text))}",
            "In a CRF++ template, every % starts a macro such as %x[-1,0].",
        )
    for row, column in zip(map(int, parts[1::3]), map(int, parts[2::3]), strict=True):
        if abs(row) > REACH:
            raise TemplateError(
                f"row {row} is out of range", f"CRF++ allows -{REACH} to {REACH}; YAML allows more."
            )
        slots.append(Slot(column_name(column), row))
    recipe = Recipe(tuple(literal.encode("latin-1") for literal in literals), tuple(slots))
    return Line(readable(text), text[0] == "U", text[0] == "B", (recipe,), pattern=text)


def column_name(column: int) -> str:
    if column >= MAX_COLUMNS:
        raise TemplateError(f"column {column} is out of range", f"Use 0 to {MAX_COLUMNS - 1}.")
    return str(column)
