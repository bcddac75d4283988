"""Starting from the weights of another model. Features are matched by name."""

from __future__ import annotations

import numpy as np

from crftag.features.index import FeatureIndex, IndexBuilder
from crftag.features.keys import Keys
from crftag.features.operations.vectors import is_standardized
from crftag.features.template.template import Template
from crftag.kernels.arrays import Array, Floats, Ids
from crftag.kernels.weights import Weights
from crftag.labels.label_set import LabelSet
from crftag.model.parameters import Parameters, StateWeights, rows_of_sparse, state_weights
from crftag.training.data.indexing import IndexedCorpus
from crftag.training.structure.pairs import inverse
from crftag.training.structure.structure import Structure


class WarmStart:
    """A model's features, added to those of a corpus. Its labels are the first of the new ones.

    pairs: row · L + label, in the corpus's rows, of each state weight that the model has.
    part_pairs: the same for the weights of the labels' parts.
    """

    def __init__(self, model: Parameters, corpus: IndexedCorpus, labels: LabelSet) -> None:
        self._model, rows = model, _add_features(model.state_index, corpus.state)
        own = state_weights(model.weights)
        self._state = own._replace(rows=rows[own.rows])
        self.pairs = self._state.rows.astype(np.int64) * len(labels.learnt) + own.labels
        self.part_pairs = self.pairs[:0]
        if model.weights.shared:
            numbers = {name: number for number, name in enumerate(labels.part_names)}
            self._parts = np.array([numbers[name] for name in model.labels.part_names])
            old = state_weights(model.weights.shared)
            self._shared = StateWeights(rows[old.rows], self._parts[old.labels], old.values)
            self.part_pairs = (
                self._shared.rows.astype(np.int64) * len(numbers) + self._shared.labels
            )
        self.transition_rows = _add_features(model.transition_index, corpus.transition)

    def weights(self, structure: Structure) -> Floats:
        """Return the model's weights laid out as `structure` says, and mark them trainable."""
        shape, old = structure.shape, self._model.weights.parts
        values, known = shape.zeros(), len(self._model.labels.learnt)
        new = shape.split(values)
        new.bigrams[:known, :known] = old.bigrams[:, :known] * (
            structure.switches.bigrams != "none"
        )
        if structure.switches.boundaries:
            new.start[:known], new.end[:known] = old.start[:known], old.end[:known]
        edges = inverse(structure.transition_order, len(structure.transition))[self.transition_rows]
        new.transitions[edges, :known, :known] = old.transitions[..., :known]
        weights = Weights(shape, values)
        self._copy_states(structure, self._model.weights, self._state, np.arange(known), weights)
        if self._model.weights.shared and weights.shared:
            shared = self._model.weights.shared
            self._copy_states(structure, shared, self._shared, self._parts, weights.shared)
        structure.trainable[values != 0] = 1
        return values

    def _copy_states(
        self, structure: Structure, source: Weights, listed: StateWeights, ids: Array, to: Weights
    ) -> None:
        """Copy dense and state weights. ids: the new number of each old label or part."""
        shape, old, new = to.shape, source.parts, to.parts
        places = {name: row for row, name in enumerate(structure.template.vector_names)}
        template = self._model.template
        changed = _changed_vectors(template, structure.template) if template else set()
        for row, name in enumerate(template.vector_names if template else ()):
            if name in places and name.partition("[")[0] not in changed:
                new.vectors[places[name], ids] = old.vectors[row, : len(ids)]

        _, labels, weights = listed
        rows = inverse(structure.state_order, len(structure.state))[listed.rows].astype(np.int64)
        full = rows < shape.full_rows
        new.full[rows[full], labels[full]] = weights[full]
        codes = rows_of_sparse(shape) * shape.labels + shape.sparse_labels
        wanted = rows[~full] * shape.labels + labels[~full]
        new.sparse[np.searchsorted(codes, wanted)] = weights[~full]


def _add_features(index: FeatureIndex, builder: IndexBuilder) -> Ids:
    """Return the builder's row for each row of the index, adding those that it lacks."""
    rows = builder.add(Keys.from_names(np.array([0, len(index)]), index.names())).rows
    np.subtract.at(builder.counts, rows, 1)  # Being added is not an occurrence in the corpus.
    return rows


def _changed_vectors(old: Template, new: Template) -> set[str]:
    """Return the fields whose dimensions now mean something else, so that their weights restart."""
    pairs = [(field, new.fields[name]) for name, field in old.fields.items() if name in new.fields]
    return {
        before.name
        for before, after in pairs
        if (is_standardized(before) or is_standardized(after))
        and not np.array_equal(before.tables.get("vectors", ()), after.tables.get("vectors", ()))
    }
