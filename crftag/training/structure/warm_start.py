"""Starting from the weights of another model. Features are matched by name."""

from __future__ import annotations

from typing import Any

import numpy as np

from crftag.errors import SettingsError
from crftag.features.index import FeatureIndex, IndexBuilder
from crftag.features.keys import Keys
from crftag.kernels.arrays import Floats, Ids
from crftag.labels.encoding import learnt_scheme_for
from crftag.model.parameters import Parameters, state_weights
from crftag.training.data.corpus import Collected
from crftag.training.settings import Settings
from crftag.training.structure.pairs import inverse
from crftag.training.structure.structure import Structure

_INHERITED = ("l1", "l2", "pairs", "min_count", "unknown_label")


def inherited_settings(model: Parameters) -> dict[str, Any]:
    """Return the settings that make a continued run minimise the objective that the model did."""
    stored = model.training.get("settings", {})
    names = _INHERITED[2:] if stored.get("optimizer") == "perceptron" else _INHERITED
    settings = {name: stored[name] for name in names if name in stored}
    learnt = (
        "corpus"
        if model.labels.learnt_scheme == model.labels.scheme
        else model.labels.learnt_scheme
    )
    return {**settings, "hash_bits": model.state_index.hash_bits, "learn_scheme": learnt}


def check_settings(model: Parameters, settings: Settings) -> None:
    """Refuse those that would give the model's weights another meaning."""
    learnt = learnt_scheme_for(model.labels.scheme, settings.learn_scheme)
    for flag, differs in (
        ("--hash-bits", settings.hash_bits != model.state_index.hash_bits),
        (
            "--learn-scheme",
            learnt != learnt_scheme_for(model.labels.scheme, model.labels.learnt_scheme),
        ),
    ):
        if differs:
            raise SettingsError(
                f"{flag} differs from that of the model to continue", "Leave it out."
            )


class WarmStart:
    """A model's features, added to those of a corpus. Its labels are the first of the new ones.

    pairs: row · L + label, in the corpus's rows, of each state weight that the model has.
    """

    def __init__(self, model: Parameters, collected: Collected, labels: int) -> None:
        self._model, self._state = model, state_weights(model.weights)
        self._rows = _adopt(model.state_index, collected.state)[self._state.rows]
        self.pairs = self._rows * np.int64(labels) + self._state.labels
        self.transition_rows = _adopt(model.transition_index, collected.transition)

    def weights(self, design: Structure) -> Floats:
        """Return the model's weights in the places of a design, and make those places trainable."""
        shape, old = design.shape, self._model.weights.parts
        values, known = shape.zeros(), len(self._model.labels.learnt)
        new = shape.split(values)
        new.bigrams[:known, :known] = old.bigrams[:, :known] * (design.switches.bigrams != "none")
        if design.switches.boundaries:
            new.start[:known], new.end[:known] = old.start[:known], old.end[:known]
        edges = inverse(design.transition_order, len(design.transition))[self.transition_rows]
        new.transitions[edges, :known, :known] = old.transitions[..., :known]
        places = {name: row for row, name in enumerate(design.template.vector_names)}
        template = self._model.template
        for row, name in enumerate(template.vector_names if template else ()):
            if name in places:
                new.vectors[places[name], :known] = old.vectors[row, :known]

        _, labels, weights = self._state
        rows = inverse(design.state_order, len(design.state))[self._rows].astype(np.int64)
        full = rows < shape.full_rows
        new.full[rows[full], labels[full]] = weights[full]
        owners = np.repeat(
            np.arange(shape.full_rows, shape.state_rows), np.diff(shape.sparse_offsets)
        )
        codes = owners * shape.labels + shape.sparse_labels
        wanted = rows[~full] * shape.labels + labels[~full]
        new.sparse[np.searchsorted(codes, wanted)] = weights[~full]
        design.trainable[values != 0] = 1
        return values


def _adopt(index: FeatureIndex, builder: IndexBuilder) -> Ids:
    """Return the builder's row for each row of the index, adding those that it lacks."""
    rows = builder.add(Keys.from_names(np.array([0, len(index)]), index.names())).rows
    np.subtract.at(builder.counts, rows, 1)  # They have not occurred by being adopted.
    return rows
