"""Scores as GitHub's Markdown, for papers, pull requests and CI summaries."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from crftag.display import printable
from crftag.evaluation.reports import examples, tables
from crftag.evaluation.scores import Scores

if TYPE_CHECKING:
    from crftag.evaluation.aligned import AlignedScores
    from crftag.evaluation.comparison import Comparison

# Besides markup: `$` opens mathematics, and `:`, `@` and `www.` are made into links.
_ACTIVE = re.compile(r"[\\`*_\[\]|~$:@#]|(?<=www)\.", re.IGNORECASE)


def of_scores(scores: Scores) -> str:
    rows = [
        [
            examples.place(example),
            tables.kind_name(example.kind),
            examples.marked(example, example.gold),
            examples.marked(example, example.predicted),
        ]
        for example in scores.examples
    ]
    errors = tables.Table("Examples", ["place", "error", "gold", "predicted"], rows, "<<<<")
    return _report(tables.headline(scores), scores, [*tables.of_scores(scores), errors])


def of_comparison(comparison: Comparison, names: tuple[str, str]) -> str:
    return _report(
        tables.conclusion(comparison), comparison.a, tables.of_comparison(comparison, names)
    )


def of_aligned(scores: AlignedScores) -> str:
    return _table(tables.of_aligned(scores))


def _report(headline: str, scores: Scores, parts: list[tables.Table]) -> str:
    shown = [_table(table) for table in parts if table.rows]
    return "\n\n".join([f"**{headline}**", tables.size(scores), *shown])


def _table(table: tables.Table) -> str:
    rows = [
        table.header,
        ["---:" if side == ">" else "---" for side in table.align],
        *([_escaped(cell) for cell in row] for row in table.rows),
        *([f"**{cell}**" for cell in row] for row in table.totals),
    ]
    return "\n".join([f"### {table.title}", "", *(f"| {' | '.join(row)} |" for row in rows)])


def _escaped(text: str) -> str:
    text = _ACTIVE.sub(r"\\\g<0>", printable(text))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
