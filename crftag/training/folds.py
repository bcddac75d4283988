"""Cross-validation folds of a corpus whose features are extracted once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from crftag.corpus.sentences import Sentences
from crftag.display import counted
from crftag.errors import CorpusError, SettingsError
from crftag.evaluation.labelled import LabelIds
from crftag.features.extraction import Extracted
from crftag.features.index import IndexBuilder
from crftag.features.keys import Keys, keys_of
from crftag.kernels.arrays import Floats, Ids, offsets_of
from crftag.kernels.batch import Batch, Rows
from crftag.labels import corpus_scheme, schemes
from crftag.labels.encoding import UNKNOWN
from crftag.training.data.disk_arrays import BatchBuilder, MemoryBudget
from crftag.training.data.indexing import LocalCorpus, index_corpus
from crftag.training.held_out import SENTENCES_AT_ONCE, HeldOut, Part, fully_labelled
from crftag.training.job import Job
from crftag.training.problem import Problem, local_problem
from crftag.training.structure.structure import Structure


class Fold(NamedTuple):
    """The numbers of the sentences to train on, and of those to score."""

    training: tuple[range, ...]
    held_out: range


def cut_corpus(corpus: Sequence[Sentences], count: int) -> list[Fold]:
    """Like `cut`, but keep the sentences of a whole text together."""
    firsts = offsets_of([len(batch) for batch in corpus]).tolist()
    bounds = (
        first + (np.arange(len(batch) + 1) if batch.whole is None else batch.whole.sentences)
        for first, batch in zip(firsts, corpus, strict=False)
    )
    starts = np.unique(np.concatenate(list(bounds))).tolist()
    unit = "text" if any(batch.whole for batch in corpus) else "sentence"

    def sentences(run: range) -> range:
        return range(starts[run.start], starts[run.stop])

    return [
        Fold(tuple(map(sentences, fold.training)), sentences(fold.held_out))
        for fold in cut(len(starts) - 1, count, unit)
    ]


def cut(sentences: int, count: int, unit: str = "sentence") -> list[Fold]:
    """Hold out consecutive sentences: a document on both sides would inflate the score."""
    if not 2 <= count <= sentences:
        raise SettingsError(
            f"cannot cut {counted(sentences, unit)} into {counted(count, 'fold')}",
            f"Ask for at least 2 folds and no more than there are {unit}s, or give a dev set.",
        )
    ends = [sentences * number // count for number in range(count + 1)]
    return [
        Fold((range(start), range(stop, sentences)), range(start, stop))
        for start, stop in pairwise(ends)
    ]


class FoldData:
    """The `TrainingData` of one fold, for jobs that differ only in their penalties.

    start: the weights from which the next job starts; None means zeros.
    """

    def __init__(self, corpus: ExtractedCorpus, fold: Fold) -> None:
        self._problem = corpus.problem(fold)
        self.held_out = corpus.held_out(fold, self._problem.structure)
        self.start: Floats | None = None

    def prepare(self, job: Job) -> Problem:
        return replace(self._problem, start=self.start)


class _Part(NamedTuple):
    features: Extracted
    labels: Ids
    weights: Floats | None


class ExtractedCorpus:
    """The features of a corpus, and after them those of its dev set, if it has one.

    label_names: those of the corpus, without the dev set's. scheme: theirs.
    """

    def __init__(self, corpus: Sequence[Sentences], dev: Sequence[Sentences], job: Job) -> None:
        self._job = job
        self._batches = [*corpus, *dev]
        self._all = index_corpus(chain(corpus, dev), job)
        self._state, self._transition = _RowKeys(self._all.state), _RowKeys(self._all.transition)
        batch, names = self._all.batch, self._all.label_names
        self._labels = self._all.labels
        offsets = batch.offsets[: sum(map(len, corpus)) + 1]
        own = self._labels[: offsets[-1]]
        self.label_names = names = names[: own.max() + 1]
        steps = schemes.count_steps(names, own, offsets)
        self.scheme = corpus_scheme.for_model(names, steps, job.settings.scheme, job.learns_spans)

    def problem(self, fold: Fold) -> Problem:
        """Return the problem of the fold's training sentences alone.

        Features, their counts, their pairs and the labels are all recomputed, so nothing that only
        the held-out sentences have can get a weight or make a feature frequent.
        """
        settings, builder = self._job.settings, BatchBuilder(MemoryBudget.of(self._job.resources))
        state, transition = IndexBuilder(settings.hash_bits), IndexBuilder(settings.hash_bits)
        names = self._all.label_names
        order = _first_appearances(np.concatenate([self._gold(run) for run in fold.training]))
        # The extra entry at the end maps UNKNOWN, which is −1, to itself.
        numbers = np.full(len(names) + 1, UNKNOWN, np.int32)
        numbers[order] = np.arange(len(order))
        for found, labels, weights in chain.from_iterable(map(self._parts, fold.training)):
            edges = None if found.transition is None else transition.add(found.transition)
            rows = state.add(found.state)
            builder.extend(
                Batch(found.offsets, rows, edges, found.vectors, numbers[labels], weights=weights)
            )
        batch, names = builder.finish(), tuple(names[label] for label in order)
        assert batch.labels is not None
        words = self._all.words
        corpus = LocalCorpus(
            state, transition, names, batch.labels, batch.offsets, words, (), batch
        )
        return local_problem(corpus, self._job)

    def held_out(self, fold: Fold, structure: Structure) -> HeldOut:
        return HeldOut.of(structure, self._held_out_parts(fold))

    def _held_out_parts(self, fold: Fold) -> Iterator[Part]:
        firsts = offsets_of([len(batch) for batch in self._batches]).tolist()
        for (first, last), batch in zip(pairwise(firsts), self._batches, strict=True):
            run = range(max(first, fold.held_out.start), min(last, fold.held_out.stop))
            whole = None
            if run and batch.whole is not None:
                texts = batch.whole.sentences.searchsorted([run.start - first, run.stop - first])
                whole = batch.texts_between(*texts.tolist()).whole
            for part in self._parts(run, SENTENCES_AT_ONCE if whole is None else len(run)):
                yield part.features, LabelIds(self._all.label_names, part.labels), whole

    def require_labelled(self, folds: Sequence[Fold]) -> None:
        complete = fully_labelled(self._labels, self._all.batch.offsets)
        if not any(complete[fold.held_out].any() for fold in folds):
            raise CorpusError(
                "every held-out sentence has an unknown label, so none can be scored",
                "Give a dev set whose tokens all have labels.",
            )

    def _gold(self, run: range) -> Ids:
        offsets = self._all.batch.offsets
        return self._labels[offsets[run.start] : offsets[run.stop]]

    def _parts(self, run: range, size: int = SENTENCES_AT_ONCE) -> Iterator[_Part]:
        batch, edges = self._all.batch, self._all.batch.transition
        for first in run[::size]:
            last = min(first + size, run.stop)
            offsets = batch.offsets[first : last + 1]
            tokens = slice(offsets[0], offsets[-1])
            features = Extracted(
                offsets - offsets[0],
                self._state.keys(batch.state, tokens),
                None if edges is None else self._transition.keys(edges, tokens),
                None if batch.vectors is None else batch.vectors[tokens],
            )
            weights = None if batch.weights is None else batch.weights[first:last]
            yield _Part(features, self._labels[tokens], weights)


class _RowKeys:
    """Turns rows back into the keys that the extractor gave."""

    def __init__(self, builder: IndexBuilder) -> None:
        self._names = builder.names()
        self._keys = keys_of(self._names)

    def keys(self, rows: Rows, tokens: slice) -> Keys:
        part = rows.between(tokens.start, tokens.stop)
        chosen = part.rows
        return Keys(
            part.offsets,
            self._keys.take(chosen),
            part.values,
            lambda positions: self._names.take(chosen[positions]),
            lambda: np.zeros(len(chosen), np.int32),
        )


def _first_appearances(labels: Ids) -> list[int]:
    distinct, firsts = np.unique(labels, return_index=True)
    return [label for label in distinct[firsts.argsort()].tolist() if label != UNKNOWN]
