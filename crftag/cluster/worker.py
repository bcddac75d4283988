"""A worker's shard of the corpus, whose features are extracted once and then kept."""

from __future__ import annotations

import os
import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from crftag.cluster.partition import Partition, corpus_changed
from crftag.errors import ClusterError
from crftag.features.index import IndexBuilder
from crftag.kernels.arrays import Array, Floats, Hashes, Ids, Offsets, Strings
from crftag.kernels.batch import Batch
from crftag.kernels.weights import Shape, Weights
from crftag.training.data.disk_arrays import MemoryBudget
from crftag.training.data.indexing import LocalCorpus, LocalFeatures, index_features
from crftag.training.data.min_count import FeatureCounter
from crftag.training.held_out import HeldOut
from crftag.training.optimizers.objective import LocalLoss, T
from crftag.training.settings import Resources, Settings


@dataclass(frozen=True, eq=False)
class IndexRows:
    """The rows of an index, in a form that is cheap to send."""

    names: bytes
    lengths: Ids
    counts: Offsets

    @staticmethod
    def of(builder: IndexBuilder) -> IndexRows:
        names: Strings = builder.names()
        return IndexRows(names.data, (names.ends - names.starts).astype(np.int32), builder.counts)


@dataclass(frozen=True, eq=False)
class ShardSummary:
    """What a shard holds: the members of `IndexedCorpus`, and a checksum of its arrays."""

    state: IndexRows
    transition: IndexRows
    label_names: tuple[str, ...]
    labels: Ids
    words: Hashes
    checksum: int
    sample: Counter[str]
    unmatched: set[str]


@dataclass(frozen=True, eq=False)
class ShardLoss:
    """The loss of some sentences, with its gradient and, if it was asked for, its curvature."""

    loss: float
    gradient: Floats
    curvature: Floats | None

    def __add__(self, other: ShardLoss) -> ShardLoss:
        curvature = None
        if self.curvature is not None and other.curvature is not None:
            curvature = self.curvature + other.curvature
        return ShardLoss(self.loss + other.loss, self.gradient + other.gradient, curvature)


def count_features(part: Partition, resources: Resources) -> FeatureCounter:
    return FeatureCounter(part, part.extractor(resources.threads, dense=False), _budget(resources))


class Shard(LocalFeatures):
    """Used in this order: `summary`, `use_global_rows`, as `CorpusFeatures`, and for the loss."""

    def __init__(
        self, part: Partition, settings: Settings, resources: Resources, frequent: Hashes | None
    ) -> None:
        extractor = part.extractor(resources.threads)
        corpus = index_features(part, extractor, settings, _budget(resources), frequent)
        super().__init__(corpus.batch)
        self._corpus: LocalCorpus | None = corpus
        self._threads = resources.threads
        self._checksum = 0
        batch = corpus.batch
        for array in (batch.offsets, corpus.labels, batch.state.rows, corpus.words):
            self._checksum = zlib.crc32(array.data, self._checksum)

    def tokens(self) -> int:
        return self.batch.tokens

    def apply(self, function: Callable[[Batch], T]) -> T:
        return function(self.batch)

    def summary(self) -> ShardSummary:
        corpus = self._corpus
        assert corpus is not None
        state, transition = IndexRows.of(corpus.state), IndexRows.of(corpus.transition)
        return ShardSummary(
            state,
            transition,
            corpus.label_names,
            corpus.labels,
            corpus.words,
            self._checksum,
            corpus.sample,
            corpus.unmatched,
        )

    def use_global_rows(self, checksum: int, state: Ids, transition: Ids) -> None:
        """Renumber the features to the merged index, and drop the shard's own."""
        if checksum != self._checksum:
            raise corpus_changed(None)
        self.renumber(state, transition)
        self._corpus = None

    def prepare_loss(self, shape: Shape, beam: int, first: int) -> None:
        """first: the number of the shard's first sentence in the corpus."""
        from distributed import get_worker

        threads = self._threads or get_worker().state.nthreads
        self._shape, self._threads, self._first = shape, threads, first
        self._loss = LocalLoss(self.batch, shape, threads, beam)

    def loss(self, values: Floats, with_curvature: bool, beam: int, without: range) -> ShardLoss:
        """without: sentences of the corpus to leave out."""
        shape, loss = self._shape, self._loss
        if own := self._own(without):
            loss = LocalLoss(self.batch.without(own), shape, self._threads or 1, beam)
        gradient = shape.zeros()
        curvature = shape.zeros() if with_curvature else None
        return ShardLoss(
            loss(Weights(shape, self._aligned(values)), gradient, curvature, beam),
            gradient,
            curvature,
        )

    def held_out(
        self,
        values: Floats,
        method: Callable[[HeldOut, Floats, float], Array],
        blank: HeldOut,
        sentences: range,
        bias: float,
    ) -> Array:
        """Call a method of `HeldOut` for those of these sentences of the corpus that are here."""
        return method(blank.holding(self.batch, self._own(sentences)), self._aligned(values), bias)

    def _own(self, sentences: range) -> range:
        start, stop = sentences.start - self._first, sentences.stop - self._first
        return range(max(start, 0), min(stop, self.batch.sentences))

    def _aligned(self, values: Floats) -> Floats:
        aligned = self._shape.zeros()
        aligned[:] = values
        return aligned


def _budget(resources: Resources) -> MemoryBudget:
    if resources.temp_dir is not None and not os.path.isdir(resources.temp_dir):
        raise ClusterError(
            "a worker lacks the folder given as --temp-dir",
            "Create it on every worker, or leave the option out.",
            resources.temp_dir,
        )
    return MemoryBudget.of(resources)
