"""Scores for a terminal."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from crftag import display
from crftag.evaluation.reports import examples, tables
from crftag.evaluation.scores import Example, Scores

if TYPE_CHECKING:
    from crftag.evaluation.aligned import AlignedScores
    from crftag.evaluation.comparison import Comparison

_SCREEN_LINES = 80


def of_scores(scores: Scores) -> str:
    parts = [*map(_table, tables.of_scores(scores)), *map(_example, scores.examples)]
    return _report(tables.headline(scores), scores, parts)


def of_comparison(comparison: Comparison, names: tuple[str, str]) -> str:
    parts = map(_table, tables.of_comparison(comparison, names))
    return _report(tables.conclusion(comparison), comparison.a, parts)


def of_aligned(scores: AlignedScores) -> str:
    return _table(tables.of_aligned(scores))


def _report(headline: str, scores: Scores, parts: Iterable[str]) -> str:
    text = "\n\n".join([f"{headline}\n{tables.size(scores)}", *parts])
    # After hundreds of labels, the line that matters most is far up the screen.
    return f"{text}\n\n{headline}" if text.count("\n") > _SCREEN_LINES else text


def _table(table: tables.Table) -> str:
    rule: Sequence[list[str]] = [[""] * len(table.header)] if table.totals else []
    lines = display.table([table.header, *table.rows, *rule, *table.totals], table.align).split(
        "\n"
    )
    if table.totals:
        lines[1 + len(table.rows)] = "-" * display.width(lines[0])
    return "\n".join([table.title, *(f"  {line}" for line in lines)])


def _example(example: Example) -> str:
    lines = [
        examples.heading(example),
        f"  gold       {examples.marked(example, example.gold)}",
        f"  predicted  {examples.marked(example, example.predicted)}",
    ]
    return "\n".join(map(display.printable, lines))
