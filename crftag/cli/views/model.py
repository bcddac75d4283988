"""What `crftag inspect` prints."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from crftag.analysis.inspection import (
    NONE,
    TopFeatures,
    WeightList,
    chain_weights,
    strongest,
    summary,
    transitions,
)
from crftag.display import counted, printable, table, width
from crftag.labels import schemes
from crftag.labels.parts import described
from crftag.model.parameters import Parameters

MAX_MATRIX_LABELS = 50


def as_data(model: Parameters, labels: Sequence[int], top: int) -> dict[str, Any]:
    def listed(features: list[tuple[str, float]]) -> list[dict[str, Any]]:
        return [{"feature": name, "weight": weight} for name, weight in features]

    evidence = {
        label: {"for": listed(found.positive), "against": listed(found.negative)}
        for label, found in _top_features(model, labels, top)
    }
    return {**summary(model), "transitions": transitions(model), "evidence": evidence}


def as_text(model: Parameters, path: str, labels: Sequence[int], top: int) -> str:
    """Return the whole report, or for some labels only the weights."""
    sections = [] if labels else list(_description(model, path))
    sections.append(_transitions(model, labels, top))
    for label, found in _top_features(model, labels, top):
        sides = ([[f"{weight:+.3f}", name] for name, weight in side] for side in found)
        rows = [[*left, *right] for left, right in zip_longest(*sides, fillvalue=["", ""])]
        lines = table([["for", "", "against", ""], *rows], "><><") if rows else "(no features)"
        sections.append(_section(f"Evidence: {label}", lines))
    return "\n\n".join(sections)


def weight_table(lists: Sequence[WeightList], labels: Sequence[str], top: int | None) -> str:
    """Return the `top` largest weights, whatever their sign, or nothing if there are none."""
    found = []
    for listed in lists:
        kind, names, *columns = listed.take(np.argsort(-abs(listed.values), kind="stable")[:top])
        for row, previous, label, value in zip(*map(np.asarray, columns), strict=True):
            before = "(start)" if kind == "start" else "" if previous == NONE else labels[previous]
            steps = [
                before,
                f"part {labels[label]}" if kind == "part" else labels[label],
                "(end)" if kind == "end" else "",
            ]
            found.append((float(value), " -> ".join(filter(None, steps)), names[row]))
    found.sort(key=lambda weight: -abs(weight[0]))
    rows = [[f"{value:+.3f}", steps, name] for value, steps, name in found[:top]]
    return table([["weight", "labels", "feature"], *rows], "><<") if rows else ""


def panels(rows: list[list[str]]) -> str:
    """Return a table with a heading column, cut into as many panels as the terminal needs."""
    widths = [
        2 + max(width(printable(cell)) for cell in cells) for cells in zip(*rows, strict=True)
    ]
    room = shutil.get_terminal_size((100, 24)).columns - widths[0]
    groups: list[list[int]] = []
    for column in range(1, len(widths)):
        if not groups or sum(widths[groups[-1][0] : column + 1]) > room:
            groups.append([])
        groups[-1].append(column)
    return "\n\n".join(
        table([[row[at] for at in (0, *group)] for row in rows], "<" + ">" * len(group))
        for group in groups
    )


def _top_features(
    model: Parameters, labels: Sequence[int], top: int
) -> list[tuple[str, TopFeatures]]:
    found = list(strongest(model, top).items())
    return [
        found[label]
        for label in labels or _sorted_labels(model.labels.learnt, model.labels.learnt_scheme)
    ]


def _sorted_labels(names: Sequence[str], scheme: str) -> list[int]:
    """Return label ids sorted by name, and span labels by type and then B, I, E, S."""

    def key(label: int) -> tuple[bool, str, int]:
        role, kind = schemes.parse(names[label], scheme) or ("", names[label])
        return bool(role), kind, "BIES".index(role)

    return sorted(range(len(names)), key=key)


def _description(model: Parameters, path: str) -> Iterator[str]:
    facts = summary(model)
    size, training, template = facts["size"], facts["training"], facts["template"]
    sizes = [
        counted(size["state_features"], "state feature"),
        counted(size["transition_features"], "transition feature"),
        counted(size["weights"], "weight"),
        *([counted(os.path.getsize(path), "byte")] if os.path.isfile(path) else []),
    ]
    labels = model.labels
    learnt = f", learnt as {labels.learnt_scheme}" if labels.learnt_scheme != labels.scheme else ""
    names = [labels.corpus[at] for at in _sorted_labels(labels.corpus, labels.scheme)]
    rows = [
        ["size", ", ".join(sizes) + (", compact" if model.storage == "compact" else "")],
        ["labels", f"{len(names):,}: {' '.join(names)}"],
        ["scheme", labels.scheme + learnt],
        *([["recall bias", f"{model.recall_bias:g}"]] if model.recall_bias else []),
        ["switches", _formatted(facts["switches"])],
    ]
    rows += [["raw text", model.tokenizer.describe()]] if facts["tokenizer"] else []
    rows += [["parts", described(labels)]] if labels.parts else []
    rows += [["beam", str(model.beam)]] if model.beam else []
    rows += [["encoder", _formatted(encoder)] for encoder in facts.get("encoders", ())]
    yield _section(f"Model {path}", table(rows, "<<"))
    rows = [
        [str(name), _formatted(value)]
        for key, entry in training.items()
        if key != "curve"
        for name, value in (entry.items() if isinstance(entry, Mapping) else [(key, entry)])
    ]
    if rows:
        yield _section("Training", table(rows, "<<"))
    if template is None:
        yield _section("Template", "None: the input names each token's features.")
    else:
        lines = template["text"].rstrip().replace("\r\n", "\n").expandtabs().split("\n")
        yield _section(f"Template ({template['dialect']})", "\n".join(map(printable, lines)))


def _formatted(value: object) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{key} {_formatted(entry)}" for key, entry in value.items())
    if isinstance(value, bool) or value is None:
        return {True: "on", False: "off", None: "-"}[value]
    return f"{value:.8g}" if isinstance(value, float) else str(value)


def _transitions(model: Parameters, labels: Sequence[int], top: int) -> str:
    names, parts, count = model.labels.learnt, model.weights.parts, len(model.labels.learnt)
    if count > MAX_MATRIX_LABELS:
        chain = [found.with_labels(labels) if labels else found for found in chain_weights(model)]
        title = "Strongest transitions (--tsv lists them all)"
        return _section(title, weight_table(chain, names, 3 * top) or "(none)")

    def cells(weights: Sequence[float]) -> list[str]:
        return [f"{weight:+.2f}" if weight else "0" for weight in weights]

    order = _sorted_labels(names, model.labels.learnt_scheme)
    rows = [
        ["", *(names[label] for label in order), "(end)"],
        ["(start)", *cells(parts.start[order].tolist()), ""],
        *([names[at], *cells([*parts.bigrams[at, order], parts.end[at]])] for at in order),
    ]
    if labels:
        places = [order.index(label) for label in labels]
        into = [["into", *(row[0] for row in rows[1:])]]
        into += [[row[place + 1] for row in rows] for place in places]
        out = [["out of", *rows[0][1:]], *(rows[place + 2] for place in places)]
        return _section("Transitions", f"{panels(into)}\n\n{panels(out)}")
    return _section("Transitions, from the row's label to the column's", panels(rows))


def _section(title: str, body: str) -> str:
    return "\n".join([printable(title), *(f"  {line}".rstrip() for line in body.split("\n"))])
