"""From YAML text to a checked template.

Scalars stay text until an option reads them, so `no`, `on` and `010` can be words and `1e-5` a
number.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import yaml

from crftag.corpus import limits
from crftag.corpus.layout import Column
from crftag.display import quoted
from crftag.errors import TemplateError
from crftag.features.operations.registry import OPERATIONS
from crftag.features.option_types import NONEMPTY_TEXT, TOKENIZE, TRAINING, unknown_name
from crftag.features.spec import (
    MAX_COLUMNS,
    Field,
    Line,
    check_size,
    locate,
)
from crftag.features.template.fields import check_name, make_field, order_fields
from crftag.features.template.layers import after
from crftag.features.template.lines import compile_line
from crftag.features.template.template import COLUMN_NUMBER, Template

SECTIONS = ("columns", "fields", "state", "transition", "training", "layers", "tokenize")
LAYER_SECTIONS = ("state", "transition", "training")
MAX_NODES = 100_000
MAX_CHARACTERS = 4_000_000
MAX_NESTING = 20


class Node(NamedTuple):
    """`value` is text, a list of nodes or a dict of them. A mapping's values have their key's line.

    `span` is the start and end of a scalar in the document's text.
    """

    value: Any
    line: int
    span: tuple[int, int] = (0, 0)

    def plain(self) -> object:
        if isinstance(self.value, list):
            return [item.value for item in self.value]
        return self.value


class _Loader(yaml.BaseLoader):
    """Leaves scalars as text, and refuses tags and oversized documents while composing."""

    _depth = _nodes = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        line = event.start_mark.line + 1
        self._nodes += 1
        _check_document(self._depth, self._nodes, 0, line)
        if not isinstance(event, yaml.AliasEvent):
            self.anchors.pop(event.anchor, None)  # YAML allows an anchor to be redefined.
            if event.tag and event.tag.rpartition(":")[2] not in ("str", "int", "float"):
                remedy = "Remove it, or quote text that starts with !."
                raise TemplateError(
                    f"the tag {quoted(event.tag)} is not supported", remedy, line=line
                )
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node


def _check_document(depth: int, nodes: int, characters: int, line: int) -> None:
    if depth > MAX_NESTING:
        raise TemplateError("the template is nested too deeply", "Flatten it.", line=line)
    if nodes > MAX_NODES or characters > MAX_CHARACTERS:
        raise TemplateError(
            "the template is too large once its aliases are expanded",
            f"Keep it under {MAX_NODES:,} items and {MAX_CHARACTERS:,} characters.",
            line=line,
        )


def _expand(document: yaml.Node) -> Node:
    """Return a composed document with its aliases and merge keys expanded."""
    nodes = characters = 0

    def expand(node: yaml.Node, depth: int) -> Node:
        nonlocal nodes, characters
        line, is_scalar = node.start_mark.line + 1, isinstance(node, yaml.ScalarNode)
        nodes, characters = nodes + 1, characters + is_scalar * len(node.value)
        _check_document(depth, nodes, characters, line)
        if is_scalar:
            # JSON escapes a character beyond U+FFFF as two surrogates, which YAML leaves apart.
            text = node.value.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
            return Node(text, line, (node.start_mark.index, node.end_mark.index))
        if isinstance(node, yaml.SequenceNode):
            return Node([expand(item, depth + 1) for item in node.value], line)
        return Node(_pairs([expand(item, depth + 1) for pair in node.value for item in pair]), line)

    return expand(document, 0)


def _pairs(items: list[Node]) -> dict[str, Node]:
    pairs: dict[str, Node] = {}
    for key, value in zip(items[::2], items[1::2], strict=True):
        if not isinstance(key.value, str):
            raise TemplateError("a key must be a name", "Check the brackets.", line=key.line)
        if key.value in pairs:
            problem = f"{quoted(key.value)} is repeated from line {pairs[key.value].line}"
            raise TemplateError(problem, "Keep one, or rename the other.", line=key.line)
        pairs[key.value] = value._replace(line=key.line)
    if "<<" in pairs:
        merged = pairs.pop("<<")
        for other in merged.value if isinstance(merged.value, list) else [merged]:
            if not isinstance(other.value, dict):
                raise TemplateError("<< must name a mapping", "Write <<: *name.", line=merged.line)
            pairs = other.value | pairs
    return pairs


def _advice(line: str) -> str:
    if "\t" in line:
        return "Indent with spaces, not tabs."
    if " *" in line:
        return "Quote text that starts with *, unless it is the alias of an earlier anchor."
    if "pattern:" in line and "'" not in line and '"' not in line:
        return "Put the pattern in single quotes."
    if "\\" in line and '"' in line:
        return "Put a pattern in single quotes, where a backslash is itself."
    if line.count("[") > 1 and not line.lstrip().startswith("-"):
        return "Inside [...], quote each item; or give each a line that starts with a dash."
    return "Check the indentation, brackets and quotes here and on the line before."


def parse_document(text: str) -> Node:
    """Return the one document of a YAML text."""
    for line, content in enumerate(text.split("\n"), 1):
        if content.lstrip(" ").startswith(("\xa0", "\u3000")):
            problem = "the line is indented with no-break or wide spaces, as copied text may be"
            raise TemplateError(problem, "Type plain spaces instead.", line=line)
    try:
        documents = [node for node in yaml.compose_all(text, _Loader) if node.value != ""]
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        if isinstance(error, TemplateError):
            raise
        mark = getattr(error, "problem_mark", None)
        place = mark.index if mark else getattr(error, "position", 0)
        line = text.count("\n", 0, min(place, len(text.rstrip()))) + 1
        problem = getattr(error, "problem", None) or getattr(error, "reason", "a bad escape")
        advice = _advice(text.split("\n")[line - 1])
        raise TemplateError(f"not valid YAML: {problem}", advice, line=line) from None
    if len(documents) > 1:
        line = documents[1].start_mark.line + 1
        raise TemplateError("a second YAML document", "Keep one.", line=line)
    return _expand(documents[0]) if documents else Node({}, 1)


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


def _flat(node: Node) -> list[Node]:
    """Return a list's items. A list among them, such as an alias, stands for its own."""
    nested = (_flat(item) if isinstance(item.value, list) else [item] for item in _list(node))
    return [item for items in nested for item in items]


