"""Finding the features that reach `min_count`, without holding all the rare ones in memory.

Keys are counted in a table of bounded size. Each time it fills, its keys and counts go to disk,
grouped by bucket. The counts are then added up a few buckets at a time, so the result is exact.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from crftag import kernels
from crftag.corpus.sentences import Sentences
from crftag.features.extraction import Extractor
from crftag.features.growable_array import GrowableArray
from crftag.features.keys import Keys, KeyTable
from crftag.features.template.template import Template
from crftag.kernels.arrays import Array, Hashes, Offsets, offsets_of
from crftag.model.parameters import Parameters
from crftag.training.data.disk_arrays import MemoryBudget, SpillArray
from crftag.training.settings import Settings

KEYS_AT_ONCE = 1 << 20
_BUCKET_BITS = 12
_BUCKETS = 1 << _BUCKET_BITS
# At worst each template line makes a new feature at each token, with a key, a count and a name.
_BYTES_PER_FEATURE = 64
_SMALL_INDEX = 1 << 29


def applies(settings: Settings) -> bool:
    """Whether any feature could be dropped. With `hash_bits` the index is bounded already."""
    return settings.min_count > 1 and settings.hash_bits is None


def worth_counting_first(template: Template, tokens: int, budget: MemoryBudget) -> bool:
    """Whether an index of all features could be so large that a second extraction is worth it."""
    lines = len(template.lines) or 20
    return tokens * lines * _BYTES_PER_FEATURE > min(budget.free, _SMALL_INDEX)


class KeyCounts(NamedTuple):
    """Keys with counts. A key may be listed several times, and its counts then add up."""

    keys: Hashes
    counts: Array


class FeatureCounter:
    """How often each feature of some sentences occurs, state and transition features together."""

    def __init__(
        self, stream: Iterable[Sentences], extractor: Extractor, budget: MemoryBudget
    ) -> None:
        # The budget is left to the features, which will need it for much longer.
        budget = MemoryBudget(0, budget.folder)
        keys, counts = SpillArray(budget, np.uint64), SpillArray(budget, np.uint32)
        self._bounds: list[Offsets] = []
        for run in _runs(stream, extractor):
            buckets = _buckets_of(run.keys)
            order = np.argsort(buckets, kind="stable")
            self._bounds.append(len(keys) + offsets_of(np.bincount(buckets, minlength=_BUCKETS)))
            keys.extend(run.keys[order])
            counts.extend(np.minimum(run.counts[order], 2**32 - 1))
        self._listed = KeyCounts(keys.finish(), counts.finish())

    def __len__(self) -> int:
        return len(self._listed.keys)

    def between(self, first: int, last: int) -> KeyCounts:
        """Return the entries of the buckets from `first` up to `last`."""
        places = [slice(bounds[first], bounds[last]) for bounds in self._bounds]
        return KeyCounts(*(np.concatenate([each[at] for at in places]) for each in self._listed))

    def frequent_keys(self, min_count: int, init: Parameters | None) -> Hashes:
        return frequent_keys(lambda *buckets: [self.between(*buckets)], len(self), min_count, init)


def _buckets_of(keys: Hashes) -> Array:
    """Mix twice: a table hashes keys by one mixing, so a bucket's keys would all collide."""
    mixed = kernels.hashing.mix(kernels.hashing.mix(keys))
    return (mixed >> np.uint64(64 - _BUCKET_BITS)).astype(np.uint16)


def _runs(stream: Iterable[Sentences], extractor: Extractor) -> Iterable[KeyCounts]:
    table, counts = KeyTable(), GrowableArray(np.zeros(0, np.int64))
    for sentences in stream:
        if len(table) >= KEYS_AT_ONCE:
            yield KeyCounts(table.keys(), counts.view)
            table, counts = KeyTable(), GrowableArray(np.zeros(0, np.int64))
        found = extractor.extract(sentences)
        for keys in (found.state, found.transition):
            if keys is not None:
                rows, new = table.add(keys.keys)
                counts.extend(np.zeros(len(new), np.int64))
                np.add.at(counts.view, rows, 1)
    yield KeyCounts(table.keys(), counts.view)


def frequent_keys(
    between: Callable[[int, int], Iterable[KeyCounts]],
    listed: int,
    min_count: int,
    init: Parameters | None,
) -> Hashes:
    """Return the keys that reach the count over several counters, and those of a model to continue.

    between: queries each counter. listed: the sum of their lengths.
    """
    chosen = [] if init is None else [init.state_index.keys(), init.transition_index.keys()]
    groups = min(math.ceil((listed + 1) / KEYS_AT_ONCE), _BUCKETS)
    for first, last in pairwise(_BUCKETS * group // groups for group in range(groups + 1)):
        keys, counts = map(np.concatenate, zip(*between(first, last), strict=True))
        rows, new = KeyTable().add(keys)
        chosen.append(keys[new][np.bincount(rows, counts) >= min_count])
    return np.concatenate(chosen)


class FeatureFilter:
    """Keeps only the features with these keys. None keeps all."""

    def __init__(self, keys: Hashes | None) -> None:
        self._table = None if keys is None else KeyTable()
        if self._table is not None and keys is not None:
            self._table.add(keys)

    def __call__(self, keys: Keys) -> Keys:
        if self._table is None:
            return keys
        kept = np.flatnonzero(self._table.find(keys.keys) >= 0)
        return Keys(
            np.searchsorted(kept, keys.offsets),
            keys.keys[kept],
            None if keys.values is None else keys.values[kept],
            lambda positions: keys.names_at(kept[positions]),
            lambda: keys.lines()[kept],
        )
