"""Starting from the weights of another model. Features are matched by name."""

from __future__ import annotations

import numpy as np

from crftag.features.index import FeatureIndex, IndexBuilder
from crftag.features.keys import Keys
from crftag.features.operations.vectors import is_standardized
from crftag.features.template.template import Template
from crftag.kernels.arrays import Floats, Ids
from crftag.model.parameters import Parameters, rows_of_sparse, state_weights
from crftag.training.data.indexing import IndexedCorpus
from crftag.training.structure.pairs import inverse
from crftag.training.structure.structure import Structure


class WarmStart:
    """A model's features, added to those of a corpus. Its labels are the first of the new ones.

    pairs: row · L + label, in the corpus's rows, of each state weight that the model has.
    """

    def __init__(self, model: Parameters, corpus: IndexedCorpus, labels: int) -> None:
        self._model, self._state = model, state_weights(model.weights)
        self._rows = _add_features(model.state_index, corpus.state)[self._state.rows]
        self.pairs = self._rows * np.int64(labels) + self._state.labels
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
        places = {name: row for row, name in enumerate(structure.template.vector_names)}
        template = self._model.template
        changed = _changed_vectors(template, structure.template) if template else set()
        for row, name in enumerate(template.vector_names if template else ()):
            if name in places and name.partition("[")[0] not in changed:
                new.vectors[places[name], :known] = old.vectors[row, :known]

        _, labels, weights = self._state
        rows = inverse(structure.state_order, len(structure.state))[self._rows].astype(np.int64)
        full = rows < shape.full_rows
        new.full[rows[full], labels[full]] = weights[full]
        codes = rows_of_sparse(shape) * shape.labels + shape.sparse_labels
        wanted = rows[~full] * shape.labels + labels[~full]
        new.sparse[np.searchsorted(codes, wanted)] = weights[~full]
        structure.trainable[values != 0] = 1
        return values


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
