"""A trained model, for Python programs."""

from __future__ import annotations

import copy
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from itertools import chain, pairwise, starmap
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from crftag.api import arguments, corpora
from crftag.api.document import Document, document_of, documents_of
from crftag.api.one_sentence import one_sentence
from crftag.corpus import python_texts
from crftag.corpus.sentences import Sentences
from crftag.corpus.splitting import split
from crftag.display import counted
from crftag.errors import CorpusError
from crftag.features.operations.encoder import open_encoder
from crftag.files import FilePath, check_output
from crftag.kernels.arrays import Array, Offsets
from crftag.kernels.sentence_model import TokenSpan
from crftag.model import model_file
from crftag.model.parameters import Parameters
from crftag.tagging.decoder import Decoded, DecodeOptions
from crftag.tagging.tagger import Tagger

Token: TypeAlias = str | Sequence[Any] | Mapping[str, Any]
Item = TypeVar("Item")
# Turns a decoded batch into a list for each of its sentences.
Converter: TypeAlias = Callable[[Sentences, Decoded], list[list[Item]]]
_WITH_SPANS = DecodeOptions(confidence=True)
_SHORT_TEXT = 10_000  # characters


class Span(NamedTuple):
    """The tokens from `start` up to `end`, and the probability of exactly this span."""

    type: str
    start: int
    end: int
    text: str
    probability: float


class Labelling(NamedTuple):
    """A label for each token of a sentence, and the probability of the whole sequence."""

    labels: list[str]
    probability: float


def load(
    path: FilePath,
    *,
    encoder: FilePath | None = None,
    recall_bias: float | None = None,
    mmap: bool = False,
    beam: int | None = None,
) -> Model:
    """Return the model in a file that `Model.save`, `crftag train` or `crftag import` wrote.

    encoder: the name or folder of a copy of the encoder that it was trained with.
    recall_bias, beam: to use instead of the model's own. A beam of 0 is exact inference.
    mmap: map the file, so that processes share one copy. Writing into it then crashes them.
    """
    place = arguments.optional_path("encoder", encoder)
    parameters = model_file.load(arguments.path("the model", path), place, bool(mmap))
    model = Model(parameters.with_recall_bias(recall_bias).with_beam(beam))
    for field in () if place is None else model.tagger.template.encoders:
        open_encoder(field)  # A wrong copy is refused here, not at the first sentence.
    return model


def _from_bytes(data: bytes, layer: str | None = None) -> Model:
    """Pickles name this function, so it has to stay."""
    return Model(model_file.from_bytes(data)).layer(layer)


