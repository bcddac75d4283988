"""A model's weights by the names of their features and labels: listed, summarised and dumped.

Names are bytes, and need not be UTF-8. Invalid bytes are decoded as surrogate escapes.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from crftag import kernels
from crftag.corpus.formats.formulas import is_formula
from crftag.kernels.arrays import Array, Floats, Strings
from crftag.kernels.weights import Weights
from crftag.model.parameters import Parameters, StateWeights, state_weights, total_state_weights

NONE = -1  # in place of a label
FIELDS = ("kind", "feature", "previous", "label", "weight")
_AT_ONCE = 1 << 16
_SPECIAL = re.compile('[\\\\"\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]')
_NAMED = {"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"}


class TopFeatures(NamedTuple):
    """Names and weights of state features, the strongest first."""

    positive: list[tuple[str, float]]
    negative: list[tuple[str, float]]


class WeightList(NamedTuple):
    """Weights of one kind: `state`, `part`, `transition`, `bigram`, `start` or `end`.

    Weight n is `values[n]`, for feature `names[rows[n]]` and labels `previous[n]` and `labels[n]`.
    Only transitions and bigrams have a previous label, and only features a name.
    Labels are numbered as in `label_names`.
    """

    kind: str
    names: list[str]
    rows: Array
    previous: Array
    labels: Array
    values: Floats

    def take(self, which: Array | slice) -> WeightList:
        arrays = self.rows[which], self.previous[which], self.labels[which], self.values[which]
        return WeightList(self.kind, self.names, *arrays)

    def matching(self, matches: Callable[[str], object]) -> WeightList:
        return self.take(np.array([bool(matches(name)) for name in self.names], bool)[self.rows])

    def with_labels(self, labels: Sequence[int]) -> WeightList:
        return self.take(np.isin(self.labels, labels) | np.isin(self.previous, labels))


def texts_of(names: Strings) -> list[str]:
    return [name.decode("utf-8", "surrogateescape") for name in names.to_bytes()]


def all_weights(model: Parameters) -> list[WeightList]:
    """Return every weight that is not zero."""
    names, tables = texts_of(model.transition_index.names()), model.weights.parts.transitions
    found = [
        *chain_weights(model),
        _listed("transition", names, tables),
        _states(model, model.weights),
    ]
    if shared := model.weights.shared:
        listed = _states(model, shared)
        found.append(
            listed._replace(
                kind="part", labels=listed.labels.astype(int) + len(model.labels.learnt)
            )
        )
    return found


def label_names(model: Parameters) -> tuple[str, ...]:
    """Return the learnt labels, and then their parts."""
    return (*model.labels.learnt, *model.labels.part_names)


def with_their_parts(model: Parameters, labels: Sequence[int]) -> list[int]:
    """Return the numbers of some labels and of their parts."""
    own = model.labels
    wanted = {part for label in labels if own.parts for part in own.parts[label]}
    numbered = enumerate(own.part_names, len(own.learnt))
    return [*labels, *(number for number, part in numbered if part in wanted)]


def chain_weights(model: Parameters) -> list[WeightList]:
    """Return the weights that do not depend on the input."""
    parts = model.weights.parts
    return [
        _listed("start", [""], parts.start[None, None]),
        _listed("bigram", [""], parts.bigrams[None]),
        _listed("end", [""], parts.end[None, None]),
    ]


def _listed(kind: str, names: list[str], tables: Floats) -> WeightList:
    rows, previous, labels = np.nonzero(tables)
    values = tables[rows, previous, labels]
    if kind in ("start", "end"):
        previous = np.full_like(labels, NONE)
    return WeightList(kind, names, rows, previous, labels, values)


def _states(model: Parameters, weights: Weights) -> WeightList:
    return _named(model, state_weights(weights), weights.parts.vectors)


def _extreme_totals(weights: Weights, top: int) -> StateWeights:
    """Return a list that has each label's `top` largest and smallest weights, with its parts'."""
    found = [StateWeights(np.zeros(0, int), np.zeros(0, int), np.zeros(0, np.float32))]
    low = high = np.zeros(weights.shape.labels, np.float32)
    for first, totals in total_state_weights(weights):
        if not first and len(totals) > top:  # The most frequent features set a bar for the rest.
            ordered = np.sort(totals, axis=0)
            low, high = np.minimum(ordered[top], 0), np.maximum(ordered[-1 - top], 0)
        rows, labels = np.nonzero(((totals <= low) | (totals >= high)) & (totals != 0))
        found.append(StateWeights(first + rows, labels, totals[rows, labels]))
    return StateWeights(*map(np.concatenate, zip(*found, strict=True)))


def _named(model: Parameters, listed: StateWeights, vectors: Floats) -> WeightList:
    names, (rows, labels, values) = texts_of(model.state_index.names()), listed
    if model.template is not None and len(vectors):
        dimensions, vector_labels = np.nonzero(vectors)
        rows, labels = np.append(rows, len(names) + dimensions), np.append(labels, vector_labels)
        values = np.append(values, vectors[dimensions, vector_labels])
        names += model.template.vector_names
    return WeightList("state", names, rows, np.broadcast_to(NONE, len(rows)), labels, values)


def strongest(model: Parameters, top: int = 10) -> dict[str, TopFeatures]:
    """Return for each learnt label its `top` largest positive and negative state weights.

    A feature's weight for a label here includes those for the label's parts.
    """
    weights = model.weights
    listed = _extreme_totals(weights, top) if weights.shared else state_weights(weights)
    states = _named(model, listed, weights.total_vectors())
    order = np.argsort(states.labels.astype(np.uint16), kind="stable")
    bounds = np.cumsum(np.bincount(states.labels, minlength=len(model.labels.learnt)))

    def leading(places: Array, sign: int) -> list[tuple[str, float]]:
        strengths = sign * states.values[places]
        best = np.argsort(-strengths, kind="stable")[:top]
        chosen = states.take(places[best[strengths[best] > 0]])
        return [
            (states.names[row], shortest(value))
            for row, value in zip(chosen.rows, chosen.values, strict=True)
        ]

    return {
        label: TopFeatures(leading(places, 1), leading(places, -1))
        for label, places in zip(model.labels.learnt, np.split(order, bounds[:-1]), strict=True)
    }


def shortest(weight: np.float32) -> float:
    """Return the shortest decimal that reads back as this weight."""
    return float(str(weight))


def summary(model: Parameters) -> dict[str, Any]:
    """Return a model's settings, template and size."""
    template, shape = model.template, model.weights.shape
    encoders = [dict(field.options) for field in template.encoders] if template else []
    return {
        **({"encoders": encoders} if encoders else {}),
        "labels": list(model.labels.corpus),
        "scheme": model.labels.scheme,
        "learnt_labels": list(model.labels.learnt),
        "learnt_scheme": model.labels.learnt_scheme,
        **({"recall_bias": model.recall_bias} if model.recall_bias else {}),
        **(
            {"parts": dict(zip(model.labels.learnt, model.labels.parts, strict=True))}
            if model.labels.parts
            else {}
        ),
        **({"beam": model.beam} if model.beam else {}),
        "switches": asdict(model.switches),
        "training": dict(model.training),
        "layout": None if model.layout is None else model.layout.to_json(),
        "tokenizer": model.tokenizer.to_json() if template and template.reads_text else None,
        "template": None
        if template is None or not template.columns
        else {"dialect": template.dialect, "columns": template.column_names, "text": template.text},
        "size": {
            "state_features": shape.state_rows + shape.vector_rows,
            "transition_features": shape.transition_rows,
            "weights": int(np.count_nonzero(model.weights.values)),
            "hash_bits": model.state_index.hash_bits,
            **({"compact": True} if model.storage == "compact" else {}),
        },
    }


