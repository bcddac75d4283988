"""From a YAML document to a checked template."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from crftag.corpus.sentences import Column
from crftag.display import quoted
from crftag.errors import TemplateError
from crftag.features.documents import Node, parse_document
from crftag.features.fields import check_name, make_field, order_fields
from crftag.features.lines import compile_line, too_many_recipes
from crftag.features.options import TRAINING, WORD, unknown
from crftag.features.spec import MAX_COLUMNS, MAX_FIELDS, MAX_RECIPES, Field, Line, locate
from crftag.features.template import PLACE, Template

SECTIONS = ("columns", "fields", "state", "transition", "training")


@contextmanager
def _at(node: Node) -> Iterator[None]:
    try:
        yield
    except TemplateError as error:
        raise locate(error, None, node.line) from None


def _mapping(node: Node | None, what: str, example: str) -> dict[str, Node]:
    if node is None or node.value == "":
        return {}
    if not isinstance(node.value, dict):
        raise TemplateError(
            f"{what} must be a mapping", f"Write it like {example}.", line=node.line
        )
    return node.value


def _list(node: Node) -> list[Node]:
    if isinstance(node.value, list):
        return node.value
    return [node] if node.value else []


def parse_yaml(text: str, folder: str) -> Template:
    sections = _mapping(parse_document(text), "a template", "`crftag template default` shows")
    for key, node in sections.items():
        if key not in SECTIONS:
            raise locate(unknown("section", key, SECTIONS), None, node.line)
    columns = _columns(sections.get("columns", Node("word", 1)))
    names = [str(column.name) for column in columns]
    nodes = _mapping(sections.get("fields"), "fields", "lower: {from: word, op: lower}")
    fields = _fields(nodes, names)
    lines = _lines(sections, names, fields)
    training = _training(sections.get("training"))
    files = []
    for name, field in fields.items():
        if "file" in field.options:
            from crftag.features.knowledge_files import read_tables

            path = os.path.join(folder, os.path.expanduser(field.options["file"]))
            files.append(path)
            with _at(nodes[name].value["file"]):
                tables = read_tables(path, field, fields)
            options = {**field.options, "file": os.path.basename(path)}
            fields[name] = field._replace(options=options, tables=tables)
    text = _without_absolute_paths(text, [node.value.get("file") for node in nodes.values()])
    return Template("yaml", text, columns, fields, lines, training, tuple(files))


def _columns(node: Node) -> tuple[Column, ...]:
    columns: list[Column] = []
    placed = isinstance(node.value, dict)
    items = node.value.items() if placed else [(item.value, item) for item in _list(node)]
    if not 0 < len(items) <= MAX_COLUMNS:
        problem = f"columns must have from 1 to {MAX_COLUMNS:,} names"
        raise TemplateError(problem, "Write it like [word, pos].", line=node.line)
    for name, item in items:
        with _at(item):
            name = check_name(WORD.check("a column's name", name))
            place = PLACE.check(f"the place of {name}", item.value) if placed else None
            for other in columns:
                if name == other.name or (placed and place == other.place):
                    raise TemplateError(f"column {place or name} is named twice", "Keep one.")
            columns.append(Column(name, place))
    return tuple(columns)


def _fields(nodes: Mapping[str, Node], columns: Sequence[str]) -> dict[str, Field]:
    fields: dict[str, Field] = {}
    for name, node in nodes.items():
        with _at(node):
            if len(fields) == MAX_FIELDS:
                raise TemplateError(f"more than {MAX_FIELDS:,} fields", "Use fewer.")
            entries = _mapping(node, f"the field {quoted(name)}", "{from: word, op: lower}")
            lines = {key: entry.line for key, entry in entries.items()}
            plain = {key: entry.plain() for key, entry in entries.items()}
            fields[name] = make_field(name, plain, lines.get)
    return order_fields(columns, fields, lambda name: nodes[name].line)


def _lines(
    sections: Mapping[str, Node], columns: Sequence[str], fields: Mapping[str, Field]
) -> tuple[Line, ...]:
    if not _list(state := sections.get("state", Node("", 1))):
        remedy = "List some under state:, such as word[0]."
        raise TemplateError("the template has no state features", remedy, line=state.line)
    lines, count = [], 0
    for transition, section in enumerate((state, sections.get("transition", Node("bias", 1)))):
        for node in _list(section):
            with _at(node):
                text = WORD.check("a line such as word[0]", node.value)
                line = compile_line(text, bool(transition), columns, fields)
                if (count := count + len(line.recipes)) > MAX_RECIPES:
                    raise too_many_recipes()
            lines.append(line)
    return tuple(lines)


def _training(section: Node | None) -> dict[str, Any]:
    training = {}
    for key, node in _mapping(section, "training", "{l2: 0.1}").items():
        with _at(node):
            if key not in TRAINING:
                raise unknown("setting", key, TRAINING)
            training[key] = TRAINING[key].check(key, node.plain())
    return training


def _without_absolute_paths(text: str, nodes: list[Node | None]) -> str:
    """Keep only the names of such files, since a model must not depend on where it was trained."""
    paths = {node.place: node.value for node in nodes if node and os.path.isabs(node.value)}
    for (start, end), path in sorted(paths.items(), reverse=True):
        text = text[:start] + json.dumps(os.path.basename(path), ensure_ascii=False) + text[end:]
    return text