class Model:
    """What `train` and `load` return. It is immutable, picklable and thread-safe.

    A token is a string, a tuple of the model's `columns`, or a mapping from their names. For a
    model without a template it is a dict of features.
    """

    def __init__(self, parameters: Parameters) -> None:
        self._use(Tagger(parameters))

    def _use(self, tagger: Tagger) -> None:
        self.tagger, self._parser = tagger, tagger.for_spans()
        self._short = tagger.short
        # Only spans have probabilities in a document.
        marks_spans = self._parser.scheme != "none"
        self._for_documents = DecodeOptions(spans=True, confidence=marks_spans, layers=True)
        self._parses_short = len(tagger.layers) == 1 and tagger.tokenizer.learnt is None
        self._label_names = np.array(tagger.labels, object)

    def _names(self, decoded: Decoded) -> Array:
        return np.array(decoded.names, object) if decoded.names else self._label_names

    @property
    def labels(self) -> tuple[str, ...]:
        """Every label that the model can give."""
        return self.tagger.labels

    @property
    def layers(self) -> tuple[str, ...]:
        """The names of the layers, in order. `tag` gives the labels of the first."""
        return self.tagger.layers

    def layer(self, name: str | None) -> Model:
        """Return the same model, whose labels, spans and probabilities are those of this layer."""
        other = object.__new__(type(self))
        other._use(self.tagger.choosing(name))
        return other

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the columns that the template reads of each token."""
        return tuple(self.tagger.template.column_names[: len(self.tagger.columns)])

    @property
    def recall_bias(self) -> float:
        """What is taken from the score of the outside label when labels are chosen."""
        return self.tagger.parameters.recall_bias

    @property
    def training(self) -> dict[str, Any]:
        """The `settings`, `result` and `curve` of the run, or what it was `imported_from`."""
        return copy.deepcopy(dict(self.tagger.parameters.training))

    def save(self, path: FilePath, *, mappable: bool = False) -> None:
        """Write the model. A file of that name is replaced only once the new one is complete.

        mappable: write the larger file whose weights `load(mmap=True)` shares between processes.
        """
        check_output(name := arguments.path("the model", path))
        model_file.save(
            self.tagger.model.with_plain_storage() if mappable else self.tagger.model, name
        )

    def parse(self, text: str) -> Document:
        """Split a string as the model's corpus was split, and label it."""
        if self._parses_short and type(text) is str and len(text) <= _SHORT_TEXT:
            tokenizer = self.tagger.tokenizer
            if not tokenizer.may_end_sentence(text):
                words, offsets = tokenizer.words(text)
                if found := self._short.spans(words):
                    return document_of(text, words, offsets, found, self.tagger)
        corpora.require_words_only(self.tagger.template)
        sentences = split([python_texts.text_of(text)], self.tagger.tokenizer)
        (documents,) = self._parser.tag([sentences], self._for_documents, 1, self._documents_of)
        return next(documents)

    def parse_many(self, texts: Iterable[str], *, threads: int | None = None) -> Iterator[Document]:
        """Yield what `parse` gives for each text. The texts are read in batches, as needed."""
        corpora.require_words_only(self.tagger.template)
        if isinstance(texts, str | bytes | Mapping) or not isinstance(texts, Iterable):
            remedy = "Give a list of strings, or give one string to parse."
            raise CorpusError(f"expected texts, found {texts!r:.60}", remedy)
        stream = python_texts.unlabelled(texts, self.tagger.tokenizer)
        tagged = self._parser.tag(stream, self._for_documents, arguments.threads(threads))
        return chain.from_iterable(starmap(self._documents_of, tagged))

    def tag(self, tokens: Iterable[Token]) -> list[str]:
        """Return the best labels of one sentence: the most probable, but for a recall bias."""
        sentence = one_sentence(tokens, self.tagger)
        labels = self._short.labels(sentence)
        return labels or self._as_batch(sentence, DecodeOptions(), self._labels_of)

    def tag_many(
        self, sentences: Iterable[Iterable[Token]], *, threads: int | None = None
    ) -> Iterator[list[str]]:
        """Yield the labels of each sentence. The sentences are read in batches, as needed."""
        return self._many(sentences, DecodeOptions(), threads, self._labels_of)

    def spans(self, tokens: Iterable[Token]) -> list[Span]:
        """Return the spans of the labels of `tag`; none, if the labels do not mark spans."""
        sentence = one_sentence(tokens, self.tagger)
        if (found := self._short.spans(sentence)) is None:
            return self._as_batch(sentence, _WITH_SPANS, self._spans_of)
        column = self.tagger.template.word_column
        words = [token if type(token) is str else token[column] for token in sentence]
        return self._spans_in(words, found[1])

    def marginals(self, tokens: Iterable[Token]) -> list[dict[str, float]]:
        """Return for each token the probability of every label."""
        sentence = one_sentence(tokens, self.tagger)
        return self._one(sentence, DecodeOptions(marginals=True), self._marginals_of)

    def marginals_many(
        self, sentences: Iterable[Iterable[Token]], *, threads: int | None = None
    ) -> Iterator[list[dict[str, float]]]:
        """Yield the `marginals` of each sentence, in batches as `tag_many` does."""
        return self._many(sentences, DecodeOptions(marginals=True), threads, self._marginals_of)

    def nbest(self, tokens: Iterable[Token], n: int) -> list[Labelling]:
        """Return the `n` best labellings, that of `tag` first, or all if there are fewer."""
        options = DecodeOptions(nbest=arguments.count("n", n))
        sentence = one_sentence(tokens, self.tagger)
        return self._one(sentence, options, self._nbest_of) or [Labelling([], 1.0)]

    def nbest_many(
        self, sentences: Iterable[Iterable[Token]], n: int, *, threads: int | None = None
    ) -> Iterator[list[Labelling]]:
        """Yield the `nbest` labellings of each sentence, in batches as `tag_many` does."""
        options = DecodeOptions(nbest=arguments.count("n", n))
        results = self._many(sentences, options, threads, self._nbest_of)
        return (result or [Labelling([], 1.0)] for result in results)

    def __reduce__(self) -> tuple[Any, ...]:
        data, layer = model_file.to_bytes(self.tagger.model), self.tagger.layer
        return _from_bytes, (data,) if layer == self.layers[0] else (data, layer)

    def __repr__(self) -> str:
        layers = self.tagger.model.by_layer()
        weights = sum(int(np.count_nonzero(each.weights.values)) for each in layers.values())
        if len(layers) > 1:
            return f"<crftag.Model: {', '.join(layers)}; {counted(weights, 'weight')}>"
        return f"<crftag.Model: {counted(len(self.labels), 'label')}, {counted(weights, 'weight')}>"

    def _one(self, tokens: Any, options: DecodeOptions, convert: Converter[Item]) -> list[Item]:
        if (decoded := self._short.decode(tokens, options)) is None:
            return self._as_batch(tokens, options, convert)
        return convert(Sentences(np.array([0, len(decoded.labels)]), ()), decoded)[0]

    def _as_batch(
        self, tokens: Any, options: DecodeOptions, convert: Converter[Item]
    ) -> list[Item]:
        """Tag one sentence as a document of its own. An empty one gives an empty list."""
        stream = corpora.in_memory([tokens], self.tagger.template, False)
        results = list(self.tagger.tag(stream, options, 1, convert))
        return results[0][0] if results else []

    def _many(
        self, sentences: Any, options: DecodeOptions, threads: int | None, convert: Converter[Item]
    ) -> Iterator[list[Item]]:
        """Yield a result for each sentence. Empty ones, which reading drops, give empty lists."""
        if isinstance(sentences, str | bytes | Mapping) or not isinstance(sentences, Iterable):
            raise CorpusError(
                f"expected sentences, found {sentences!r:.60}", "Give a list of lists of tokens."
            )
        nonempty: deque[bool] = deque()
        blocks = corpora.in_memory(_recorded(sentences, nonempty), self.tagger.template, False)
        tagged = self.tagger.tag(blocks, options, arguments.threads(threads))

        def results() -> Iterator[list[Item]]:
            for found in tagged:
                for result in convert(*found):
                    while not nonempty.popleft():
                        yield []
                    yield result
            yield from ([] for _ in nonempty)

        return results()

    def _documents_of(self, sentences: Sentences, decoded: Decoded) -> Iterator[Document]:
        return documents_of(sentences, decoded, self._parser.names(decoded), self.tagger.layer)

    def _labels_of(self, sentences: Sentences, decoded: Decoded) -> list[list[str]]:
        return _split(self._names(decoded).take(decoded.labels).tolist(), sentences.offsets)

    def _spans_of(self, sentence: Sentences, decoded: Decoded) -> list[list[Span]]:
        """For a batch of one sentence."""
        spans, probabilities = decoded.spans, decoded.span_probabilities
        assert spans is not None and probabilities is not None
        column = self.tagger.template.words_of(sentence)
        words = [] if column is None else column.to_texts()
        types = [spans.type_names[kind] for kind in spans.types.tolist()]
        columns = types, spans.starts.tolist(), spans.ends.tolist(), probabilities.tolist()
        return [self._spans_in(words, zip(*columns, strict=True))]

    def _spans_in(self, words: list[str], spans: Iterable[TokenSpan]) -> list[Span]:
        layout = self.tagger.parameters.layout
        gap = "" if layout is not None and layout.characters else " "
        return [
            Span(kind, start, end, gap.join(words[start:end]), p) for kind, start, end, p in spans
        ]

    def _marginals_of(self, sentences: Sentences, decoded: Decoded) -> list[list[dict[str, float]]]:
        assert decoded.marginals is not None
        rows = [dict(zip(self.labels, row, strict=True)) for row in decoded.marginals.tolist()]
        return _split(rows, sentences.offsets)

    def _nbest_of(self, _: Sentences, decoded: Decoded) -> list[list[Labelling]]:
        ranking = decoded.nbest
        assert ranking is not None
        paths = _split(self._names(decoded).take(ranking.labels).tolist(), ranking.offsets)
        return _split([*map(Labelling, paths, ranking.probabilities.tolist())], ranking.sentences)


def _split(items: list[Item], offsets: Offsets) -> list[list[Item]]:
    return [items[start:end] for start, end in pairwise(offsets.tolist())]


def _recorded(sentences: Iterable[Any], nonempty: deque[bool]) -> Iterator[Any]:
    """Pass sentences on, recording in `nonempty` whether each has tokens."""
    for sentence in sentences:
        if isinstance(sentence, Iterable) and not isinstance(sentence, Sized):
            sentence = list(sentence)
        nonempty.append(isinstance(sentence, Sized) and len(sentence) > 0)
        yield sentence
