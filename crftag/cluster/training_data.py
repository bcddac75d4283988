"""Training data on a cluster: each worker holds a shard, and the optimiser runs here."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from operator import add, methodcaller
from typing import Any

import numpy as np

from crftag.cluster import partition
from crftag.cluster.connection import Cluster, connected
from crftag.cluster.partition import corpus_changed
from crftag.cluster.paths import SharedPath
from crftag.cluster.worker import IndexRows, Shard, ShardLoss, count_features
from crftag.cluster.worker_state import Placement, WorkerObjects
from crftag.corpus import limits
from crftag.corpus.layout import Column, Layout, ReadOptions
from crftag.corpus.treebank import WrittenSentence
from crftag.errors import CorpusError, SettingsError
from crftag.features.index import IndexBuilder
from crftag.features.keys import Keys, KeyTable
from crftag.kernels.arrays import Array, Flags, Floats, Hashes, Ids, Offsets, Strings, offsets_of
from crftag.kernels.batch import Batch
from crftag.kernels.weights import Weights
from crftag.labels.encoding import UNKNOWN
from crftag.training.data import min_count
from crftag.training.data.disk_arrays import MemoryBudget, SpillArray
from crftag.training.data.indexing import IndexedCorpus, no_sentences
from crftag.training.data.layer_view import LayerCounts, LayerView
from crftag.training.data.survey import Survey
from crftag.training.events import ReadProgress
from crftag.training.held_out import HeldOut
from crftag.training.job import Job
from crftag.training.optimizers import OPTIMIZERS
from crftag.training.optimizers.objective import T
from crftag.training.optimizers.threads import Threads
from crftag.training.problem import Problem, Split
from crftag.training.settings import Resources
from crftag.training.structure.build import build_structure


@contextmanager
def on_cluster(
    scheduler: str, paths: Sequence[str], reading: ReadOptions, job: Job
) -> Iterator[ClusterData]:
    """Connect to a scheduler, and yield the files as data for `fit`."""
    _require_distributed(job)
    shared = [SharedPath.of(path) for path in paths]
    with connected(scheduler, job.resources.threads, job.resources.temp_dir) as cluster:
        yield ClusterData(cluster, shared, replace(reading, written=False), job.columns)


def _require_distributed(job: Job) -> None:
    if not OPTIMIZERS[job.settings.optimizer].distributed:
        raise SettingsError(
            f"--optimizer {job.settings.optimizer} is serial, and cannot use --scheduler",
            "Give --optimizer lbfgs, or train on one machine.",
        )


@dataclass(frozen=True, eq=False)
class ClusterData:
    """Files that the workers read. They give the same structure as they would on one machine."""

    cluster: Cluster
    paths: Sequence[SharedPath]
    reading: ReadOptions
    columns: Sequence[Column]
    view: LayerView | None = None

    def written(self) -> list[WrittenSentence]:
        task = partial(partition.written, self.paths, self.reading, self.columns)
        found: list[WrittenSentence] = self.cluster.gather([self.cluster.submit(task)])[0]
        return found

    def count_layers(self, job: Job) -> LayerCounts | None:
        if self.reading.label_column is None and not self.reading.default_layers:
            return None
        tasks = (partial(partition.count_layers, x, self.reading, self.columns) for x in self.paths)
        total, found = LayerCounts(), self.cluster.gather([*map(self.cluster.submit, tasks)])
        for path, counts in zip(self.paths, found, strict=True):
            total.merge(counts or LayerCounts(Layout()), path.name)
        return total if total.layout and total.layout.layers else None

    def data(self, view: LayerView | None = None) -> ClusterData:
        return replace(self, view=view)

    def prepare(self, job: Job) -> Problem:
        _require_distributed(job)
        cluster, reading, template = self.cluster, self.reading, job.template
        settings, scans, survey = job.settings, self._scan(reading), Survey()
        tokenizers = {each.survey.split_by for each in scans} - {None}
        if tokenizers:
            # Each scan chose for its own file, and the corpus needs one choice.
            choose = partial(partition.tokenizer_of, self.paths, reading, self.columns)
            reading = replace(reading, tokenizer=cluster.gather([cluster.submit(choose)])[0])
            if tokenizers != {reading.tokenizer}:
                scans = self._scan(reading)
        for each in scans:
            survey.merge(each.survey)
        layouts = tuple(each.layout for each in scans if each.layout is not None)
        if not layouts:
            raise no_sentences(", ".join(path.name for path in self.paths))
        offsets = offsets_of(np.concatenate([each.lengths for each in scans]))
        tokens = int(offsets[-1])
        if job.progress:
            job.progress(ReadProgress(len(offsets) - 1, tokens))

        parts = partition.cut(
            scans, offsets, len(cluster.workers()), reading, template, self.columns, self.view
        )
        budget = MemoryBudget.of(job.resources)
        resources = _worker_resources(cluster, job.resources, len(parts))
        frequent = None
        if min_count.applies(settings) and min_count.worth_counting_first(template, tokens, budget):
            frequent = _frequent_keys(cluster, parts, resources, job)
        shards = WorkerObjects(
            cluster, [partial(Shard, each, settings, resources, frequent) for each in parts]
        )
        features = _ShardedFeatures(shards)
        corpus = replace(
            _merge(shards, offsets, layouts, settings.hash_bits, budget), survey=survey
        )
        structure, start = build_structure(corpus, features, job)
        for number, first in enumerate(np.searchsorted(offsets, features.bounds[:-1]).tolist()):
            shards.update(
                methodcaller("prepare_loss", structure.shape, structure.beam, first), number
            )

        def split(sentences: range) -> Split:
            ask = partial(_held_out, shards, HeldOut(structure), sentences)
            counts, labels = partial(ask, HeldOut.counts), partial(ask, HeldOut.predict)
            return Split(_ShardedLoss(shards, sentences), None, counts, labels)

        loss, notes = _ShardedLoss(shards), corpus.notes(template)
        return Problem(structure, loss, start, offsets, layouts, corpus.sample, split, None, notes)

    def _scan(self, reading: ReadOptions) -> list[partition.FileScan]:
        tasks = (partial(partition.scan, path, reading, self.columns) for path in self.paths)
        return self.cluster.gather([self.cluster.submit(task) for task in tasks])


def _worker_resources(cluster: Cluster, resources: Resources, workers: int) -> Resources:
    """The workers of a local cluster share the cores and the memory of one run."""
    folder = resources.temp_dir and os.path.abspath(resources.temp_dir)
    if cluster.address == "local":
        return Resources(1, MemoryBudget.of(resources).free // workers, folder)
    return replace(resources, temp_dir=folder)


def _frequent_keys(
    cluster: Cluster, parts: Sequence[partition.Partition], resources: Resources, job: Job
) -> Hashes:
    counters = WorkerObjects(cluster, [partial(count_features, each, resources) for each in parts])
    return min_count.frequent_keys(
        lambda first, last: counters.query(methodcaller("between", first, last)),
        sum(counters.query(len)),
        job.settings.min_count,
        job.init,
    )


def _merge(
    shards: WorkerObjects[Shard],
    offsets: Offsets,
    layouts: tuple[Layout, ...],
    hash_bits: int | None,
    budget: MemoryBudget,
) -> IndexedCorpus:
    """Merge the shards' indexes in order, which numbers the rows as one machine would."""
    state, transition = IndexBuilder(hash_bits), IndexBuilder(hash_bits)
    labels, names, words = SpillArray(budget, np.int32), dict[str, int](), KeyTable()
    sample, unmatched = Counter[str](), []
    for number in range(len(shards)):
        (summary,) = shards.query(Shard.summary, number)
        rows = _add_rows(summary.state, state), _add_rows(summary.transition, transition)
        shards.update(methodcaller("use_global_rows", summary.checksum, *rows), number)
        ids = [names.setdefault(name, len(names)) for name in summary.label_names]
        labels.extend(np.array([*ids, UNKNOWN], np.int32)[summary.labels])
        words.add(summary.words)
        sample += summary.sample
        unmatched.append(summary.unmatched)
    if len(labels) != offsets[-1]:
        raise corpus_changed(None)
    if len(names) > limits.LABELS:
        raise CorpusError(
            f"the files have {len(names):,} labels, and the limit is {limits.LABELS:,}",
            "Give the right --label-column.",
        )
    known = np.sort(words.keys())
    return IndexedCorpus(
        state,
        transition,
        tuple(names),
        labels.finish(),
        offsets,
        known,
        layouts,
        sample=sample,
        unmatched=set.intersection(*unmatched),
    )


