"""What settling a design asks of the features of a corpus, and the answer where they are local."""

from __future__ import annotations

from dataclasses import replace
from typing import Protocol

import numpy as np

from crftag.kernels.arrays import Flags, Ids, Offsets
from crftag.kernels.batch import Batch
from crftag.training import tallies


class Features(Protocol):
    """The features of every token, in this process or spread over others. L is `labels`."""

    def relabel(self, ids: Ids, sets: Flags | None) -> None:
        """Take these as `Batch.labels` and `Batch.label_sets`."""

    def renumber(self, state: Ids, transition: Ids) -> None:
        """Give each row a new number, or with −1 drop it."""

    def seen_pairs(self, wanted: Flags, labels: int) -> Offsets:
        """Return, sorted, row · L + label for the wanted state rows."""

    def seen_transitions(self, labels: int) -> Offsets:
        """Return, sorted, (row · L + previous label) · L + label for the transition rows."""

    def seen_bigrams(self, labels: int) -> Offsets:
        """Return, sorted, previous label · L + label."""


class LocalFeatures:
    """`Features` in this process. They change the arrays of the batch in place."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch

    def relabel(self, ids: Ids, sets: Flags | None) -> None:
        self.batch = replace(self.batch, labels=ids, label_sets=sets)

    def renumber(self, state: Ids, transition: Ids) -> None:
        edges = self.batch.transition and tallies.renumber(self.batch.transition, transition)
        self.batch = replace(
            self.batch,
            state=tallies.renumber(self.batch.state, state),
            transition=edges if edges and len(edges.rows) else None,
        )

    def seen_pairs(self, wanted: Flags, labels: int) -> Offsets:
        return tallies.seen_pairs(self.batch, wanted, labels)

    def seen_transitions(self, labels: int) -> Offsets:
        if self.batch.transition is None:
            return np.zeros(0, np.int64)
        return tallies.seen_transitions(self.batch, self.batch.transition, labels)

    def seen_bigrams(self, labels: int) -> Offsets:
        return tallies.seen_transitions(self.batch, None, labels)
