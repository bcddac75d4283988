"""A corpus made ready for an optimiser."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from crftag import kernels
from crftag.corpus.layout import Layout
from crftag.corpus.sentences import Sentences
from crftag.kernels.arrays import Array, Floats, Ids, Offsets
from crftag.training.data.indexing import LocalCorpus, LocalFeatures, index_corpus
from crftag.training.held_out import HeldOut
from crftag.training.job import Job
from crftag.training.optimizers.interface import Examples
from crftag.training.optimizers.objective import LocalLoss, Loss
from crftag.training.structure.build import build_structure
from crftag.training.structure.structure import Structure


class Split(NamedTuple):
    """The loss and examples of a corpus without some sentences, and those sentences' `counts`.

    Those and `labels` are as from `HeldOut`, for some weights and a bias.
    """

    loss: Loss
    examples: Examples | None
    counts: Callable[[Floats, float], Array]
    labels: Callable[[Floats, float], Ids]


@dataclass(frozen=True, eq=False)
class Problem:
    """start: the initial weights; None means zeros.
    offsets: (S + 1) token boundaries of the sentences.
    layouts: those of the corpus's files.
    sample: as in `IndexedCorpus`.
    split: holds out some sentences. No feature is extracted or copied again.
    examples: the sentences themselves, if they are in this process.
    notes: what reading left out or repaired.
    """

    structure: Structure
    loss: Loss
    start: Floats | None
    offsets: Offsets
    layouts: tuple[Layout, ...]
    sample: Counter[str]
    split: Callable[[range], Split]
    examples: Examples | None = None
    notes: tuple[str, ...] = ()

    def prepare(self, job: Job) -> Problem:
        return self


class TrainingData(Protocol):
    """A corpus to train on: `LocalData`, `FoldData`, `ClusterData`, or a `Problem` as it is."""

    def prepare(self, job: Job) -> Problem:
        """Extract the features, and choose the model's labels and weights."""


@dataclass(frozen=True, eq=False)
class LocalData:
    """Sentences that this process reads."""

    sentences: Iterable[Sentences]

    def prepare(self, job: Job) -> Problem:
        return local_problem(index_corpus(self.sentences, job), job)


def local_problem(corpus: LocalCorpus, job: Job) -> Problem:
    """The arrays of the corpus are overwritten, so it cannot be used again."""
    features = LocalFeatures(corpus.batch)
    structure, start = build_structure(corpus, features, job)
    batch, shape, threads = (
        features.batch,
        structure.shape,
        kernels.thread_count(job.resources.threads),
    )
    examples = Examples(
        batch,
        corpus.state.counts[structure.state_order].astype(np.float32),
        corpus.transition.counts[structure.transition_order],
    )

    def split(sentences: range) -> Split:
        rest, held_out = batch.without(sentences), HeldOut(structure).holding(batch, sentences)
        return Split(
            LocalLoss(rest, shape, threads, structure.beam),
            examples._replace(batch=rest),
            held_out.counts,
            held_out.predict,
        )

    loss, notes = LocalLoss(batch, shape, threads, structure.beam), corpus.notes(job.template)
    return Problem(
        structure,
        loss,
        start,
        corpus.offsets,
        corpus.layouts,
        corpus.sample,
        split,
        examples,
        notes,
    )
