"""YAML as plain text, lists and mappings that know their lines.

No scalar is interpreted here, so `no`, `on` and `010` stay words and `1e-5` can be a number.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from crftag.display import quoted
from crftag.errors import TemplateError

MAX_NODES = 100_000
MAX_CHARACTERS = 4_000_000
MAX_NESTING = 20


class Node(NamedTuple):
    """`value` is text, a list of nodes or a dict of them. A mapping's values have their key's line.

    `place` is where a scalar is written in the document.
    """

    value: Any
    line: int
    place: tuple[int, int] = (0, 0)

    def plain(self) -> object:
        if isinstance(self.value, list):
            return [item.value for item in self.value]
        return self.value


class _Composer:
    """Builds nodes from events. An alias counts towards the limits as all that it stands for."""

    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, tuple[Node, int, int]] = {}
        self._nodes = self._characters = 0

    def node(self, event: Any, depth: int = 0) -> Node:
        place = event.start_mark.index, event.end_mark.index
        line, before = event.start_mark.line + 1, (self._nodes, self._characters)
        if depth > MAX_NESTING:
            raise TemplateError("the template is nested too deeply", "Flatten it.", line=line)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                problem = f"unknown alias {quoted(f'*{event.anchor}')}"
                raise TemplateError(problem, "Quote text that starts with *.", line=line)
            node, nodes, characters = self._anchors[event.anchor]
            self._count(nodes, characters, line)
            return node._replace(line=line)
        if event.tag is not None and event.tag.rpartition(":")[2] not in ("str", "int", "float"):
            problem = f"the tag {quoted(event.tag)} has no meaning here"
            raise TemplateError(problem, "Remove it, or quote text that starts with !.", line=line)
        if isinstance(event, yaml.ScalarEvent):
            self._count(1, len(event.value), line)
            node = Node(event.value, line, place)
        else:
            self._count(1, 0, line)
            items = []
            while not isinstance(inner := next(self._events), yaml.CollectionEndEvent):
                items.append(self.node(inner, depth + 1))
            node = Node(
                items if isinstance(event, yaml.SequenceStartEvent) else _pairs(items), line
            )
        if event.anchor:
            self._anchors[event.anchor] = (
                node,
                self._nodes - before[0],
                self._characters - before[1],
            )
        return node

    def _count(self, nodes: int, characters: int, line: int) -> None:
        self._nodes += nodes
        self._characters += characters
        if self._nodes > MAX_NODES or self._characters > MAX_CHARACTERS:
            raise TemplateError(
                "the template is too large once its aliases are expanded",
                f"Keep it under {MAX_NODES:,} items and {MAX_CHARACTERS:,} characters.",
                line=line,
            )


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
        events = yaml.parse(text, yaml.BaseLoader)
        documents = []
        for event in events:
            if isinstance(event, yaml.DocumentStartEvent):
                node = _Composer(events).node(next(events))
                if node.value != "":
                    documents.append(node)
                if len(documents) > 1:
                    raise TemplateError("a second YAML document", "Keep one.", line=node.line)
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        if isinstance(error, TemplateError):
            raise
        mark = getattr(error, "problem_mark", None)
        place = mark.index if mark else getattr(error, "position", 0)
        line = text.count("\n", 0, min(place, len(text.rstrip()))) + 1
        problem = getattr(error, "problem", None) or getattr(error, "reason", "a bad escape")
        advice = _advice(text.split("\n")[line - 1])
        raise TemplateError(f"not valid YAML: {problem}", advice, line=line) from None
    return documents[0] if documents else Node({}, 1)
