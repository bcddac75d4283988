"""What a model is, as plain data."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

import numpy as np

from crftag.kernels.arrays import Floats
from crftag.parameters import Parameters
from crftag.tagging.evidence import shortest


def summary(model: Parameters) -> dict[str, Any]:
    """Return a model's settings, template and size."""
    template, shape = model.template, model.weights.shape
    return {
        "labels": list(model.corpus_labels),
        "scheme": model.scheme,
        "learnt_labels": list(model.labels),
        "learnt_scheme": model.learnt_scheme,
        "switches": asdict(model.switches),
        "training": dict(model.training),
        "layout": None if model.layout is None else model.layout.to_json(),
        "template": None
        if template is None or not template.columns
        else {"dialect": template.dialect, "columns": template.column_names, "text": template.text},
        "size": {
            "state_features": shape.state_rows + shape.vector_rows,
            "transition_features": shape.transition_rows,
            "weights": int(np.count_nonzero(model.weights.values)),
            "hash_bits": model.state_index.hash_bits,
        },
    }


def transitions(model: Parameters) -> dict[str, Any]:
    """Return the start, bigram and end weights by learnt label, the previous label first."""

    def by_label(row: Floats) -> dict[str, float]:
        return dict(zip(model.labels, map(shortest, row), strict=False))

    parts = model.weights.parts
    return {
        "start": by_label(parts.start),
        "bigrams": dict(zip(model.labels, map(by_label, parts.bigrams), strict=True)),
        "end": by_label(parts.end),
    }