def _as_yaml(text: str) -> str:
    """Respell what JSON allows and YAML 1.1 refuses or misreads. Any other text is unchanged."""
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return text
    # In JSON, a tab can only be outside a string, and these characters only inside one.
    special = r"[\x7f-\x9f\u2028\u2029\ufffe\uffff]"
    return re.sub(special, lambda found: f"\\u{ord(found[0]):04x}", text.replace("\t", "  "))


def parse_yaml(text: str, folder: str) -> Template:
    text = _as_yaml(text)
    sections = _mapping(parse_document(text), "a template", "`crftag template default` shows")
    for key, node in sections.items():
        if key not in SECTIONS:
            raise locate(unknown_name("section", key, SECTIONS), None, node.line)
    columns = _columns(sections.get("columns", Node("word", 1)))
    names = [str(column.name) for column in columns]
    layers = _layers(sections.get("layers"), names)
    names += layers
    nodes = _mapping(sections.get("fields"), "fields", "lower: {from: word, op: lower}")
    fields = _fields(nodes, names)
    parts = [_layer_parts(sections, own, names, fields) for own in [*layers.values()] or [{}]]
    files: list[str] = []
    notes: list[str] = []
    for name, field in fields.items():
        if prepare := OPERATIONS[field.op].prepare:
            fields[name] = prepare(field, folder)
        elif "file" in field.options:
            from crftag.features.operations.resource_files import read_resource

            with _at(nodes[name].value["file"]):
                resource = read_resource(field, fields, folder)
            fields[name] = resource.field
            files += resource.files
            notes += resource.notes
    text = _without_absolute_paths(text, [node.value.get("file") for node in nodes.values()])
    first, *later = (
        Template("yaml", text, columns, fields, *each, tuple(files), tuple(notes), tuple(layers))
        for each in parts
    )
    if (way := sections.get("tokenize")) is not None:
        with _at(way):
            first = replace(first, tokenize=TOKENIZE.check("tokenize", way.plain()))
    if not layers:
        return first
    return replace(after(first, ()), layers=dict(zip(layers, (first, *later), strict=True)))


