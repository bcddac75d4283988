"""The tagging driver: every caller that labels sentences with a model goes through `Tagger.tag`."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar, overload

from crftag import kernels
from crftag.corpus.block import Block
from crftag.corpus.layout import Column, Labels, ReadOptions
from crftag.corpus.reading import BLOCK_TOKENS, read
from crftag.corpus.sentences import Sentences
from crftag.features.extraction import Extracted, Extractor
from crftag.features.template.template import Template
from crftag.kernels.batch import Batch
from crftag.labels.states import states_of
from crftag.model import model_file
from crftag.model.parameters import Parameters
from crftag.tagging.decoder import Decoded, DecodeOptions, Decoder
from crftag.tagging.score_cache import SummingExtractor
from crftag.tagging.threads import in_order

if TYPE_CHECKING:
    from crftag.files import FilePath

Item = TypeVar("Item", bound=Sentences | Block)
Result = TypeVar("Result")
_LABELS_ONLY = DecodeOptions()


class Tagger:
    """A model prepared for tagging. Threads may share it.

    columns: the input columns that the template reads.
    labels, scheme: the corpus's labels, then any that only its scheme implies, such as a `B-X`
        that never occurred in IOB1. If not `constrained`, they are the learnt labels.
    """

    def __init__(self, parameters: Parameters, constrained: bool = True) -> None:
        self.parameters = parameters
        self.template = parameters.template or Template.for_attributes()
        self.columns: tuple[Column, ...] = parameters.columns
        states = states_of(parameters.labels, constrained, parameters.switches.well_formed)
        self.decoder = Decoder(
            parameters.weights,
            states,
            parameters.labels.outside,
            parameters.recall_bias,
            parameters.beam,
        )
        self.labels, self.scheme = self.decoder.states.names, self.decoder.states.scheme
        # An extractor serves one stream at a time, and is reused for the words that it has cached.
        self._idle: deque[Extractor] = deque()

    @staticmethod
    def load(
        path: FilePath,
        constrained: bool = True,
        encoder: str | None = None,
        recall_bias: float | None = None,
        mmap: bool = False,
        beam: int | None = None,
    ) -> Tagger:
        model = model_file.load(path, encoder, mmap).with_recall_bias(recall_bias).with_beam(beam)
        return Tagger(model, constrained)

    def read(
        self,
        paths: FilePath | Iterable[FilePath],
        options: ReadOptions,
        labels: Labels = "optional",
        block_tokens: int = BLOCK_TOKENS,
    ) -> Iterator[Block]:
        """Read files for this model: its template's columns, laid out as in its training corpus."""
        model = self.parameters
        return read(
            paths,
            replace(options, tokenizer=model.tokenizer, scoring=labels != "optional"),
            self.columns,
            labels=labels,
            trained=model.layout,
            known=(*model.labels.corpus, *self.labels),
            block_tokens=block_tokens,
        )

    @overload
    def tag(
        self, stream: Iterable[Item], options: DecodeOptions = ..., threads: int | None = ...
    ) -> Iterator[tuple[Item, Decoded]]: ...

    @overload
    def tag(
        self,
        stream: Iterable[Item],
        options: DecodeOptions,
        threads: int | None,
        finish: Callable[[Item, Decoded], Result],
        live: bool = ...,
    ) -> Iterator[Result]: ...

    def tag(
        self,
        stream: Iterable[Item],
        options: DecodeOptions = _LABELS_ONLY,
        threads: int | None = None,
        finish: Callable[[Item, Decoded], Any] = lambda item, decoded: (item, decoded),
        live: bool = False,
    ) -> Iterator[Any]:
        """Yield each item of a stream with its labels, in order.

        One thread reads the stream and extracts features, and `threads` others decode.

        finish: runs in the decoding threads, and its result is yielded instead of the pair.
        live: the stream may wait for input, as a pipe does. Finished results then do not wait.
        """

        def work(extracted: tuple[Item, Sentences, Extracted]) -> Any:
            item, sentences, features = extracted
            given = None
            if sentences.given is not None:
                from crftag.tagging.constraints import Constraints

                given = Constraints.parse(sentences.given, self.labels, sentences)
            return finish(item, self.decoder.decode(self.batch(features), options, given))

        return in_order(work, self._extract(stream, threads), kernels.thread_count(threads), live)

    def _extract(
        self, stream: Iterable[Item], threads: int | None
    ) -> Iterator[tuple[Item, Sentences, Extracted]]:
        try:
            extractor = self._idle.pop()
            extractor.reset()
        except IndexError:
            model = self.parameters
            extractor = SummingExtractor(self.template, model.state_index, model.weights)
        extractor.threads = threads
        for item in stream:
            sentences = item.sentences if isinstance(item, Block) else item
            yield item, sentences, extractor.extract(sentences)
        self._idle.append(extractor)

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
