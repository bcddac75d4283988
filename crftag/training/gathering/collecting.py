"""Reading a corpus into arrays: features as provisional rows, and labels as ids."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from crftag import kernels
from crftag.corpus.sentences import Sentences
from crftag.errors import CorpusError
from crftag.features.extraction import Extractor
from crftag.features.index import IndexBuilder
from crftag.features.table import Table
from crftag.features.template import Template
from crftag.kernels.arrays import Array, Hashes, Ids, Offsets
from crftag.kernels.batch import Batch
from crftag.parameters import Parameters
from crftag.tagging.known_words import word_keys
from crftag.training.events import Progress, Reading
from crftag.training.gathering import sieve
from crftag.training.gathering.batch_spools import BatchSpools
from crftag.training.gathering.spool import Spool, Store
from crftag.training.labels import UNKNOWN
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
    if sieve.applies(settings):
        stream = _Rereadable(stream, store)
        if sieve.pays(template, stream.tokens, store):
            tally = sieve.Tally(stream, Extractor(template), store)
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
    spools, sifted = BatchSpools(store), sieve.Sieve(admitted)
    state, transition = IndexBuilder(settings.hash_bits), IndexBuilder(settings.hash_bits)
    template, words, names = extractor.template, Table(), dict[str, int]()
    for sentences in stream:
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
    return LocalCorpus(state, transition, tuple(names), batch.labels, batch.offsets, known, batch)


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
