"""Keeping a spreadsheet from running a cell that crftag writes, by an apostrophe before it."""

from __future__ import annotations

import re

# A signed number and a row of dashes are no formulas. A cell that already looks escaped is escaped
# again, so that reading gives back every cell.
_FORMULA = re.compile(r"'*\s*(?:[=@＝＠]|[-+－＋](?!(?:[0-9]+(?:[.,][0-9]+)?|-*)\Z))")


def is_formula(cell: str) -> bool:
    return not cell.startswith("'") and _FORMULA.match(cell) is not None


def escaped(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
