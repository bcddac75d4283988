"""Reading a training corpus into arrays: features as provisional rows, and labels as ids."""

from __future__ import annotations

import pickle
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from crftag import kernels
from crftag.corpus.layout import Layout
from crftag.corpus.sentences import Sentences
from crftag.errors import CorpusError
from crftag.features.coverage import add_to_sample
from crftag.features.extraction import Extractor
from crftag.features.index import IndexBuilder
from crftag.features.keys import KeyTable
from crftag.features.template.template import Template
from crftag.kernels.arrays import Array, Flags, Hashes, Ids, Offsets
from crftag.kernels.batch import Batch, Rows
from crftag.labels.encoding import UNKNOWN
from crftag.model.known_words import word_keys
from crftag.training.data import cooccurrence, min_count
from crftag.training.data.disk_arrays import BatchBuilder, MemoryBudget, SpillArray
from crftag.training.data.survey import Survey
from crftag.training.events import Progress, ReadProgress
from crftag.training.job import Job
from crftag.training.settings import Settings


@dataclass(frozen=True, eq=False)
class IndexedCorpus:
    """A corpus's feature indexes and labels. The features of its tokens may be on workers.

    state, transition: its features, counted, in order of first appearance.
    labels: (T) ids into `label_names`. offsets: (S + 1) token boundaries of the sentences.
    words: the sorted keys of its words.
    layouts: those of its files, in order.
    sample: the counts of its first words, if the template has word vectors.
    unmatched: the fields whose lexicon or table of word classes has none of its tokens.
    """

    state: IndexBuilder
    transition: IndexBuilder
    label_names: tuple[str, ...]
    labels: Ids
    offsets: Offsets
    words: Hashes
    layouts: tuple[Layout, ...]
    sample: Counter[str] = field(default_factory=Counter, kw_only=True)
    survey: Survey = field(default_factory=Survey, kw_only=True)
    unmatched: set[str] = field(default_factory=set, kw_only=True)

    def notes(self, template: Template) -> tuple[str, ...]:
        """Return what the user should know of how the corpus was read."""
        unmatched = (
            f"No token of the corpus is in {template.fields[name].options['file']}, so the field "
            f"{name} has no effect. Check the file's form: an entry, then a tab and any class."
            for name in sorted(self.unmatched)
        )
        return (*self.survey.notes(), *unmatched)


@dataclass(frozen=True, eq=False)
class LocalCorpus(IndexedCorpus):
    """A corpus whose features are in this process, in the rows of the builders."""

    batch: Batch


def index_corpus(stream: Iterable[Sentences], job: Job) -> LocalCorpus:
    """Read a corpus. With `min_count`, a large one is counted first to keep the index small."""
    template, settings, budget = job.template, job.settings, MemoryBudget.of(job.resources)
    survey = Survey()
    stream, frequent = with_progress(map(survey.add, stream), job.progress), None
    if min_count.applies(settings):
        stream = Rereadable(stream, budget)
        if min_count.worth_counting_first(template, stream.tokens, budget):
            counter = min_count.FeatureCounter(stream, Extractor(template, dense=False), budget)
            frequent = counter.frequent_keys(settings.min_count, job.init)
            del counter
    extractor = Extractor(template, job.resources.threads)
    return replace(index_features(stream, extractor, settings, budget, frequent), survey=survey)