def _layers(section: Node | None, columns: Sequence[str]) -> dict[str, dict[str, Node]]:
    """Return each layer's own sections."""
    layers: dict[str, dict[str, Node]] = {}
    for name, node in _mapping(section, "layers", "{pos: {}, ner: {state: 'pos[0]'}}").items():
        with _at(node):
            if check_name(name) in columns:
                problem = f"{name} is both a column and a layer"
                raise TemplateError(problem, "Take it out of the columns.")
            if len(layers) == limits.LAYERS:
                raise TemplateError(f"more than {limits.LAYERS} layers", "Use fewer.")
            layers[name] = _mapping(node, f"the layer {quoted(name)}", "{state: 'pos[0]'}")
        for key, own in layers[name].items():
            if key not in LAYER_SECTIONS:
                raise locate(unknown_name("section", key, LAYER_SECTIONS), None, own.line)
    return layers


def _layer_parts(
    shared: Mapping[str, Node],
    own: Mapping[str, Node],
    columns: Sequence[str],
    fields: Mapping[str, Field],
) -> tuple[tuple[Line, ...], dict[str, Any]]:
    """Return a layer's lines and settings. Its state lines add to the shared ones."""
    sections = {**shared, **own}
    state = sections["state"] = shared.get("state", Node("", 1))
    if _flat(state) and "state" in own:
        sections["state"] = state._replace(value=_list(state) + _list(own["state"]))
    training = _training(shared.get("training")) | _training(own.get("training"))
    return _lines(sections, columns, fields), training


def _columns(node: Node) -> tuple[Column, ...]:
    columns: list[Column] = []
    placed = isinstance(node.value, dict)
    items = node.value.items() if placed else [(item.value, item) for item in _list(node)]
    if not 0 < len(items) <= MAX_COLUMNS:
        problem = f"columns must have from 1 to {MAX_COLUMNS:,} names"
        raise TemplateError(problem, "Write it like [word, pos].", line=node.line)
    for name, item in items:
        with _at(item):
            name = check_name(NONEMPTY_TEXT.check("a column's name", name))
            place = COLUMN_NUMBER.check(f"the place of {name}", item.value) if placed else None
            for other in columns:
                if name == other.name or (placed and place == other.place):
                    raise TemplateError(f"column {place or name} is named twice", "Keep one.")
            columns.append(Column(name, place))
    return tuple(columns)


def _fields(nodes: Mapping[str, Node], columns: Sequence[str]) -> dict[str, Field]:
    fields: dict[str, Field] = {}
    for name, node in nodes.items():
        with _at(node):
            check_size(fields=len(fields) + 1)
            entries = _mapping(node, f"the field {quoted(name)}", "{from: word, op: lower}")
            lines = {key: entry.line for key, entry in entries.items()}
            plain = {key: entry.plain() for key, entry in entries.items()}
            fields[name] = make_field(name, plain, lines.get)
    return order_fields(columns, fields, lambda name: nodes[name].line)


def _lines(
    sections: Mapping[str, Node], columns: Sequence[str], fields: Mapping[str, Field]
) -> tuple[Line, ...]:
    if not _flat(state := sections.get("state", Node("", 1))):
        remedy = "List some under state:, such as word[0]."
        raise TemplateError("the template has no state features", remedy, line=state.line)
    lines, count = [], 0
    for transition, section in enumerate((state, sections.get("transition", Node("bias", 1)))):
        for node in _flat(section):
            with _at(node):
                text = NONEMPTY_TEXT.check("a line such as word[0]", node.value)
                line = compile_line(text, bool(transition), columns, fields)
                check_size(count := count + len(line.recipes))
            lines.append(line)
    return tuple(lines)


def _training(section: Node | None) -> dict[str, Any]:
    training = {}
    for key, node in _mapping(section, "training", "{l2: 0.1}").items():
        with _at(node):
            if key not in TRAINING:
                raise unknown_name("setting", key, TRAINING)
            training[key] = TRAINING[key].check(key, node.plain())
    return training


def _without_absolute_paths(text: str, nodes: list[Node | None]) -> str:
    """Keep only the names of such files, since a model must not depend on where it was trained."""
    paths = {node.span: node.value for node in nodes if node and os.path.isabs(node.value)}
    for (start, end), path in sorted(paths.items(), reverse=True):
        text = text[:start] + json.dumps(os.path.basename(path), ensure_ascii=False) + text[end:]
    return text
