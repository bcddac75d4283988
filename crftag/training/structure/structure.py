"""A model before it has weights: its template, labels, features and the layout of the weights."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from crftag.corpus.layout import Layout
from crftag.corpus.tokenizer import Tokenizer
from crftag.features.index import IndexBuilder
from crftag.features.template.template import Template
from crftag.kernels.arrays import Floats, Hashes, Ids
from crftag.kernels.weights import Shape, Weights
from crftag.labels.label_set import LabelSet
from crftag.model.parameters import Parameters, Switches, compact
from crftag.training.optimizers.flat_directions import FlatDirections
from crftag.training.optimizers.objective import Loss, Objective
from crftag.training.settings import Settings


@dataclass(frozen=True, eq=False)
class Structure:
    """state_order, transition_order: the builder's row for each row of the shape.

    trainable: 1 for each position of the vector that holds a weight, and 0 elsewhere.
    beam: as in `Parameters`.
    """

    template: Template
    switches: Switches
    labels: LabelSet
    state: IndexBuilder
    state_order: Ids
    transition: IndexBuilder
    transition_order: Ids
    shape: Shape
    trainable: Floats
    words: Hashes
    layout: Layout | None = None
    tokenizer: Tokenizer = field(default_factory=Tokenizer)
    beam: int = 0

    def objective(self, loss: Loss, settings: Settings) -> Objective:
        return Objective(
            loss,
            self.shape,
            self.trainable,
            settings.l1,
            settings.l2,
            self._flat_directions(),
            self.beam,
        )

    def _flat_directions(self) -> FlatDirections | None:
        has_bias = any(line.state and line.constant for line in self.template.lines)
        if self.template.dialect != "yaml" or not has_bias or self.state.hash_bits:
            return None
        most_frequent = self.state.names().take(self.state_order[: min(self.shape.full_rows, 64)])
        names = most_frequent.to_bytes()
        return FlatDirections(self.shape, names.index(b"bias")) if b"bias" in names else None

    def model(self, values: Floats, training: Mapping[str, Any]) -> Parameters:
        """Return the model with these weights, without the features that have none."""
        weights, state_rows, transition_rows = compact(Weights(self.shape, values))
        orders = self.state_order[state_rows], self.transition_order[transition_rows]
        result = {
            **training.get("result", {}),
            "features": len(state_rows) + len(transition_rows) + self.shape.vector_rows,
            "weights": int(np.count_nonzero(weights.values)),
        }
        return replace(self._model(weights, *orders), training={**training, "result": result})

    def view(self, values: Floats) -> Parameters:
        """Return a model that uses these values as they are, without copying or compacting."""
        return self._model(Weights(self.shape, values), self.state_order, self.transition_order)

    def _model(self, weights: Weights, state_order: Ids, transition_order: Ids) -> Parameters:
        return Parameters(
            None if self.template.dialect == "attributes" else self.template,
            self.labels,
            self.state.build(state_order),
            self.transition.build(transition_order),
            weights,
            self.switches,
            self.layout,
            self.words,
            beam=self.beam,
            chosen_tokenizer=self.tokenizer if self.template.reads_text else None,
        )
