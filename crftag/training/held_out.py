"""Tagging held-out sentences with the weights of a run, as the saved model would tag them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from crftag.corpus.sentences import Sentences
from crftag.display import quoted
from crftag.errors import CorpusError
from crftag.evaluation.labelled import LabelIds, Labelled
from crftag.evaluation.scoring import Scoring, score
from crftag.features.extraction import Extracted, Extractor
from crftag.kernels.arrays import Flags, Floats, Ids, Offsets, offsets_of
from crftag.kernels.batch import Batch
from crftag.kernels.weights import Weights
from crftag.labels import schemes
from crftag.labels.encoding import UNKNOWN
from crftag.tagging.decoder import DecodeOptions, Decoder
from crftag.tagging.tagger import Tagger
from crftag.training.structure.structure import Structure


class HeldOut:
    """Sentences whose features are looked up once, to be tagged with many sets of weights.

    labels, scheme: those of the predictions.
    """

    def __init__(self, structure: Structure) -> None:
        self._tagger = Tagger(structure.view(structure.shape.zeros()))
        self._blocks: list[tuple[Batch, LabelIds]] = []
        self._source: str | None = None
        self.labels, self.scheme = self._tagger.labels, self._tagger.scheme
        self.metric = metric_for(self.scheme)

    def add(self, features: Extracted, gold: LabelIds) -> None:
        self._blocks.append((self._tagger.batch(features), gold))

    @staticmethod
    def read(
        structure: Structure,
        stream: Iterable[Sentences],
        unknown_label: str | None = None,
        threads: int | None = None,
    ) -> HeldOut:
        """Read a dev set, which must be fully labelled."""
        held_out, extractor = HeldOut(structure), Extractor(structure.template, threads)
        for sentences in stream:
            held_out._source = sentences.source
            if not len(sentences):
                continue
            assert sentences.labels is not None
            gold = LabelIds.of(sentences.labels)
            if unknown_label in gold.names:
                line = sentences.line(int((gold.ids == gold.names.index(unknown_label)).argmax()))
                problem = "the dev set has an unknown label"
                raise CorpusError(problem, "Label all of its tokens.", sentences.source, line)
            held_out.add(extractor.extract(sentences), gold)
        if not held_out._blocks:
            raise empty_dev_set(held_out._source)
        return held_out

    def check_labels(self) -> None:
        """Refuse gold labels of another kind than the model's, such as those of another column."""
        names = dict.fromkeys(name for _, gold in self._blocks for name in gold.names)
        if self.scheme == "none":
            unrelated = names.keys().isdisjoint(self.labels)
        else:
            unrelated = not any(schemes.parse(name, self.scheme) for name in names)
        if unrelated and not names.keys() <= set(schemes.OUTSIDE_NAMES):
            raise CorpusError(
                f"the dev set has labels such as {quoted(next(iter(names)))}, "
                f"and the corpus such as {quoted(self.labels[0])}",
                "Give a dev set with the same kind of labels in the same column.",
                self._source,
            )

    def tag(self, values: Floats) -> Iterator[Labelled]:
        """Yield gold and predicted labels, leaving out sentences that have an unknown label."""
        blank = self._tagger.decoder
        decoder = Decoder(Weights(blank.weights.shape, values), blank.states)
        for batch, gold in self._blocks:
            complete, lengths = fully_labelled(gold.ids, batch.offsets), np.diff(batch.offsets)
            if complete.any():
                kept = np.repeat(complete, lengths)
                predicted = decoder.decode(batch, DecodeOptions()).labels
                yield Labelled(
                    Sentences(offsets_of(lengths[complete]), ()),
                    LabelIds(gold.names, gold.ids[kept]),
                    LabelIds(self.labels, predicted[kept]),
                )

    def score(self, values: Floats) -> float:
        """Return span F1, or accuracy if the labels are not spans."""
        return score(self.tag(values), Scoring(self.scheme, resamples=0)).score


def metric_for(scheme: str) -> str:
    return "accuracy" if scheme == "none" else "f1"


def fully_labelled(labels: Ids, offsets: Offsets) -> Flags:
    """Return for each sentence whether all of its labels are known."""
    complete: Flags = np.logical_and.reduceat(labels != UNKNOWN, offsets[:-1])
    return complete


def empty_dev_set(source: str | None) -> CorpusError:
    return CorpusError("the dev set has no sentences", "Give a labelled corpus.", source)
