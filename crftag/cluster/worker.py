"""A worker's share of the corpus: extracted once, put in the model's rows, and then kept."""

from __future__ import annotations

import os
import zlib
from dataclasses import dataclass

import numpy as np

from crftag.cluster.partition import Portion, changed
from crftag.errors import ClusterError
from crftag.features.index import IndexBuilder
from crftag.kernels.arrays import Floats, Hashes, Ids, Offsets, Strings
from crftag.kernels.weights import Shape, Weights
from crftag.training.data.corpus import LocalCorpus, LocalFeatures, gather
from crftag.training.data.disk_arrays import Store
from crftag.training.data.min_count import FeatureCounter
from crftag.training.optimizers.objective import LocalLoss
from crftag.training.settings import Resources, Settings


@dataclass(frozen=True, eq=False)
class IndexRows:
    """The rows of an index, in a form that travels well."""

    names: bytes
    lengths: Ids
    counts: Offsets

    @staticmethod
    def of(builder: IndexBuilder) -> IndexRows:
        names: Strings = builder.names()
        return IndexRows(names.data, (names.ends - names.starts).astype(np.int32), builder.counts)


@dataclass(frozen=True, eq=False)
class ShardSummary:
    """What a shard holds: the members of `Collected`, and a checksum of its arrays."""

    state: IndexRows
    transition: IndexRows
    label_names: tuple[str, ...]
    labels: Ids
    words: Hashes
    checksum: int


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


def tally(portion: Portion, resources: Resources) -> FeatureCounter:
    return FeatureCounter(portion, portion.extractor(), _store(resources))


class Shard(LocalFeatures):
    """It takes its census, joins the others, serves as `Features`, and then begins on the loss."""

    def __init__(
        self, portion: Portion, settings: Settings, resources: Resources, admitted: Hashes | None
    ) -> None:
        corpus = gather(portion, portion.extractor(), settings, _store(resources), admitted)
        super().__init__(corpus.batch)
        self._corpus: LocalCorpus | None = corpus
        self._threads = resources.threads
        self._checksum = 0
        batch = corpus.batch
        for array in (batch.offsets, corpus.labels, batch.state.rows, corpus.words):
            self._checksum = zlib.crc32(array.data, self._checksum)

    def tokens(self) -> int:
        return self.batch.tokens

    def census(self) -> ShardSummary:
        corpus = self._corpus
        assert corpus is not None
        state, transition = IndexRows.of(corpus.state), IndexRows.of(corpus.transition)
        return ShardSummary(
            state, transition, corpus.label_names, corpus.labels, corpus.words, self._checksum
        )

    def join(self, checksum: int, state: Ids, transition: Ids) -> None:
        """Take the rows of the index of all shards, and forget the shard's own."""
        if checksum != self._checksum:
            raise changed(None)
        self.renumber(state, transition)
        self._corpus = None

    def begin(self, shape: Shape) -> None:
        from distributed import get_worker

        threads = self._threads or get_worker().state.nthreads
        self._shape = shape
        self._loss = LocalLoss(self.batch, shape, threads)

    def share(self, values: Floats, with_curvature: bool) -> ShardLoss:
        shape = self._shape
        aligned, gradient = shape.zeros(), shape.zeros()
        aligned[:] = values
        curvature = shape.zeros() if with_curvature else None
        return ShardLoss(
            self._loss(Weights(shape, aligned), gradient, curvature), gradient, curvature
        )


def _store(resources: Resources) -> Store:
    if resources.temp_dir is not None and not os.path.isdir(resources.temp_dir):
        raise ClusterError(
            "a worker lacks the folder given as --temp-dir",
            "Create it on every worker, or leave the option out.",
            resources.temp_dir,
        )
    return Store.within(resources)
