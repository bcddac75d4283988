"""Cutting a corpus, whose features are extracted once, into parts to learn from and to score."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from crftag.corpus.sentences import Sentences
from crftag.display import counted
from crftag.errors import CorpusError, SettingsError
from crftag.evaluation.labelled import LabelIds, Labelled
from crftag.features.extraction import Extracted
from crftag.features.index import IndexBuilder
from crftag.features.keys import Keys, keys_of
from crftag.kernels.arrays import Flags, Floats, Ids, Offsets, offsets_of
from crftag.kernels.batch import Batch, Rows
from crftag.kernels.weights import Weights
from crftag.labels import schemes
from crftag.labels.encoding import UNKNOWN
from crftag.tagging.decoder import DecodeOptions, Decoder
from crftag.training.data.corpus import LocalCorpus, collect
from crftag.training.data.disk_arrays import BatchSpools, Store
from crftag.training.fit import Job
from crftag.training.held_out import tagger_of
from crftag.training.loop import Problem, prepare
from crftag.training.structure.structure import Structure

_SENTENCES_AT_ONCE = 1000


class Fold(NamedTuple):
    """The numbers of the sentences to learn from, and of those to score."""

    learnt: tuple[range, ...]
    held_out: range


def cut(sentences: int, count: int) -> list[Fold]:
    """Hold out runs of sentences: a document on both sides of the cut would flatter a score."""
    if not 2 <= count <= sentences:
        raise SettingsError(
            f"cannot cut {counted(sentences, 'sentence')} into {counted(count, 'fold')}",
            "Ask for at least 2 folds and no more than there are sentences, or give a dev set.",
        )
    ends = [sentences * number // count for number in range(count + 1)]
    return [
        Fold((range(start), range(stop, sentences)), range(start, stop))
        for start, stop in zip(ends, ends[1:], strict=False)  # noqa: RUF007
    ]


class _Part(NamedTuple):
    features: Extracted
    labels: Ids
    weights: Floats | None


class Extraction:
    """The features of a corpus, and after them those of its dev set, if it has one.

    scheme: that of the corpus's labels.
    """

    def __init__(self, corpus: Sequence[Sentences], dev: Sequence[Sentences], job: Job) -> None:
        self._job = job
        self._all = collect(chain(corpus, dev), job.template, job.settings, job.resources)
        self._state, self._transition = _Replay(self._all.state), _Replay(self._all.transition)
        batch, names = self._all.batch, self._all.label_names
        self._labels = self._all.labels
        offsets = batch.offsets[: sum(map(len, corpus)) + 1]
        own = self._labels[: offsets[-1]]
        self.scheme = schemes.detect(names[: own.max() + 1], own, offsets)

    def problem(self, fold: Fold) -> Problem:
        """Return the problem that the fold's learnt sentences would pose on their own.

        Features, their counts, their pairs and the labels are all found anew, so nothing that only
        the held-out sentences have can get a weight or make a feature frequent.
        """
        settings, spools = self._job.settings, BatchSpools(Store.within(self._job.resources))
        state, transition = IndexBuilder(settings.hash_bits), IndexBuilder(settings.hash_bits)
        names = self._all.label_names
        order = _first_appearances(np.concatenate([self._gold(run) for run in fold.learnt]))
        # The extra place at the end is where UNKNOWN, which is −1, finds itself.
        numbers = np.full(len(names) + 1, UNKNOWN, np.int32)
        numbers[order] = np.arange(len(order))
        for found, labels, weights in chain.from_iterable(map(self._parts, fold.learnt)):
            edges = None if found.transition is None else transition.add(found.transition)
            rows = state.add(found.state)
            spools.extend(
                Batch(found.offsets, rows, edges, found.vectors, numbers[labels], weights=weights)
            )
        batch, names = spools.finish(), tuple(names[label] for label in order)
        assert batch.labels is not None
        words = self._all.words
        corpus = LocalCorpus(state, transition, names, batch.labels, batch.offsets, words, batch)
        return prepare(corpus, self._job.template, settings, switches=self._job.switches)

    def held_out(self, fold: Fold, design: Structure) -> HeldOut:
        return HeldOut(design, self._all.label_names, self._parts(fold.held_out))

    def require_labelled(self, folds: Sequence[Fold]) -> None:
        whole = _wholly_labelled(self._labels, self._all.batch.offsets)
        if not any(whole[fold.held_out].any() for fold in folds):
            raise CorpusError(
                "every held-out sentence has an unknown label, so none can be scored",
                "Give a dev set whose tokens all have labels.",
            )

    def _gold(self, run: range) -> Ids:
        offsets = self._all.batch.offsets
        return self._labels[offsets[run.start] : offsets[run.stop]]

    def _parts(self, run: range) -> Iterator[_Part]:
        batch, edges = self._all.batch, self._all.batch.transition
        for first in run[::_SENTENCES_AT_ONCE]:
            last = min(first + _SENTENCES_AT_ONCE, run.stop)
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


class _Replay:
    """Turns rows back into the keys that the extractor gave."""

    def __init__(self, builder: IndexBuilder) -> None:
        self._names = builder.names()
        self._keys = keys_of(self._names)

    def keys(self, rows: Rows, tokens: slice) -> Keys:
        offsets = rows.offsets[tokens.start : tokens.stop + 1]
        entries = slice(offsets[0], offsets[-1])
        chosen = rows.rows[entries]
        return Keys(
            offsets - offsets[0],
            self._keys.take(chosen),
            None if rows.values is None else rows.values[entries],
            lambda positions: self._names.take(chosen[positions]),
            lambda: np.zeros(len(chosen), np.int32),
        )


class HeldOut:
    """Sentences in the rows of a design. Those with an unknown label are not scored."""

    def __init__(self, design: Structure, names: Sequence[str], parts: Iterator[_Part]) -> None:
        self._tagger, self._names = tagger_of(design), names
        self._parts = [(self._tagger.batch(part.features), part.labels) for part in parts]

    def tag(self, values: Floats) -> Iterator[Labelled]:
        tagger = self._tagger
        decoder = Decoder(Weights(tagger.decoder.weights.shape, values), tagger.decoder.states)
        for batch, gold in self._parts:
            whole, lengths = _wholly_labelled(gold, batch.offsets), np.diff(batch.offsets)
            if whole.any():
                kept = np.repeat(whole, lengths)
                guessed = decoder.decode(batch, DecodeOptions()).labels
                yield Labelled(
                    Sentences(offsets_of(lengths[whole]), ()),
                    LabelIds(self._names, gold[kept]),
                    LabelIds(tagger.labels, guessed[kept]),
                )


def _wholly_labelled(labels: Ids, offsets: Offsets) -> Flags:
    whole: Flags = np.logical_and.reduceat(labels != UNKNOWN, offsets[:-1])
    return whole


def _first_appearances(labels: Ids) -> list[int]:
    distinct, firsts = np.unique(labels, return_index=True)
    return [label for label in distinct[firsts.argsort()].tolist() if label != UNKNOWN]
