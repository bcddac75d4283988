"""One CRF of a model, prepared for tagging."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from crftag.corpus.sentences import Sentences
from crftag.errors import SettingsError
from crftag.features.extraction import Extracted, Extractor
from crftag.features.template.template import Template
from crftag.kernels.arrays import Ids, Strings, ranges
from crftag.kernels.batch import Batch
from crftag.labels.states import states_of
from crftag.model.parameters import Parameters
from crftag.tagging.decoder import Decoded, DecodeOptions, Decoder
from crftag.tagging.score_cache import SummingExtractor

if TYPE_CHECKING:
    from crftag.tagging.short_path import ShortPath


class LayerTagger:
    """Threads may share it."""

    def __init__(self, parameters: Parameters, constrained: bool) -> None:
        self.parameters = parameters
        self.template = parameters.template or Template.for_attributes()
        states = states_of(parameters.labels, constrained, parameters.switches.well_formed)
        self.decoder = Decoder(
            parameters.weights,
            states,
            parameters.labels.outside,
            parameters.recall_bias,
            parameters.beam,
        )
        self.labels = self.decoder.states.names
        # An extractor serves one stream at a time, and is reused for the words that it has cached.
        self._idle: deque[Extractor] = deque()

    @cached_property
    def short(self) -> ShortPath:
        from crftag.tagging.short_path import ShortPath  # which no command needs

        return ShortPath(self.parameters, self.decoder)

    @contextmanager
    def extractor(self, threads: int | None) -> Iterator[Extractor]:
        try:
            extractor = self._idle.pop()
            extractor.reset()
        except IndexError:
            # Once glibc has freed a large array it keeps smaller ones for reuse. Otherwise it would
            # give each block's arrays back and fault them in again, which can take a sixth longer.
            np.empty(30 << 20, np.uint8)
            model = self.parameters
            extractor = SummingExtractor(self.template, model.state_index, model.weights)
        extractor.threads = threads
        yield extractor
        self._idle.append(extractor)

    def inputs(self, sentences: Sentences, layers: Collection[Strings]) -> Sentences:
        """Return the sentences with the columns that the template reads, given earlier labels."""
        if not (layers and self.template.earlier):
            return sentences
        own = [*sentences.columns[: len(self.template.columns)], *layers]
        return replace(sentences, columns=tuple(own[: len(self.template.column_names)]))

    def batch(self, features: Extracted) -> Batch:
        """Look up the features' rows of weights, dropping those that the model lacks."""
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

    def decode(
        self, sentences: Sentences, features: Extracted, options: DecodeOptions, keeps_given: bool
    ) -> Decoded:
        lemmas, given = self.parameters.lemmas, sentences.given if keeps_given else None
        if lemmas is None and given is None:
            return self.decoder.decode(self.batch(features), options)
        from crftag.tagging.constraints import Constraints

        if lemmas is None:
            assert given is not None
            allowed = Constraints.parse(given, self.labels, sentences)
            return self.decoder.decode(self.batch(features), options, allowed)
        if given is not None:
            raise SettingsError("--given-column cannot give lemmas", "Choose another --layer.")
        allowed = Constraints.of_lemmas(lemmas, self.labels, sentences)
        return self._spelt(sentences, self.decoder.decode(self.batch(features), options, allowed))

    def _spelt(self, sentences: Sentences, decoded: Decoded) -> Decoded:
        """Replace the edits of all paths with their lemmas."""
        lemmas, words, names = self.parameters.lemmas, sentences.words, [*self.labels]
        assert lemmas is not None and words is not None

        def spelt(words: Strings, labels: Ids) -> Ids:
            found, places = lemmas.lemmas(words, self.labels, labels)
            places += len(names)
            names.extend(found)
            return places

        if (ranking := decoded.nbest) is not None:
            firsts = np.repeat(sentences.offsets[:-1], np.diff(ranking.sentences))
            labels = spelt(words.take(ranges(firsts, np.diff(ranking.offsets))), ranking.labels)
            decoded = decoded._replace(nbest=ranking._replace(labels=labels))
        labels = spelt(words, decoded.labels)
        return decoded._replace(labels=labels, names=names)

    def names(self, decoded: Decoded) -> Sequence[str]:
        return decoded.names or self.labels
