"""Scoring weights on held-out sentences, as `crftag eval` would score the saved model."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from crftag.corpus.sentences import Sentences
from crftag.display import quoted
from crftag.errors import CorpusError
from crftag.evaluation.labelled import LabelIds
from crftag.evaluation.scoring import score_ids
from crftag.features.extraction import Extractor
from crftag.kernels.arrays import Floats, Ids, offsets_of
from crftag.kernels.batch import Batch
from crftag.kernels.weights import Weights
from crftag.labels import schemes
from crftag.tagging.decoder import DecodeOptions, Decoder
from crftag.tagging.tagger import Tagger
from crftag.training.structure.structure import Structure


class DevSet:
    """Sentences in the rows of a design, with gold labels as ids into `names`."""

    def __init__(
        self, tagger: Tagger, batches: Sequence[Batch], names: Sequence[str], gold: Ids
    ) -> None:
        self._tagger, self._batches, self._gold = tagger, batches, (names, gold)
        self._offsets = offsets_of(np.concatenate([np.diff(batch.offsets) for batch in batches]))
        self.metric = "accuracy" if tagger.scheme == "none" else "f1"

    @staticmethod
    def read(design: Structure, stream: Iterable[Sentences], unknown: str | None = None) -> DevSet:
        """A sentence with an unknown label cannot be scored, and is refused."""
        tagger, extractor = tagger_of(design), Extractor(design.template)
        batches, gold, names, source = [], [], dict[str, int](), None
        for sentences in stream:
            source = sentences.source
            if not len(sentences):
                continue
            assert sentences.labels is not None
            texts, ids = LabelIds.of(sentences.labels)
            if unknown in texts:
                line = sentences.line(int((ids == texts.index(unknown)).argmax()))
                problem = "the dev set has an unknown label"
                raise CorpusError(problem, "Label all of its tokens.", source, line)
            gold.append(np.array([names.setdefault(t, len(names)) for t in texts], np.int32)[ids])
            batches.append(tagger.batch(extractor.extract(sentences)))
        if not batches:
            raise CorpusError("the dev set has no sentences", "Give a labelled corpus.", source)
        if tagger.scheme == "none":
            foreign = names.keys().isdisjoint(tagger.labels)
        else:
            foreign = not any(schemes.parse(name, tagger.scheme) for name in names)
        if foreign and not names.keys() <= set(schemes.OUTSIDE_NAMES):
            raise CorpusError(
                f"the dev set has labels such as {quoted(next(iter(names)))}, "
                f"and the corpus such as {quoted(tagger.labels[0])}",
                "Give a dev set with the same kind of labels in the same column.",
                source,
            )
        return DevSet(tagger, batches, tuple(names), np.concatenate(gold))

    def score(self, values: Floats) -> float:
        """Return span F1, or accuracy where the labels are not spans."""
        tagger = self._tagger
        decoder = Decoder(Weights(tagger.decoder.weights.shape, values), tagger.decoder.states)
        guessed = np.concatenate(
            [decoder.decode(each, DecodeOptions()).labels for each in self._batches]
        )
        return score_ids(self._gold, (tagger.labels, guessed), self._offsets, tagger.scheme).score


def tagger_of(design: Structure) -> Tagger:
    return Tagger(design.view(design.shape.zeros()))
