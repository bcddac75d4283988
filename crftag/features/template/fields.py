"""Checking a YAML template's columns and fields, as written or as stored."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from crftag.display import quoted
from crftag.errors import TemplateError
from crftag.features.operations.registry import OPERATIONS, inputs_of
from crftag.features.option_types import NONEMPTY_TEXT, REQUIRED, unknown_name
from crftag.features.spec import Field, locate

MAX_DEPTH = 50


def check_name(name: str) -> str:
    if name == "bias":
        raise TemplateError('"bias" is the constant feature', "Choose another name.")
    if not (
        0 < len(name) <= 100 and all(f"_{char}".isidentifier() or char in "-:" for char in name)
    ):
        raise TemplateError(f"{quoted(name)} cannot be a name", "Use letters, digits, _, - and :.")
    return name


def make_field(
    name: str, entries: Mapping[str, object], line_of: Callable[[str], int | None] = lambda _: None
) -> Field:
    """Return the field that `{from: ..., op: ..., ...}` describes."""
    key = ""
    try:
        check_name(name)
        if "op" not in entries:
            keys = {"op", "from", *(key for each in OPERATIONS.values() for key in each.options)}
            for key in entries:
                if key not in keys:
                    raise unknown_name("key", key, sorted(keys))
            raise TemplateError(f"{name} has no op", "Write it like {from: word, op: lower}.")
        op = NONEMPTY_TEXT.check(key := "op", entries["op"])
        if op not in OPERATIONS:
            raise unknown_name("operation", op, OPERATIONS)
        valid = {"op": NONEMPTY_TEXT, **OPERATIONS[op].options}
        if OPERATIONS[op].has_source:
            valid["from"] = NONEMPTY_TEXT
        options = {}
        for key, value in entries.items():
            if key not in valid:
                raise unknown_name("key", key, valid)
            options[key] = valid[key].check(key, value)
        for key, option in valid.items():
            if key not in options and option.default is REQUIRED:
                wanted = "a column or field" if key == "from" else option.expected
                raise TemplateError(f"{name} has no {quoted(key)}", f"Add it, as {wanted}.")
            if option.default is not None:
                options.setdefault(key, option.default)
    except TemplateError as error:
        raise locate(error, None, line_of(key)) from None
    return Field(name, options.pop("op"), options.pop("from", None), dict(sorted(options.items())))


def value_type(name: str, fields: Mapping[str, Field]) -> str:
    return OPERATIONS[fields[name].op].value_type if name in fields else "text"


def _is_multi_valued(name: str | None, fields: Mapping[str, Field]) -> bool:
    if name is None or name not in fields:
        return False
    field = fields[name]
    multi_valued = OPERATIONS[field.op].multi_valued or len(field.options.get("n", ())) > 1
    return multi_valued or _is_multi_valued(field.source, fields)


def _check_inputs(field: Field, fields: Mapping[str, Field]) -> None:
    needs_one = OPERATIONS[field.op].context or OPERATIONS[field.op].dense
    # `count` asks only whether its source has a value.
    compared = () if field.op == "count" else (field.source, field.options.get("among"))
    for name in inputs_of(field):
        kind = value_type(name, fields)
        if kind in ("bag", "vectors") or (
            kind != "text" and name in compared and field.op != "bag"
        ):
            raise TemplateError(
                f"{field.name} cannot read {name}, which gives {kind} and not text",
                "Read a column, or a field that gives text.",
            )
        if needs_one and name in compared and _is_multi_valued(name, fields):
            raise TemplateError(
                f"{field.name} needs one value for each token, and {name} can have several",
                "Read a field with one value, such as the word in lower case.",
            )


def order_fields(
    columns: Sequence[str],
    fields: Mapping[str, Field],
    line_of: Callable[[str], int | None] = lambda _: None,
) -> dict[str, Field]:
    """Return the fields in dependency order, and check the type of each one's inputs."""
    ordered: dict[str, Field] = {}
    depths = dict.fromkeys(columns, 0)

    def visit(field: Field, path: tuple[str, ...]) -> None:
        try:
            if field.name in columns:
                raise TemplateError(f"{field.name} is already a column", "Choose another name.")
            if field.name in path:
                cycle = " from ".join((*path[path.index(field.name) :], field.name))
                raise TemplateError(f"a field reads itself: {cycle}", "Start from a column.")
            for name in inputs_of(field):
                if name not in columns and name not in fields:
                    raise unknown_name("column or field", name, [*columns, *fields])
                if name not in depths and len(path) < MAX_DEPTH:
                    visit(fields[name], (*path, field.name))
            depth = 1 + max((depths.get(name, MAX_DEPTH) for name in inputs_of(field)), default=0)
            if depth > MAX_DEPTH:
                raise TemplateError(f"more than {MAX_DEPTH} fields in a chain", "Shorten it.")
            _check_inputs(field, fields)
        except TemplateError as error:
            raise locate(error, None, line_of(field.name)) from None
        ordered[field.name], depths[field.name] = field, depth

    for field in fields.values():
        if field.name not in ordered:
            visit(field, ())
    return ordered