def _add_rows(listing: IndexRows, builder: IndexBuilder) -> Ids:
    bounds = offsets_of(listing.lengths)
    names = Strings(listing.names, bounds[:-1], bounds[1:])
    rows = builder.add(Keys.from_names(np.array([0, len(names)]), names)).rows
    builder.counts[rows] += listing.counts - 1  # Being added has counted once.
    return rows


class _ShardedFeatures:
    """The `CorpusFeatures` of the shards. The constructor waits until they have been read."""

    def __init__(self, shards: WorkerObjects[Shard]) -> None:
        self._shards = shards
        self.bounds = offsets_of(shards.query(Shard.tokens))

    def relabel(self, ids: Ids, sets: Flags | None) -> None:
        for number, (start, end) in enumerate(pairwise(self.bounds)):
            self._shards.update(methodcaller("relabel", ids[start:end], sets), number)

    def renumber(self, state: Ids, transition: Ids) -> None:
        self._shards.update(methodcaller("renumber", state, transition))

    def seen_pairs(self, wanted: Flags, labels: int) -> Offsets:
        return self._union(methodcaller("seen_pairs", wanted, labels))

    def seen_transitions(self, labels: int, bigrams: bool = False) -> Offsets:
        return self._union(methodcaller("seen_transitions", labels, bigrams))

    def _union(self, function: Callable[[Shard], Offsets]) -> Offsets:
        codes = np.concatenate(self._shards.query(function))
        codes.sort(kind="stable")  # which merges sorted runs
        distinct: Offsets = codes[np.diff(codes, prepend=-1) > 0]
        return distinct


