"""Tagging streams of sentences with a model."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from crftag import kernels
from crftag.corpus.layout import Column
from crftag.corpus.sentences import Sentences
from crftag.features.extraction import Extracted, Extractor
from crftag.features.template.template import Template
from crftag.kernels.arrays import Ids
from crftag.kernels.batch import Batch
from crftag.labels.states import states_of
from crftag.model.parameters import Parameters
from crftag.tagging.decoder import Decoded, DecodeOptions, Decoder
from crftag.tagging.score_cache import SummingExtractor
from crftag.tagging.threads import in_order

if TYPE_CHECKING:
    from crftag.tagging.constraints import Constraints

_LABELS_ONLY = DecodeOptions()


class TaggedSentences(NamedTuple):
    sentences: Sentences
    decoded: Decoded

    @property
    def labels(self) -> Ids:
        """(T) places in `Tagger.labels`."""
        return self.decoded.labels


class Tagger:
    """A model made ready to tag. It never changes, so threads may share it.

    columns: what the template reads of each token.
    labels, scheme: the corpus's own labels, then any that only its scheme implies, such as a `B-X`
        that IOB1 never needed. If not `constrained`, they are the learnt labels.
    """

    def __init__(self, parameters: Parameters, constrained: bool = True) -> None:
        self.parameters = parameters
        self.template = parameters.template or Template.for_attributes()
        self.columns: tuple[Column, ...] = self.template.columns
        self.decoder = Decoder(parameters.weights, states_of(parameters, constrained))
        self.labels, self.scheme = self.decoder.states.names, self.decoder.states.scheme

    def extractor(self) -> Extractor:
        """Return an extractor for one stream. It does not list every feature: see `Extracted`."""
        model = self.parameters
        return SummingExtractor(self.template, model.state_index, model.weights)

    def tag(
        self,
        stream: Iterable[Sentences],
        threads: int | None = None,
        request: DecodeOptions = _LABELS_ONLY,
    ) -> Iterator[TaggedSentences]:
        """Yield a result for each item, in order. Only the caller's thread reads the stream."""
        extractor = self.extractor()
        return in_order(
            lambda item: TaggedSentences(item[0], self.decode(*item, request)),
            ((sentences, extractor.extract(sentences)) for sentences in stream),
            kernels.thread_count(threads),
        )

    def decode(
        self, sentences: Sentences, features: Extracted, request: DecodeOptions = _LABELS_ONLY
    ) -> Decoded:
        """Label sentences whose features are at hand, keeping to any labels that they give."""
        return self.decoder.decode(self.batch(features), request, self.constraints(sentences))

    def constraints(self, sentences: Sentences) -> Constraints | None:
        if sentences.given is None:
            return None
        from crftag.tagging.constraints import Constraints

        return Constraints.parse(sentences.given, self.labels, sentences)

    def batch(self, features: Extracted) -> Batch:
        """Return the rows of the features that the model knows."""
        model, transition = self.parameters, features.transition
        return Batch(
            features.offsets,
            model.state_index.lookup(features.state),
            None
            if transition is None or not len(model.transition_index)
            else model.transition_index.lookup(transition),
            features.vectors,
            sums=features.sums,
        )
