"""A trained model, for Python programs."""

from __future__ import annotations

import copy
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from crftag.api import arguments, corpora
from crftag.corpus.sentences import Sentences
from crftag.display import counted
from crftag.errors import CorpusError
from crftag.features.extraction import Extractor
from crftag.files import FilePath, check_output
from crftag.kernels.arrays import Offsets
from crftag.model import model_file
from crftag.model.parameters import Parameters
from crftag.tagging.decoder import Decoded, DecodeOptions
from crftag.tagging.tagger import Tagger

Token: TypeAlias = str | Sequence[Any] | Mapping[str, Any]
Item = TypeVar("Item")


class Span(NamedTuple):
    """The tokens from `start` up to `end`, and the probability that just they form such a span."""

    type: str
    start: int
    end: int
    text: str
    probability: float


class Labelling(NamedTuple):
    """A label for each token of a sentence, and the probability of them all together."""

    labels: list[str]
    probability: float


def load(path: FilePath) -> Model:
    """Return the model in a file that `Model.save`, `crftag train` or `crftag import` wrote."""
    return Model(model_file.load(arguments.path("the model", path)))


def _from_bytes(data: bytes) -> Model:
    """Pickles name this function, so it has to stay."""
    return Model(model_file.from_bytes(data))


class Model:
    """What `train` and `load` return. It never changes, can be pickled, and is safe in threads.

    A token is a string, a tuple of the model's `columns`, or a mapping from their names. For a
    model without a template it is a dict of features.
    """

    def __init__(self, parameters: Parameters) -> None:
        self._tagger = Tagger(parameters)
        self._names = np.array(self._tagger.labels, object)
        # An extractor serves one thread at a time, and is kept for the words that it has cached.
        self._idle: deque[Extractor] = deque()

    @property
    def labels(self) -> tuple[str, ...]:
        """Every label that the model can give."""
        return self._tagger.labels

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the columns that the template reads of each token."""
        return tuple(self._tagger.template.column_names)

    @property
    def training(self) -> dict[str, Any]:
        """The `settings`, `result` and `curve` of the run, or what it was `imported_from`."""
        return copy.deepcopy(dict(self._tagger.parameters.training))

    def save(self, path: FilePath) -> None:
        """Write the model. A file of that name is replaced only once the new one is whole."""
        check_output(name := arguments.path("the model", path))
        model_file.save(self._tagger.parameters, name)

    def tag(self, tokens: Iterable[Token]) -> list[str]:
        """Return the most probable labels of one sentence."""
        found = self._decode(tokens, DecodeOptions())
        return [] if found is None else self._labels_of(*found)[0]

    def tag_many(
        self, sentences: Iterable[Iterable[Token]], *, threads: int | None = None
    ) -> Iterator[list[str]]:
        """Yield the labels of each sentence. The sentences are drawn in batches, as needed."""
        return self._each(sentences, DecodeOptions(), threads, self._labels_of)

    def spans(self, tokens: Iterable[Token]) -> list[Span]:
        """Return the spans of the most probable labels; none, if the labels do not mark spans."""
        if (found := self._decode(tokens, DecodeOptions(confidence=True))) is None:
            return []
        sentence, decoded = found
        spans, probabilities = decoded.spans, decoded.span_probabilities
        assert spans is not None and probabilities is not None
        layout = self._tagger.parameters.layout
        gap = "" if layout is not None and layout.characters else " "
        column = self._tagger.template.words_of(sentence)
        words = [] if column is None else column.to_texts()
        arrays = spans.types, spans.starts, spans.ends, probabilities
        return [
            Span(spans.type_names[kind], start, end, gap.join(words[start:end]), probability)
            for kind, start, end, probability in zip(*(a.tolist() for a in arrays), strict=True)
        ]

    def marginals(self, tokens: Iterable[Token]) -> list[dict[str, float]]:
        """Return for each token the probability of every label."""
        found = self._decode(tokens, DecodeOptions(marginals=True))
        return [] if found is None else self._marginals_of(*found)[0]

    def nbest(self, tokens: Iterable[Token], n: int) -> list[Labelling]:
        """Return the `n` most probable labellings, best first, or all if there are fewer."""
        found = self._decode(tokens, DecodeOptions(nbest=arguments.count("n", n)))
        return [Labelling([], 1.0)] if found is None else self._nbest_of(*found)[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_bytes, (model_file.to_bytes(self._tagger.parameters),)

    def __repr__(self) -> str:
        weights = int(np.count_nonzero(self._tagger.parameters.weights.values))
        return f"<crftag.Model: {counted(len(self.labels), 'label')}, {counted(weights, 'weight')}>"

    def _decode(self, tokens: Any, request: DecodeOptions) -> tuple[Sentences, Decoded] | None:
        """Decode one sentence on its own. An empty one gives None."""
        if self._tagger.template.dialect != "attributes" and _are_sentences(tokens):
            raise CorpusError(
                "expected one sentence, found lists of different lengths",
                "Give every token the same columns, or give several sentences to tag_many.",
            )
        sentence = next(corpora.in_memory([tokens], self._tagger.template, False), None)
        if sentence is None:
            return None
        try:
            extractor = self._idle.pop()
        except IndexError:
            extractor = self._tagger.extractor()
        extractor.reset()
        features = extractor.extract(sentence)
        self._idle.append(extractor)
        return sentence, self._tagger.decode(sentence, features, request)

    def _each(
        self,
        sentences: Any,
        request: DecodeOptions,
        threads: int | None,
        results_of: Callable[[Sentences, Decoded], list[list[Item]]],
        of_empty: Callable[[], list[Item]] = list,
    ) -> Iterator[list[Item]]:
        """Yield a result for each sentence, also for the empty ones that no block holds."""
        if isinstance(sentences, str | bytes | Mapping) or not isinstance(sentences, Iterable):
            raise CorpusError(
                f"expected sentences, found {sentences!r:.60}", "Give a list of lists of tokens."
            )
        filled: deque[bool] = deque()
        blocks = corpora.in_memory(_noted(sentences, filled), self._tagger.template, False)
        tagged = self._tagger.tag(blocks, arguments.threads(threads), request)

        def results() -> Iterator[list[Item]]:
            for found in tagged:
                for result in results_of(*found):
                    while not filled.popleft():
                        yield of_empty()
                    yield result
            yield from (of_empty() for _ in filled)

        return results()

    def _labels_of(self, sentences: Sentences, decoded: Decoded) -> list[list[str]]:
        return _split(self._names.take(decoded.labels).tolist(), sentences.offsets)

    def _marginals_of(self, sentences: Sentences, decoded: Decoded) -> list[list[dict[str, float]]]:
        assert decoded.marginals is not None
        rows = [dict(zip(self.labels, row, strict=True)) for row in decoded.marginals.tolist()]
        return _split(rows, sentences.offsets)

    def _nbest_of(self, _: Sentences, decoded: Decoded) -> list[list[Labelling]]:
        ranking = decoded.nbest
        assert ranking is not None
        paths = _split(self._names.take(ranking.labels).tolist(), ranking.offsets)
        return _split([*map(Labelling, paths, ranking.probabilities.tolist())], ranking.sentences)


def _are_sentences(tokens: Any) -> bool:
    """A token may have spare columns, so a sentence would pass for one, and get one label."""
    if not isinstance(tokens, list | tuple) or not tokens or isinstance(tokens[0], str):
        return False
    return len({len(token) for token in tokens if isinstance(token, list | tuple)}) > 1


def _split(items: list[Item], offsets: Offsets) -> list[list[Item]]:
    return [items[start:end] for start, end in pairwise(offsets.tolist())]


def _noted(sentences: Iterable[Any], filled: deque[bool]) -> Iterator[Any]:
    """Pass sentences on, noting in `filled` whether each has tokens."""
    for sentence in sentences:
        if isinstance(sentence, Iterable) and not isinstance(sentence, Sized):
            sentence = list(sentence)
        filled.append(isinstance(sentence, Sized) and len(sentence) > 0)
        yield sentence
