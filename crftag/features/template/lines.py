"""The lines of a YAML template, such as `lower[-1] & pos[0]`, compiled to recipes."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import product

from crftag.display import quoted
from crftag.errors import TemplateError
from crftag.features.option_types import parse_range, unknown_name
from crftag.features.spec import MAX_OFFSET, Field, Line, Recipe, Slot, check_size
from crftag.features.template.fields import value_type
from crftag.kernels.recipes import FIRST, HERE, LAST

_ANCHORS = {"first": FIRST, "last": LAST}


def compile_line(
    text: str, transition: bool, columns: Sequence[str], fields: Mapping[str, Field]
) -> Line:
    if text.strip() == "bias":
        return Line("bias", not transition, transition, (Recipe((b"bias",), ()),))
    parts = text.split("&")
    check_size(slots=len(parts))
    terms = [_term(part.strip(), columns, fields) for part in parts]
    dense = any(value_type(name, fields) == "vectors" for name, _ in terms)
    if dense and (transition or len(terms) > 1):
        raise TemplateError(
            f"{quoted(text)} joins vectors to something else",
            "Give vectors a line of their own, under state.",
        )
    check_size(math.prod(len(positions) * len(_window(name, fields)) for name, positions in terms))
    choices = [_choices(name, positions, fields) for name, positions in terms]
    recipes = tuple(_recipe(chosen) for chosen in product(*choices))
    return Line(" ".join(text.split()), not transition, transition, recipes, dense)


def _term(
    text: str, columns: Sequence[str], fields: Mapping[str, Field]
) -> tuple[str, Sequence[int | str]]:
    """Return the name and the positions of `name[positions]`."""
    name, bracket, rest = text.partition("[")
    name = name.strip()
    if name == "bias" or not name or (bracket and (not rest.endswith("]") or "[" in rest)):
        raise TemplateError(
            f"cannot read {quoted(text)}",
            "Write a line like word[0], word[-2..2] or word[-1] & word[0], or bias on its own.",
        )
    if name not in columns and name not in fields:
        raise unknown_name("column or field", name, [*columns, *fields, "bias"])
    positions: list[int | str] = []
    for item in map(str.strip, (rest[:-1] if bracket else "0").split(",")):
        try:
            positions += [item] if item in _ANCHORS else parse_range(item, -MAX_OFFSET, MAX_OFFSET)
        except ValueError:
            raise TemplateError(
                f"{quoted(item)} is not a position in {quoted(text)}",
                f"Write an offset up to {MAX_OFFSET:,} such as -1, a rising range such as -2..2,"
                " first or last.",
            ) from None
        check_size(len(positions))
    return name, list(dict.fromkeys(positions))


def _window(name: str, fields: Mapping[str, Field]) -> range:
    is_bag = value_type(name, fields) == "bag"
    return parse_range(fields[name].options["window"] if is_bag else "0", -MAX_OFFSET, MAX_OFFSET)


def _choices(
    name: str, positions: Sequence[int | str], fields: Mapping[str, Field]
) -> list[tuple[bytes, Slot]]:
    """Return each slot of a term, after the text that names it. A bag's slots share a name."""
    read = str(fields[name].source) if value_type(name, fields) == "bag" else name
    equals = "=" if value_type(read, fields) == "text" else ""
    choices = []
    for position in positions:
        anchor, offset = (_ANCHORS[position], 0) if isinstance(position, str) else (HERE, position)
        prefix = f"{name}[{position}]{equals}".encode()
        choices += [
            (prefix, Slot(read, offset + shift, anchor, padded=read == name))
            for shift in _window(name, fields)
        ]
    return choices


def _recipe(chosen: Sequence[tuple[bytes, Slot]]) -> Recipe:
    prefixes, slots = zip(*chosen, strict=True)
    return Recipe((prefixes[0], *(b" & " + prefix for prefix in prefixes[1:]), b""), slots)
