"""The tagging driver: every caller that labels batches with a model goes through `Tagger.tag`."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, overload

import numpy as np

from crftag import kernels
from crftag.corpus.block import Block
from crftag.corpus.layout import Column, Labels, ReadOptions, layer_named
from crftag.corpus.reading import BLOCK_TOKENS, read
from crftag.corpus.sentences import Sentences
from crftag.corpus.tokenizer import Tokenizer
from crftag.display import quoted
from crftag.errors import CorpusError, ModelError
from crftag.features.extraction import Extracted, Shared
from crftag.kernels.arrays import Ids, Strings
from crftag.model import model_file
from crftag.model.parameters import Parameters
from crftag.tagging.decoder import Decoded, DecodeOptions
from crftag.tagging.layer import LayerTagger
from crftag.tagging.threads import in_order

if TYPE_CHECKING:
    from crftag.files import FilePath
    from crftag.tagging.short_path import ShortPath

Item = TypeVar("Item", bound=Sentences | Block)
Result = TypeVar("Result")
_LABELS_ONLY = DecodeOptions()


class _Work(NamedTuple):
    """An item on its way through the layers.

    shared: the values of fields that several layers read, such as an encoder's vectors.
    layers: the labels so far. result: that of the chosen layer.
    """

    item: Any
    sentences: Sentences
    shared: Shared | None
    layers: dict[str, Strings]
    result: Decoded | None = None


class Tagger:
    """A model prepared for tagging, with one of its layers chosen. Threads may share it.

    model: all of it. columns: the input columns that its templates read.
    layer, parameters, template, decoder, short: the chosen layer's name, and its own.
    labels, scheme: the corpus's labels, then any that only its scheme implies, such as a `B-X`
        that never occurred in IOB1. If not `constrained`, they are the learnt labels.
    """

    def __init__(
        self, model: Parameters, constrained: bool = True, layer: str | None = None
    ) -> None:
        self.model, self.tokenizer = model, runnable(model.tokenizer)
        self.columns: tuple[Column, ...] = model.columns
        self._layers = {
            name: LayerTagger(own, constrained) for name, own in model.by_layer().items()
        }
        self._choose(layer)

    def _choose(self, layer: str | None) -> None:
        self.layer = layer_named(layer, self.layers)
        self._chosen = chosen = self._layers[self.layer]
        self.parameters, self.template = chosen.parameters, chosen.template
        self.decoder, self.batch, self.names = chosen.decoder, chosen.batch, chosen.names
        self.labels, self.scheme = chosen.labels, chosen.decoder.states.scheme

    @property
    def short(self) -> ShortPath:
        return self._chosen.short

    @property
    def layers(self) -> tuple[str, ...]:
        return tuple(self._layers)

    def choosing(self, layer: str | None) -> Tagger:
        """Return the same tagger with another layer chosen."""
        other = copy.copy(self)
        other._choose(layer)
        return other

    def for_spans(self) -> Tagger:
        """Return the tagger of this layer if it marks spans, or else of the first that does."""
        marking = (k for k, each in self._layers.items() if each.decoder.states.scheme != "none")
        return self if self.scheme != "none" else self.choosing(next(marking, self.layer))

    def inputs(self, sentences: Sentences, decoded: Decoded) -> Sentences:
        """Return tagged sentences with the columns that the chosen layer has read."""
        return self._chosen.inputs(sentences, decoded.layers.values())

    def gold(self, sentences: Sentences) -> Strings:
        """Return the chosen layer's gold labels."""
        labels = self.gold_of(sentences, self.layer)
        if labels is None:
            layer = f" of the layer {quoted(self.layer)}" if self.model.later else ""
            remedy = "Give labelled sentences" + ", and their --label-column" * bool(layer)
            raise CorpusError(f"the tokens have no labels{layer}", f"{remedy}.", sentences.source)
        return labels

    def gold_of(self, sentences: Sentences, layer: str) -> Strings | None:
        """Return a layer's gold labels as the input has them, if it does."""
        layout = sentences.layout
        taken = layout is not None and layout.label in {each.place for each in layout.layers}
        detected = None if taken or layer != self.layers[0] else sentences.labels
        return sentences.layers.get(layer, detected)

    @staticmethod
    def load(
        path: FilePath,
        constrained: bool = True,
        encoder: str | None = None,
        recall_bias: float | None = None,
        mmap: bool = False,
        beam: int | None = None,
        layer: str | None = None,
    ) -> Tagger:
        model = model_file.load(path, encoder, mmap).with_recall_bias(recall_bias).with_beam(beam)
        return Tagger(model, constrained, layer)

    def read(
        self,
        paths: FilePath | Iterable[FilePath],
        options: ReadOptions,
        labels: Labels = "optional",
        block_tokens: int = BLOCK_TOKENS,
    ) -> Iterator[Block]:
        """Read files for this model: its template's columns, laid out as in its training corpus."""
        model, first = self.model, next(iter(self._layers.values()))
        return read(
            paths,
            replace(options, tokenizer=self.tokenizer, scoring=labels != "optional"),
            self.columns,
            labels=labels,
            trained=model.layout,
            known=() if model.lemmas else (*model.labels.corpus, *first.labels),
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

        One thread reads the stream and extracts features, and `threads` others decode. Each layer
        reads the labels that the earlier ones have predicted, and never any of the input.

        finish: runs in the decoding threads, and its result is yielded instead of the pair.
        live: the stream may wait for input, as a pipe does. Finished results then do not wait.
        """
        names = self.layers[: None if options.layers else self.layers.index(self.layer) + 1]

        def decode(name: str, extracted: tuple[_Work, Extracted]) -> Any:
            (work, features), layer, chosen = extracted, self._layers[name], name == self.layer
            own = layer.decode(
                work.sentences, features, options if chosen else _LABELS_ONLY, chosen
            )
            result = own if chosen else work.result
            if len(self._layers) == 1:
                return finish(work.item, own)
            layers = {**work.layers, name: Strings.from_texts(layer.names(own)).take(own.labels)}
            if name != names[-1]:
                return work._replace(result=result, layers=layers)
            assert result is not None
            return finish(work.item, result._replace(layers=layers))

        works: Iterator[Any] = (
            _Work(
                item,
                item.sentences if isinstance(item, Block) else item,
                {} if len(names) > 1 else None,
                {},
            )
            for item in stream
        )
        for name in names:
            extracted = _extract(self._layers[name], works, threads)
            works = in_order(partial(decode, name), extracted, kernels.thread_count(threads), live)
        return works


def _extract(
    layer: LayerTagger, works: Iterable[_Work], threads: int | None
) -> Iterator[tuple[_Work, Extracted]]:
    with layer.extractor(threads) as extractor:
        for work in works:
            sentences = layer.inputs(work.sentences, work.layers.values())
            yield work, extractor.extract(sentences, work.shared)


def runnable(tokenizer: Tokenizer) -> Tokenizer:
    """Return a model's tokenizer with a tagger for its CRF, if it has one."""
    if tokenizer.learnt is None or tokenizer.tagger is not None:
        return tokenizer
    return replace(tokenizer, tagger=_UnitTagger(tokenizer.learnt.crf))


class _UnitTagger:
    """Runs the CRF of a learnt tokenizer, which is opened only once there is text to split."""

    def __init__(self, crf: bytes) -> None:
        self._crf = crf

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return _UnitTagger, (self._crf,)

    @cached_property
    def _opened(self) -> tuple[Tagger, Ids]:
        from crftag.corpus.learnt_tokenizer import COLUMNS, LABELS

        tagger = Tagger(model_file.from_bytes(self._crf))
        if not set(tagger.labels) <= set(LABELS) or (*tagger.template.column_names,) != COLUMNS:
            raise ModelError("the model's tokenizer is damaged", "Copy it again, or retrain it.")
        return tagger, np.array([LABELS.index(label) for label in tagger.labels], np.int32)

    def __call__(self, batches: Iterable[Sentences]) -> Iterator[Ids]:
        tagger, numbers = self._opened
        return (numbers[decoded.labels] for _, decoded in tagger.tag(batches, threads=1))
