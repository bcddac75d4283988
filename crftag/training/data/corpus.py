"""A training corpus as arrays: features as provisional rows, and labels as ids."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from crftag import kernels
from crftag.corpus.layout import Layout
from crftag.corpus.sentences import Sentences
from crftag.errors import CorpusError
from crftag.features.extraction import Extractor
from crftag.features.index import IndexBuilder
from crftag.features.keys import KeyTable
from crftag.features.template.template import Template
from crftag.kernels.arrays import Array, Flags, Hashes, Ids, Offsets
from crftag.kernels.batch import Batch
from crftag.labels.encoding import UNKNOWN
from crftag.model.known_words import word_keys
from crftag.model.parameters import Parameters
from crftag.training.data import counts, min_count
from crftag.training.data.disk_arrays import BatchSpools, Spool, Store
from crftag.training.events import Progress, Reading
from crftag.training.settings import Resources, Settings


@dataclass(frozen=True, eq=False)
class Collected:
    """What is known of a corpus, wherever its features lie.

    state, transition: its features, counted, in order of first appearance.
    labels: (T) ids into `label_names`. offsets: (S + 1) token boundaries of the sentences.
    words: the sorted keys of its words.
    """

    state: IndexBuilder
    transition: IndexBuilder
    label_names: tuple[str, ...]
    labels: Ids
    offsets: Offsets
    words: Hashes


@dataclass(frozen=True, eq=False)
class LocalCorpus(Collected):
    """A corpus whose features are in this process, in the rows of the builders."""

    batch: Batch
    layout: Layout | None = None


def collect(
    stream: Iterable[Sentences],
    template: Template,
    settings: Settings,
    resources: Resources,
    progress: Progress | None = None,
    init: Parameters | None = None,
) -> LocalCorpus:
    """init: a model to continue, whose features are kept however rare they are."""
    store, stream, admitted = Store.within(resources), _watched(stream, progress), None
    if min_count.applies(settings):
        stream = _Rereadable(stream, store)
        if min_count.pays(template, stream.tokens, store):
            tally = min_count.FeatureCounter(stream, Extractor(template), store)
            admitted = tally.admitted(settings.min_count, init)
            del tally
    return gather(stream, Extractor(template), settings, store, admitted)


def gather(
    stream: Iterable[Sentences],
    extractor: Extractor,
    settings: Settings,
    store: Store,
    admitted: Hashes | None,
) -> LocalCorpus:
    """Extract batches that are not empty, keeping the admitted features; with None, all."""
    spools, sifted = BatchSpools(store), min_count.FeatureFilter(admitted)
    state, transition = IndexBuilder(settings.hash_bits), IndexBuilder(settings.hash_bits)
    template, words, names = extractor.template, KeyTable(), dict[str, int]()
    layout = None
    for sentences in stream:
        layout = layout or sentences.layout
        found = extractor.extract(sentences)
        spools.extend(
            Batch(
                found.offsets,
                state.add(sifted(found.state)),
                None if found.transition is None else transition.add(sifted(found.transition)),
                found.vectors,
                _label_ids(sentences, names, settings.unknown_label),
                weights=sentences.weights,
            )
        )
        if (column := template.words_of(sentences)) is not None:
            words.add(word_keys(column, template.normalize))
    batch = spools.finish()
    assert batch.labels is not None
    known = np.sort(words.keys())
    return LocalCorpus(
        state, transition, tuple(names), batch.labels, batch.offsets, known, batch, layout
    )


def no_sentences(source: str | None) -> CorpusError:
    return CorpusError(
        "there are no sentences to train on", "Give a corpus of labelled tokens.", source
    )


def _watched(stream: Iterable[Sentences], progress: Progress | None) -> Iterator[Sentences]:
    """Pass on the batches that are not empty, and report them."""
    count, tokens, source = 0, 0, None
    for sentences in stream:
        source = sentences.source
        if len(sentences):
            yield sentences
            count, tokens = count + len(sentences), tokens + sentences.tokens
            if progress:
                progress(Reading(count, tokens))
    if not tokens:
        raise no_sentences(source)


class _Rereadable:
    """A stream, such as a pipe's, kept so that it can be gone through more than once."""

    def __init__(self, stream: Iterable[Sentences], store: Store) -> None:
        import pickle

        spool = Spool(Store(min(store.budget, 1 << 25), store.folder), np.uint8)
        self._places: list[slice] = []
        self.tokens = 0
        for sentences in stream:
            start = len(spool)
            spool.extend(np.frombuffer(pickle.dumps(sentences), np.uint8))
            self._places.append(slice(start, len(spool)))
            self.tokens += sentences.tokens
        self._data = spool.finish()

    def __iter__(self) -> Iterator[Sentences]:
        import pickle

        return (pickle.loads(self._data[place].data) for place in self._places)


def _label_ids(sentences: Sentences, names: dict[str, int], unknown: str | None) -> Array:
    if sentences.labels is None:
        raise CorpusError("the tokens have no labels", "Give a labelled corpus.", sentences.source)
    ids, distinct = kernels.text.intern(sentences.labels)
    numbers = [
        UNKNOWN if name == unknown else names.setdefault(name, len(names))
        for name in distinct.to_texts()
    ]
    return np.array(numbers, np.int32)[ids]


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
        edges = self.batch.transition and counts.renumber(self.batch.transition, transition)
        self.batch = replace(
            self.batch,
            state=counts.renumber(self.batch.state, state),
            transition=edges if edges and len(edges.rows) else None,
        )

    def seen_pairs(self, wanted: Flags, labels: int) -> Offsets:
        return counts.seen_pairs(self.batch, wanted, labels)

    def seen_transitions(self, labels: int) -> Offsets:
        if self.batch.transition is None:
            return np.zeros(0, np.int64)
        return counts.seen_transitions(self.batch, self.batch.transition, labels)

    def seen_bigrams(self, labels: int) -> Offsets:
        return counts.seen_transitions(self.batch, None, labels)
