"""All the shards as one corpus: one index, one set of features, and one loss."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from operator import add, methodcaller
from typing import Any

import numpy as np

from crftag.cluster.partition import changed
from crftag.cluster.worker import IndexRows, Shard, ShardLoss
from crftag.cluster.worker_state import Residents, Seat
from crftag.corpus import limits
from crftag.errors import CorpusError
from crftag.features.index import IndexBuilder
from crftag.features.keys import Keys, KeyTable
from crftag.kernels.arrays import Flags, Floats, Ids, Offsets, Strings, offsets_of
from crftag.kernels.weights import Weights
from crftag.labels.encoding import UNKNOWN
from crftag.training.data.corpus import Collected
from crftag.training.data.disk_arrays import Spool, Store


def merge(
    shards: Residents[Shard], offsets: Offsets, hash_bits: int | None, store: Store
) -> Collected:
    """Agree on one index. Taken in order, the shards give each row the number it gets unsharded."""
    state, transition = IndexBuilder(hash_bits), IndexBuilder(hash_bits)
    labels, names, words = Spool(store, np.int32), dict[str, int](), KeyTable()
    for number in range(len(shards)):
        (census,) = shards.ask(Shard.census, number)
        rows = _enter(census.state, state), _enter(census.transition, transition)
        shards.tell(methodcaller("join", census.checksum, *rows), number)
        ids = [names.setdefault(name, len(names)) for name in census.label_names]
        labels.extend(np.array([*ids, UNKNOWN], np.int32)[census.labels])
        words.add(census.words)
    if len(labels) != offsets[-1]:
        raise changed(None)
    if len(names) > limits.LABELS:
        raise CorpusError(
            f"the files have {len(names):,} labels, and the limit is {limits.LABELS:,}",
            "Give the right --label-column.",
        )
    known = np.sort(words.keys())
    return Collected(state, transition, tuple(names), labels.finish(), offsets, known)


def _enter(listing: IndexRows, builder: IndexBuilder) -> Ids:
    bounds = offsets_of(listing.lengths)
    names = Strings(listing.names, bounds[:-1], bounds[1:])
    rows = builder.add(Keys.from_names(np.array([0, len(names)]), names)).rows
    builder.counts[rows] += listing.counts - 1  # Being added has counted once.
    return rows


class ShardedFeatures:
    """The `Features` of a corpus that lies on workers. Making it waits until they have read it."""

    def __init__(self, shards: Residents[Shard]) -> None:
        self._shards = shards
        self._bounds = offsets_of(shards.ask(Shard.tokens))

    def relabel(self, ids: Ids, sets: Flags | None) -> None:
        for number, (start, end) in enumerate(pairwise(self._bounds)):
            self._shards.tell(methodcaller("relabel", ids[start:end], sets), number)

    def renumber(self, state: Ids, transition: Ids) -> None:
        self._shards.tell(methodcaller("renumber", state, transition))

    def seen_pairs(self, wanted: Flags, labels: int) -> Offsets:
        return self._union(methodcaller("seen_pairs", wanted, labels))

    def seen_transitions(self, labels: int) -> Offsets:
        return self._union(methodcaller("seen_transitions", labels))

    def seen_bigrams(self, labels: int) -> Offsets:
        return self._union(methodcaller("seen_bigrams", labels))

    def _union(self, question: Callable[[Shard], Offsets]) -> Offsets:
        codes = np.concatenate(self._shards.ask(question))
        codes.sort(kind="stable")  # which merges sorted runs
        distinct: Offsets = codes[np.diff(codes, prepend=-1) > 0]
        return distinct


class ShardedLoss:
    """The `Loss` of a corpus that lies on workers.

    The weights go to one worker, and the others fetch them from there. The shares are summed in
    pairs, by the numbers of the shards, so the result is the same wherever those are.
    """

    def __init__(self, shards: Residents[Shard]) -> None:
        self._shards = shards

    def __call__(self, weights: Weights, gradient: Floats, curvature: Floats | None) -> float:
        total: ShardLoss = self._shards.run(
            partial(self._plan, weights.values, curvature is not None)
        )[0]
        gradient[:] = total.gradient
        if curvature is not None:
            curvature[:] = total.curvature
        return total.loss

    def _plan(self, values: Floats, with_curvature: bool, seats: list[Seat]) -> list[Any]:
        cluster, share = self._shards.cluster, partial(Shard.share, with_curvature=with_curvature)
        sent = cluster.submit(partial(np.asarray, values), on=seats[0].worker)
        sums = [self._shards.submit(share, seat, sent) for seat in seats]
        reach = 1
        while reach < len(sums):
            for at in range(0, len(sums) - reach, 2 * reach):
                sums[at] = cluster.submit(add, sums[at], sums[at + reach], on=seats[at].worker)
            reach *= 2
        return sums[:1]
