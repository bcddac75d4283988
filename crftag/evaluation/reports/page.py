"""Scores as one self-contained web page.

The headline and the tables are plain HTML. The script adds sorting, and draws the rest from JSON.
The page's security policy lets nothing run but that script, and lets nothing be fetched.
"""

from __future__ import annotations

import html
import json
from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from string import Template

from crftag.display import printable
from crftag.evaluation.reports import page_data, tables
from crftag.evaluation.scores import Scores
from crftag.version import VERSION

_STYLES = ("page.css", "figures.css", "screens.css")
_SCRIPTS = ("elements.js", "maps.js", "errors.js", "charts.js", "page.js")


def of_scores(scores: Scores, title: str, model: page_data.ModelSummary | None = None) -> str:
    data = {**page_data.of_scores(scores), "model": model and page_data.of_model(model, scores)}
    script = "\n".join(['"use strict";', *map(_asset, _SCRIPTS)])
    interval = tables.between(scores.intervals.get(scores.metric))
    method = f"Intervals are from {scores.resamples:,} resamples of {scores.unit}s"
    method += f", seed {scores.seed}."
    shown = [tables.labels(scores)]
    if scores.types:
        shown.insert(0, tables.types(scores))
    return Template(_asset("page.html")).substitute(
        title=_text(title),
        metric=_text(tables.metric(scores).removesuffix(":")),
        score=tables.percent(scores.score),
        interval=interval and f"95% interval {interval}",
        reading=tables.settings(scores),
        size=tables.size(scores),
        tiles="".join(map(_tile, [*tables.summary(scores).rows[1:], *_layers(scores)])),
        warnings="".join(f'<p class="warning">{_text(each)}</p>' for each in scores.warnings),
        tables="".join(map(_table, shown)),
        model=_model_sections(model) if model else "",
        footer=f"crftag {VERSION}. {method if scores.intervals else ''}",
        style="\n".join(map(_asset, _STYLES)),
        # Without a `<`, no text can end the element that holds it.
        data=json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"),
        script=script,
        digest=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _model_sections(model: page_data.ModelSummary) -> str:
    calibration, recall = model.calibration, ""
    if model.recall_curve is not None:
        recall = Template(_asset("recall.html")).substitute(bias=f"{model.recall_curve.bias:g}")
    return recall + Template(_asset("model.html")).substitute(
        unit=calibration.unit,
        error=tables.percent(calibration.error()),
        learnt=f"The model learnt its labels in {model.learnt_as}." if model.learnt_as else "",
    )


def _asset(name: str) -> str:
    return files("crftag.evaluation.reports").joinpath(name).read_text(encoding="utf-8")


def _text(text: str) -> str:
    return html.escape(printable(text))


def _layers(scores: Scores) -> list[list[str]]:
    """Return a tile for each of several layers."""
    rates = {
        name: ("accuracy", x.accuracy) if x.f1 is None else ("F1", x.f1)
        for name, x in scores.layers.items()
    }
    tiles = [[f"Layer {_text(k)}", tables.percent(rate), "", of] for k, (of, rate) in rates.items()]
    return tiles if len(tiles) > 1 else []


def _tile(row: list[str]) -> str:
    title, rate, interval, count = row
    spread = interval and f'<small class="range" title="95% interval">{interval}</small>'
    return f"<div><dt>{title}</dt><dd><b>{rate}</b>{spread}<small>{count}</small></dd></div>"


def _table(table: tables.Table) -> str:
    def row(cells: list[str]) -> str:
        name, precision, recall, f1, *counts = map(_text, cells)
        numbers = "".join(f"<td>{count}</td>" for count in counts)
        return (
            f'<tr><th scope="row"><bdi>{name}</bdi></th><td>{precision}</td><td>{recall}</td>'
            f'<td class="bar" style="--share:{f1}%">{f1}</td>{numbers}</tr>'
        )

    header = "".join(f'<th scope="col">{cell}</th>' for cell in table.header)
    return (
        f'<div class="panel" data-title="{table.title}"><h3>{table.title}</h3>'
        f'<div class="scroll" tabindex="0"><table class="scores"><thead><tr>{header}</tr></thead>'
        f"<tbody>{''.join(map(row, table.rows))}</tbody>"
        f"<tfoot>{''.join(map(row, table.totals))}</tfoot></table></div></div>"
    )
