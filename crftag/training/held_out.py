"""Tagging held-out sentences with the weights of a run, as the saved model would tag them."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator

import numpy as np

from crftag.corpus.sentences import Sentences
from crftag.corpus.splitting import split_again
from crftag.corpus.texts import WholeTexts
from crftag.display import quoted
from crftag.errors import CorpusError
from crftag.evaluation.labelled import LabelIds, Labelled
from crftag.evaluation.scoring import Scorer, Scoring, score
from crftag.features.extraction import Extracted, Extractor
from crftag.kernels.arrays import Array, Flags, Floats, Ids, Offsets, offsets_of
from crftag.kernels.batch import Batch
from crftag.kernels.weights import Weights
from crftag.labels import schemes
from crftag.labels.encoding import UNKNOWN
from crftag.labels.states import states_of
from crftag.model.lemmas import Lemmatizer
from crftag.tagging.constraints import Constraints
from crftag.tagging.decoder import DecodeOptions, Decoder
from crftag.tagging.tagger import Tagger
from crftag.training.structure.structure import Structure

SENTENCES_AT_ONCE = 1000
# Features, their gold labels, and any texts, whose own spans are then the ones to score.
Part = tuple[Extracted, LabelIds, WholeTexts | None]


class HeldOut:
    """Sentences whose features are looked up once, to be tagged with many sets of weights.

    labels, scheme: those of the predictions.
    """

    def __init__(self, structure: Structure) -> None:
        labels = structure.labels
        self._shape, self._learnt, self._outside = structure.shape, labels.learnt, labels.outside
        self._states = states_of(labels, well_formed=structure.switches.well_formed)
        self._beam = structure.beam
        self._blocks: list[tuple[Batch, LabelIds, WholeTexts | None]] = []
        self._source: str | None = None
        self._allowed: list[Constraints] = []  # for each block, if the labels are edits
        self.labels, self.scheme = self._states.names, self._states.scheme
        self.metric = metric_for(self.scheme)

    @staticmethod
    def of(structure: Structure, parts: Iterable[Part]) -> HeldOut:
        """Hold features and their gold labels."""
        held_out = HeldOut(structure)
        tagger = Tagger(structure.view(structure.shape.zeros()))
        held_out._blocks = [(tagger.batch(found), gold, whole) for found, gold, whole in parts]
        return held_out

    def holding(self, batch: Batch, sentences: range) -> HeldOut:
        """Return a copy that holds some sentences of a training batch, without copying them."""
        held_out = copy.copy(self)
        held_out._blocks = []
        for first in sentences[::SENTENCES_AT_ONCE]:
            part = batch.between(first, min(first + SENTENCES_AT_ONCE, sentences.stop))
            assert part.labels is not None
            gold = LabelIds(self._learnt, np.maximum(part.labels, UNKNOWN))
            held_out._blocks.append((part, gold, None))
        return held_out

    @staticmethod
    def read(
        structure: Structure,
        stream: Iterable[Sentences],
        unknown_label: str | None = None,
        threads: int | None = None,
        lemmas: Lemmatizer | None = None,
    ) -> HeldOut:
        """Read a dev set, which must be fully labelled."""
        extractor, source = Extractor(structure.template, threads), None
        allowed: list[Constraints] = []

        def parts() -> Iterator[Part]:
            nonlocal source
            for batch in stream:
                sentences = split_again(batch, structure.tokenizer, joining=False)
                source = sentences.source
                if len(sentences):
                    gold = _known_labels(sentences, unknown_label)
                    if lemmas is not None:
                        labels = structure.labels.learnt
                        allowed.append(Constraints.of_lemmas(lemmas, labels, sentences))
                    yield extractor.extract(sentences), gold, sentences.whole

        held_out = HeldOut.of(structure, parts())
        held_out._source, held_out._allowed = source, allowed
        if not held_out._blocks:
            raise empty_dev_set(source)
        return held_out

    def check_labels(self) -> None:
        """Refuse gold labels of another kind than the model's, such as those of another column."""
        names = dict.fromkeys(name for _, gold, _ in self._blocks for name in gold.names)
        if self.scheme == "none":
            unrelated = names.keys().isdisjoint(self.labels)
        elif self.scheme == "io":
            types = {schemes.parse(name, "io") for name in self.labels}
            unrelated = types.isdisjoint(schemes.parse(name, "io") for name in names)
        else:
            unrelated = not any(schemes.parse(name, self.scheme) for name in names)
        if unrelated and not names.keys() <= {*schemes.OUTSIDE_NAMES, *self.labels}:
            raise CorpusError(
                f"the dev set has labels such as {quoted(next(iter(names)))}, "
                f"and the corpus such as {quoted(self.labels[0])}",
                "Give a dev set with the same kind of labels in the same column.",
                self._source,
            )

    def _decoder(self, values: Floats, bias: float) -> Decoder:
        return Decoder(Weights(self._shape, values), self._states, self._outside, bias, self._beam)

    def predict(self, values: Floats, bias: float = 0.0) -> Ids:
        """Return for every token the number of its label in `labels`."""
        decoder = self._decoder(values, bias)
        found = (decoder.decode(batch, DecodeOptions()).labels for batch, *_ in self._blocks)
        return np.concatenate([np.zeros(0, np.int32), *found])

    def tag(self, values: Floats, bias: float = 0.0) -> Iterator[Labelled]:
        """Yield gold and predicted labels, leaving out sentences that have an unknown label."""
        decoder = self._decoder(values, bias)
        for number, (batch, gold, whole) in enumerate(self._blocks):
            complete, lengths = fully_labelled(gold.ids, batch.offsets), np.diff(batch.offsets)
            if complete.any():
                kept = np.repeat(complete, lengths)
                allowed = self._allowed[number] if self._allowed else None
                predicted = decoder.decode(batch, DecodeOptions(), allowed).labels
                yield Labelled(
                    Sentences(
                        offsets_of(lengths[complete]), (), whole=whole if complete.all() else None
                    ),
                    LabelIds(gold.names, gold.ids[kept]),
                    LabelIds(self.labels, predicted[kept]),
                )

    def score(self, values: Floats, bias: float = 0.0) -> float:
        """Return span F1, or accuracy if the labels are not spans."""
        return score(self.tag(values, bias), Scoring(self.scheme, resamples=0)).score

    def counts(self, values: Floats, bias: float = 0.0, scheme: str | None = None) -> Array:
        """Return the (S, 3) gold, predicted and correct spans of each sentence, or its tokens."""
        scheme = scheme or self.scheme
        scorer = Scorer(Scoring(scheme, resamples=0))
        found = [scorer.add(each)[scorer.span_scheme(scheme)] for each in self.tag(values, bias)]
        return np.concatenate([np.zeros((0, 3), np.int64), *found])


def _known_labels(sentences: Sentences, unknown_label: str | None) -> LabelIds:
    assert sentences.labels is not None
    gold = LabelIds.of(sentences.labels)
    if unknown_label in gold.names:
        line = sentences.line(int((gold.ids == gold.names.index(unknown_label)).argmax()))
        problem = "the dev set has an unknown label"
        raise CorpusError(problem, "Label all of its tokens.", sentences.source, line)
    return gold


def metric_for(scheme: str) -> str:
    return "accuracy" if scheme == "none" else "f1"


def fully_labelled(labels: Ids, offsets: Offsets) -> Flags:
    """Return for each sentence whether all of its labels are known."""
    complete: Flags = np.logical_and.reduceat(labels != UNKNOWN, offsets[:-1])
    return complete


def empty_dev_set(source: str | None) -> CorpusError:
    return CorpusError("the dev set has no sentences", "Give a labelled corpus.", source)
