"""Joining the batches of a corpus into one, whose arrays may lie on disk."""

from __future__ import annotations

import numpy as np

from crftag.kernels.arrays import Array
from crftag.kernels.batch import Batch, Rows
from crftag.training.gathering.spool import Spool, Store


class BatchSpools:
    """Joins batches into one, without holding them."""

    def __init__(self, store: Store) -> None:
        self._offsets = _OffsetSpool(store)
        self._state, self._transition = _RowSpools(store), _RowSpools(store)
        self._vectors, self._labels = Spool(store, np.float32), Spool(store, np.int32)
        self._weights = _FactorSpool(store)
        self.sentences = self.tokens = 0

    def extend(self, batch: Batch) -> None:
        self._offsets.extend(batch.offsets)
        self._state.extend(batch.state)
        if batch.transition is not None:
            self._transition.extend(batch.transition)
        if batch.vectors is not None:
            self._vectors.extend(batch.vectors)
        if batch.labels is not None:
            self._labels.extend(batch.labels)
        self._weights.extend(batch.weights, batch.sentences)
        self.sentences += batch.sentences
        self.tokens += batch.tokens

    def finish(self) -> Batch:
        transition = self._transition.finish()
        return Batch(
            self._offsets.finish(),
            self._state.finish(),
            transition if len(transition.rows) else None,
            self._vectors.finish().reshape(self.tokens, -1) if len(self._vectors) else None,
            self._labels.finish() if len(self._labels) else None,
            weights=self._weights.finish(),
        )


class _OffsetSpool:
    def __init__(self, store: Store) -> None:
        self._spool, self._end = Spool(store, np.int64), 0
        self._spool.extend(np.zeros(1))

    def extend(self, offsets: Array) -> None:
        self._spool.extend(offsets[1:] + self._end)
        self._end += int(offsets[-1])

    def finish(self) -> Array:
        return self._spool.finish()


class _FactorSpool:
    """Numbers that are all ones, and take no room, until some are given."""

    def __init__(self, store: Store) -> None:
        self._spool, self._count = Spool(store, np.float32), 0

    def extend(self, values: Array | None, count: int) -> None:
        if values is not None and (values != 1).any():
            self._catch_up()
            self._spool.extend(values)
        self._count += count

    def finish(self) -> Array | None:
        if not len(self._spool):
            return None
        self._catch_up()
        return self._spool.finish()

    def _catch_up(self) -> None:
        while missing := self._count - len(self._spool):
            self._spool.extend(np.ones(min(missing, 1 << 20), np.float32))


class _RowSpools:
    def __init__(self, store: Store) -> None:
        self._offsets, self._rows = _OffsetSpool(store), Spool(store, np.int32)
        self._values = _FactorSpool(store)

    def extend(self, rows: Rows) -> None:
        self._offsets.extend(rows.offsets)
        self._rows.extend(rows.rows)
        self._values.extend(rows.values, len(rows.rows))

    def finish(self) -> Rows:
        return Rows(self._offsets.finish(), self._rows.finish(), self._values.finish())
