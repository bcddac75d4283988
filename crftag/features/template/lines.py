"""The lines of a YAML template, such as `lower[-1] & pos[0]`, compiled to recipes."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import product

from crftag.display import quoted
from crftag.errors import TemplateError
from crftag.features.option_types import span, unknown
from crftag.features.spec import MAX_OFFSET, MAX_RECIPES, Field, Line, Recipe, Slot
from crftag.features.template.fields import gives
from crftag.kernels.recipes import FIRST, HERE, LAST, MAX_SLOTS

_ANCHORS = {"first": FIRST, "last": LAST}


def compile_line(
    text: str, transition: bool, columns: Sequence[str], fields: Mapping[str, Field]
) -> Line:
    if text.strip() == "bias":
        return Line("bias", not transition, transition, (Recipe((b"bias",), ()),))
    parts = text.split("&")
    if len(parts) > MAX_SLOTS:
        raise TemplateError(f"a conjunction of more than {MAX_SLOTS} fields", "Shorten it.")
    terms = [_term(part.strip(), columns, fields) for part in parts]
    dense = any(gives(name, fields) == "vectors" for name, _ in terms)
    if dense and (transition or len(terms) > 1):
        raise TemplateError(
            f"{quoted(text)} joins vectors to something else",
            "Give vectors a line of their own, under state.",
        )
    if math.prod(len(places) * len(_window(name, fields)) for name, places in terms) > MAX_RECIPES:
        raise too_many_recipes()
    choices = [_choices(name, places, fields) for name, places in terms]
    recipes = tuple(_recipe(chosen) for chosen in product(*choices))
    return Line(" ".join(text.split()), not transition, transition, recipes, dense)


def too_many_recipes() -> TemplateError:
    return TemplateError(
        f"the template expands to more than {MAX_RECIPES:,} features for each token",
        "Use fewer lines or narrower ranges.",
    )


def _term(
    text: str, columns: Sequence[str], fields: Mapping[str, Field]
) -> tuple[str, Sequence[int | str]]:
    """Return the name and the places of `name[places]`."""
    name, bracket, rest = text.partition("[")
    name = name.strip()
    if name == "bias" or not name or (bracket and (not rest.endswith("]") or "[" in rest)):
        raise TemplateError(
            f"cannot read {quoted(text)}",
            "Write a line like word[0], word[-2..2] or word[-1] & word[0], or bias on its own.",
        )
    if name not in columns and name not in fields:
        raise unknown("column or field", name, [*columns, *fields, "bias"])
    places: list[int | str] = []
    for place in (rest[:-1] if bracket else "0").split(","):
        try:
            place = place.strip()
            places += [place] if place in _ANCHORS else span(place, -MAX_OFFSET, MAX_OFFSET)
        except ValueError:
            raise TemplateError(
                f"{quoted(place)} is not a position in {quoted(text)}",
                f"Write an offset up to {MAX_OFFSET:,} such as -1, a rising range such as -2..2,"
                " first or last.",
            ) from None
        if len(places) > MAX_RECIPES:
            raise too_many_recipes()
    return name, list(dict.fromkeys(places))


def _window(name: str, fields: Mapping[str, Field]) -> range:
    is_bag = gives(name, fields) == "bag"
    return span(fields[name].options["window"] if is_bag else "0", -MAX_OFFSET, MAX_OFFSET)


def _choices(
    name: str, places: Sequence[int | str], fields: Mapping[str, Field]
) -> list[tuple[bytes, Slot]]:
    """Return each slot of a term, after the text that names it. A bag names many slots alike."""
    read = str(fields[name].source) if gives(name, fields) == "bag" else name
    equals = "=" if gives(read, fields) == "text" else ""
    choices = []
    for place in places:
        anchor, offset = (_ANCHORS[place], 0) if isinstance(place, str) else (HERE, place)
        label = f"{name}[{place}]{equals}".encode()
        choices += [
            (label, Slot(read, offset + shift, anchor, marked=read == name))
            for shift in _window(name, fields)
        ]
    return choices


def _recipe(chosen: Sequence[tuple[bytes, Slot]]) -> Recipe:
    labels, slots = zip(*chosen, strict=True)
    return Recipe((labels[0], *(b" & " + label for label in labels[1:]), b""), slots)
