"""An example of a mistake as lines of plain text."""

from __future__ import annotations

from crftag.evaluation.reports.tables import kind_name
from crftag.evaluation.scores import Example, Mark


def place(example: Example) -> str:
    return ":".join(str(part) for part in (example.source, example.line) if part is not None)


def heading(example: Example) -> str:
    return ": ".join(filter(None, [place(example), kind_name(example.kind)]))


def marked(example: Example, marks: tuple[Mark, ...]) -> str:
    """Return the words with each mark in brackets: `lives in [New York]LOC`."""
    words = list(example.words)
    for mark in marks:
        words[mark.start] = f"[{words[mark.start]}"
        words[mark.end - 1] += f"]{mark.name}"
    return " ".join([*["..."] * example.cut[0], example.joined(words), *["..."] * example.cut[1]])