def _held_out(
    shards: WorkerObjects[Shard],
    blank: HeldOut,
    sentences: range,
    method: Callable[[HeldOut, Floats, float], Array],
    values: Floats,
    bias: float,
) -> Array:
    ask = partial(Shard.held_out, method=method, blank=blank, sentences=sentences, bias=bias)

    def plan(placements: list[Placement]) -> list[Any]:
        sent = shards.cluster.submit(partial(np.asarray, values), on=placements[0].worker)
        return [shards.submit(ask, placement, sent) for placement in placements]

    return np.concatenate(shards.run(plan))


class _ShardedLoss:
    """The `Loss` of the shards.

    The weights go to one worker, and the others fetch them from there. The shards' results are
    summed pairwise by shard number, so the total does not depend on which worker holds which.
    """

    def __init__(self, shards: WorkerObjects[Shard], without: range = range(0)) -> None:
        self._shards, self._without = shards, without
        self.threads = Threads()

    def __call__(
        self, weights: Weights, gradient: Floats, curvature: Floats | None, beam: int = 0
    ) -> float:
        total: ShardLoss = self._shards.run(
            partial(self._plan, weights.values, curvature is not None, beam)
        )[0]
        gradient[:] = total.gradient
        if curvature is not None:
            curvature[:] = total.curvature
        return total.loss

    def map(self, function: Callable[[Batch], T]) -> list[T]:
        return self._shards.query(methodcaller("apply", function))

    def _plan(
        self, values: Floats, with_curvature: bool, beam: int, placements: list[Placement]
    ) -> list[Any]:
        cluster = self._shards.cluster
        loss = partial(Shard.loss, with_curvature=with_curvature, beam=beam, without=self._without)
        sent = cluster.submit(partial(np.asarray, values), on=placements[0].worker)
        sums = [self._shards.submit(loss, placement, sent) for placement in placements]
        gap = 1
        while gap < len(sums):
            for at in range(0, len(sums) - gap, 2 * gap):
                sums[at] = cluster.submit(add, sums[at], sums[at + gap], on=placements[at].worker)
            gap *= 2
        return sums[:1]
