"""What to say of a label column that was taken by default, where another may be meant."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from crftag.corpus.detection.heuristics import are_span_labels, is_span_label
from crftag.corpus.detection.sample_rows import Sample
from crftag.corpus.layout import Layout, ReadRequest


def with_label_hint(layout: Layout, sample: Sample, request: ReadRequest) -> Layout:
    """Mention other columns of span labels, and set `label_doubt`. The reading does not change."""
    if request.labels != "required" or request.trained or request.options.label_column is not None:
        return layout
    taken = (layout.word, layout.label, layout.number, layout.weight)
    others = {at: sample.column(at) for at in range(layout.width) if at not in taken}
    spans = {
        at: values
        for at, values in others.items()
        if at not in layout.inputs
        and are_span_labels(values)
        and any(len(value) > 2 for value in values)
    }
    if spans:
        numbers = " or ".join(str(at + 1) for at in list(spans)[:3])
        hint = f"--label-column {numbers} would pick other labels"
        layout = replace(layout, details="; ".join(filter(None, [layout.details, hint])))
    if layout.label is None or not others:
        return layout
    labels, place = sample.column(layout.label), layout.place(layout.label)
    if not any(char.isalnum() for label in set(labels) for char in label):
        other = next(iter(spans), max(others)) + 1
        doubt = f"{place} holds only signs such as {labels[0][:5]}; try --label-column {other}"
        return replace(layout, label_doubt=doubt)
    for at, values in spans.items():
        if _is_inside(labels, values):
            doubt = f"{place} seems to be an inner layer of {layout.place(at)}"
            return replace(layout, label_doubt=f"{doubt}; try --label-column {at + 1}")
    return layout


def _is_inside(inner: Sequence[str], outer: Sequence[str]) -> bool:
    """Whether few spans lie inside many. Names lie inside noun phrases too, but are no layer."""
    if not are_span_labels(inner) or any(label[2:] == "NP" for label in outer):
        return False
    covered = [label != "O" and is_span_label(label) for label in outer]
    marked = [within for label, within in zip(inner, covered, strict=True) if label != "O"]
    return sum(marked) >= 0.9 * len(marked) and 2 * len(marked) <= sum(covered)
