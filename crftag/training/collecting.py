"""Reading a corpus into arrays: features as provisional rows, and labels as ids."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from crftag import kernels
from crftag.corpus.sentences import Sentences
from crftag.errors import CorpusError
from crftag.features.extraction import Extractor
from crftag.features.index import IndexBuilder
from crftag.features.keys import keys_of
from crftag.features.table import Table
from crftag.features.template import Template
from crftag.kernels.arrays import Array, Hashes
from crftag.kernels.batch import Batch, Rows
from crftag.training import memory
from crftag.training.events import Progress, Reading
from crftag.training.labels import UNKNOWN
from crftag.training.settings import Resources, Settings
from crftag.training.spool import Spool, Store


@dataclass(frozen=True, eq=False)
class Collected:
    """A corpus whose rows are those of the builders, and whose labels are ids into `label_names`.

    words: the sorted keys of its words.
    """

    batch: Batch
    state: IndexBuilder
    transition: IndexBuilder
    label_names: tuple[str, ...]
    words: Hashes


def collect(
    stream: Iterable[Sentences],
    template: Template,
    settings: Settings,
    resources: Resources,
    progress: Progress | None = None,
) -> Collected:
    budget = memory.available() // 4 if resources.max_memory is None else resources.max_memory
    spools = BatchSpools(Store(budget, resources.temp_dir))
    state, transition = IndexBuilder(settings.hash_bits), IndexBuilder(settings.hash_bits)
    extractor, words, names, source = Extractor(template), Table(), dict[str, int](), None
    for sentences in stream:
        source = sentences.source
        if not len(sentences):
            continue
        found = extractor.extract(sentences)
        spools.extend(
            Batch(
                found.offsets,
                state.add(found.state),
                None if found.transition is None else transition.add(found.transition),
                found.vectors,
                _label_ids(sentences, names, settings.unknown_label),
                weights=sentences.weights,
            )
        )
        if sentences.columns:
            words.add(keys_of(sentences.columns[0]))
        if progress:
            progress(Reading(spools.sentences, spools.tokens))
    if not spools.tokens:
        raise CorpusError(
            "there are no sentences to train on", "Give a corpus of labelled tokens.", source
        )
    return Collected(spools.finish(), state, transition, tuple(names), np.sort(words.keys()))


def _label_ids(sentences: Sentences, names: dict[str, int], unknown: str | None) -> Array:
    if sentences.labels is None:
        raise CorpusError("the tokens have no labels", "Give a labelled corpus.", sentences.source)
    ids, distinct = kernels.text.intern(sentences.labels)
    numbers = [
        UNKNOWN if name == unknown else names.setdefault(name, len(names))
        for name in distinct.to_texts()
    ]
    return np.array(numbers, np.int32)[ids]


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