def index_features(
    stream: Iterable[Sentences],
    extractor: Extractor,
    settings: Settings,
    budget: MemoryBudget,
    frequent: Hashes | None,
) -> LocalCorpus:
    """Extract and index the features of non-empty batches: the `frequent` ones, or all if None."""
    builder, keep = BatchBuilder(budget), min_count.FeatureFilter(frequent)
    state, transition = IndexBuilder(settings.hash_bits), IndexBuilder(settings.hash_bits)
    template, words, names = extractor.template, KeyTable(), dict[str, int]()
    layouts: list[Layout] = []
    sample = Counter[str]()
    for sentences in stream:
        if sentences.layout is not None and sentences.layout not in layouts[-1:]:
            layouts.append(sentences.layout)
        found = extractor.extract(sentences)
        builder.extend(
            Batch(
                found.offsets,
                state.add(keep(found.state)),
                None if found.transition is None else transition.add(keep(found.transition)),
                found.vectors,
                _label_ids(sentences, names, settings.unknown_label),
                weights=sentences.weights,
            )
        )
        if (column := template.words_of(sentences)) is not None:
            words.add(word_keys(column, template.normalize))
            add_to_sample(sample, template, sentences)
    batch = builder.finish()
    assert batch.labels is not None
    known = np.sort(words.keys())
    return LocalCorpus(
        state,
        transition,
        tuple(names),
        batch.labels,
        batch.offsets,
        known,
        tuple(layouts),
        batch,
        sample=sample,
        unmatched=extractor.unmatched,
    )


def no_sentences(source: str | None) -> CorpusError:
    return CorpusError(
        "there are no sentences to train on", "Give a corpus of labelled tokens.", source
    )


def with_progress(stream: Iterable[Sentences], progress: Progress | None) -> Iterator[Sentences]:
    """Yield the non-empty batches, and report progress."""
    count, tokens, source = 0, 0, None
    for sentences in stream:
        source = sentences.source
        if len(sentences):
            yield sentences
            count, tokens = count + len(sentences), tokens + sentences.tokens
            if progress:
                progress(ReadProgress(count, tokens))
    if not tokens:
        raise no_sentences(source)


class Rereadable:
    """A copy of a stream, such as a pipe, that can be read more than once."""

    def __init__(self, stream: Iterable[Sentences], budget: MemoryBudget) -> None:
        data = SpillArray(MemoryBudget(min(budget.free, 1 << 25), budget.folder), np.uint8)
        self._places: list[slice] = []
        self.tokens = 0
        for sentences in stream:
            start = len(data)
            data.extend(np.frombuffer(pickle.dumps(replace(sentences, whole=None)), np.uint8))
            self._places.append(slice(start, len(data)))
            self.tokens += sentences.tokens
        self._data = data.finish()

    def __iter__(self) -> Iterator[Sentences]:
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


class CorpusFeatures(Protocol):
    """The features of every token, in this process or on workers. L is `labels`."""

    def relabel(self, ids: Ids, sets: Flags | None) -> None:
        """Take these as `Batch.labels` and `Batch.label_sets`."""

    def renumber(self, state: Ids, transition: Ids) -> None:
        """Give each row a new number, or with −1 drop it."""

    def seen_pairs(self, wanted: Flags, labels: int) -> Offsets:
        """Return, sorted, row · L + label for the wanted state rows."""

    def seen_transitions(self, labels: int, bigrams: bool = False) -> Offsets:
        """Return, sorted, (row · L + previous label) · L + label. Plain `bigrams` are row 0."""


class LocalFeatures:
    """`CorpusFeatures` in this process. They change the arrays of the batch in place."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch

    def relabel(self, ids: Ids, sets: Flags | None) -> None:
        self.batch = replace(self.batch, labels=ids, label_sets=sets)

    def renumber(self, state: Ids, transition: Ids) -> None:
        edges = self.batch.transition and _renumber(self.batch.transition, transition)
        self.batch = replace(
            self.batch,
            state=_renumber(self.batch.state, state),
            transition=edges if edges and len(edges.rows) else None,
        )

    def seen_pairs(self, wanted: Flags, labels: int) -> Offsets:
        return cooccurrence.seen_pairs(self.batch, wanted, labels)

    def seen_transitions(self, labels: int, bigrams: bool = False) -> Offsets:
        return cooccurrence.seen_transitions(self.batch, labels, bigrams)


def _renumber(rows: Rows, numbers: Ids) -> Rows:
    end = kernels.tallies.renumber(rows, numbers)
    return Rows(rows.offsets, rows.rows[:end], None if rows.values is None else rows.values[:end])
