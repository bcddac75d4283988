"""The parts of a checked template, whichever language it was written in."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from crftag.errors import EncodingError, ReadError, TemplateError
from crftag.kernels.arrays import Array
from crftag.kernels.recipes import HERE, MAX_SLOTS

MAX_COLUMNS = 1000
MAX_FIELDS = 1000
MAX_RECIPES = 10_000
MAX_OFFSET = 100_000


class Field(NamedTuple):
    """A named operation on a column or another field. `tables` hold its resource file."""

    name: str
    op: str
    source: str | None
    options: Mapping[str, Any]
    tables: Mapping[str, Array] = {}


class Slot(NamedTuple):
    """A field or column, read at an offset from this token or from the first or last one.

    Outside the sentence its value is a padding symbol if it is `padded`. Otherwise it has none.
    """

    field: str
    offset: int
    anchor: int = HERE
    padded: bool = True


class Recipe(NamedTuple):
    """One kind of feature. Its name is `literals` with the values of `slots` between them."""

    literals: tuple[bytes, ...]
    slots: tuple[Slot, ...]


class Line(NamedTuple):
    """A line of a template, and a recipe for each of its offsets. A line of vectors is `dense`.

    A Wapiti line that starts with `*` is both a state and a transition line. `pattern` is
    a CRF++ or Wapiti line with one byte in each character, and `text` is its readable form.
    """

    text: str
    state: bool
    transition: bool
    recipes: tuple[Recipe, ...]
    dense: bool = False
    pattern: str = ""

    @property
    def constant(self) -> bool:
        return not self.recipes[0].slots


def check_size(recipes: int = 0, fields: int = 0, slots: int = 0) -> None:
    if recipes > MAX_RECIPES:
        problem = f"the template expands to more than {MAX_RECIPES:,} features for each token"
        raise TemplateError(problem, "Use fewer lines or narrower ranges.")
    if fields > MAX_FIELDS:
        raise TemplateError(f"more than {MAX_FIELDS:,} fields", "Use fewer.")
    if slots > MAX_SLOTS:
        raise TemplateError(f"a conjunction of more than {MAX_SLOTS} fields", "Shorten it.")


def locate(error: TemplateError, source: str | None, line: int | None) -> TemplateError:
    """Return the error with this file and line, unless it already has one."""
    if error.source is not None:
        return error
    return TemplateError(error.problem, error.remedy, source, error.line or line)


def read_error(error: ReadError, source: str | None, line: int) -> TemplateError:
    """Return the error for a template or resource file, to which `--encoding` does not apply."""
    remedy = "Save the file as UTF-8 text." if isinstance(error, EncodingError) else error.remedy
    return TemplateError(error.problem, remedy, source, line)