def transitions(model: Parameters) -> dict[str, Any]:
    """Return the start, bigram and end weights by learnt label, the previous label first."""

    def by_label(row: Floats) -> dict[str, float]:
        return dict(zip(model.labels.learnt, map(shortest, row), strict=False))

    parts = model.weights.parts
    return {
        "start": by_label(parts.start),
        "bigrams": dict(zip(model.labels.learnt, map(by_label, parts.bigrams), strict=True)),
        "end": by_label(parts.end),
    }


def as_tsv(lists: Iterable[WeightList], labels: Sequence[str]) -> Iterator[bytes]:
    r"""Yield a header and a line for each weight. Escapes are \\, \t, \n, \r and a byte's \xHH."""
    yield "\t".join(FIELDS).encode() + b"\n"
    for kind, name, previous, label, value in _columns(lists, labels, _tsv_cells):
        yield kernels.render.concatenated(
            [kind + b"\t", name, b"\t", previous, b"\t", label, b"\t", value, b"\n"]
        ).data


def as_json(lists: Iterable[WeightList], labels: Sequence[str]) -> Iterator[bytes]:
    """Yield a JSON list with an object for each weight."""
    yield b"["
    for number, cells in enumerate(_columns(lists, labels, _json_cells)):
        kind, name, previous, label, value = cells
        row: list[Strings | bytes] = [b', {"kind": "' + kind + b'", "feature": ', name]
        row += [b', "previous": ', previous, b', "label": ', label, b', "weight": ', value, b"}"]
        yield kernels.render.concatenated(row).data[0 if number else len(b", ") :]
    yield b"]"


def _columns(
    lists: Iterable[WeightList], labels: Sequence[str], cells: Callable[[Sequence[str]], Strings]
) -> Iterator[tuple[bytes, Strings, Strings, Strings, Strings]]:
    label_cells = cells([*labels, ""])  # the last is for no label, whose number is −1
    for listed in lists:
        names = cells(listed.names)
        for start in range(0, len(listed.values), _AT_ONCE):
            piece = listed.take(slice(start, start + _AT_ONCE))
            yield (
                piece.kind.encode(),
                names.take(piece.rows),
                label_cells.take(piece.previous),
                label_cells.take(piece.labels),
                Strings.from_bytes(piece.values.astype(np.bytes_).tolist()),
            )


def _tsv_cells(texts: Sequence[str]) -> Strings:
    # Quotation marks are escaped too, since CSV readers give them a meaning.
    def escape(char: str) -> str:
        encoded = char.encode("utf-8", "surrogateescape")
        return _NAMED.get(char) or "".join(f"\\x{byte:02x}" for byte in encoded)

    cells = (_SPECIAL.sub(lambda match: escape(match[0]), text) for text in texts)
    return Strings.from_texts(
        escape(cell[0]) + cell[1:] if is_formula(cell) else cell for cell in cells
    )


def _json_cells(texts: Sequence[str]) -> Strings:
    escaped = kernels.render.escaped(Strings.from_texts(texts)).to_bytes()
    return Strings.from_bytes([b'"%b"' % text if text else b"null" for text in escaped])
