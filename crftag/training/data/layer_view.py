"""A corpus of several layers, as one of them is trained on it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from crftag import kernels
from crftag.corpus.layout import Layout, names_lemmas
from crftag.corpus.sentences import Sentences
from crftag.errors import CorpusError
from crftag.kernels.arrays import Ids, Strings
from crftag.model.lemmas import Lemmatizer
from crftag.normalization import nfc


@dataclass
class LayerCounts:
    """What a first pass finds.

    layout: that of the first file.
    labels: the distinct labels of each layer that is not of lemmas.
    lemmas: the counts of (word, lemma) of each that is.
    """

    layout: Layout | None = None
    labels: dict[str, dict[str, None]] = field(default_factory=dict)
    lemmas: dict[str, Counter[tuple[str, str]]] = field(default_factory=dict)

    def add(self, sentences: Sentences) -> Sentences:
        if len(sentences):
            self._add_layout(sentences.layout, sentences.source)
        for name, labels in sentences.layers.items():
            if names_lemmas(name):
                assert sentences.words is not None
                pairs = zip(map(nfc, sentences.words.to_texts()), labels.to_texts(), strict=True)
                self.lemmas.setdefault(name, Counter()).update(pairs)
            else:
                distinct = kernels.text.intern(labels)[1].to_texts()
                self.labels.setdefault(name, {}).update(dict.fromkeys(distinct))
        return sentences

    def merge(self, later: LayerCounts, source: str) -> None:
        if later.layout is not None:
            self._add_layout(later.layout, source)
        for name, labels in later.labels.items():
            self.labels.setdefault(name, {}).update(labels)
        for name, pairs in later.lemmas.items():
            self.lemmas.setdefault(name, Counter()).update(pairs)

    def _add_layout(self, layout: Layout | None, source: str | None) -> None:
        self.layout = self.layout or layout
        if layout is not None and self.layout is not None:
            check_same_layers(self.layout, layout, source)

    def values(self, name: str) -> set[str]:
        return {*self.labels.get(name, ()), *(lemma for _, lemma in self.lemmas.get(name, ()))}


def check_same_layers(first: Layout, other: Layout, source: str | None) -> None:
    ours, theirs = ([x.name for x in each.layers if x.place is not None] for each in (first, other))
    if ours != theirs:
        raise CorpusError(
            f"it has the layers {', '.join(theirs) or 'of one plain column'},"
            f" and the corpus starts with {', '.join(ours)}",
            "Give files with the same columns, or name the layers, as in pos=2,ner=3.",
            source,
        )


class Predicted(NamedTuple):
    """An earlier layer's labels for the tokens of a corpus: `names[ids[t]]`."""

    names: Sequence[str]
    ids: Ids
    lemmas: Lemmatizer | None

    def column(self, sentences: Sentences, first: int) -> Strings:
        ids = self.ids[first : first + sentences.tokens]
        if len(ids) < sentences.tokens:
            problem = "the corpus has changed"
            raise CorpusError(problem, "Leave it alone during training.", sentences.source)
        if self.lemmas is None:
            return Strings.from_texts(self.names).take(ids)
        assert sentences.words is not None
        lemmas, places = self.lemmas.lemmas(sentences.words, self.names, ids)
        return Strings.from_texts(lemmas).take(places)


@dataclass(frozen=True, eq=False)
class LayerView:
    """name: the layer whose labels are the gold ones. lemmas: turns them into edits.

    inputs: which of the columns that were read are inputs. The others hold gold labels.
    earlier: the columns that follow those.
    """

    name: str
    inputs: tuple[int, ...]
    earlier: tuple[Predicted, ...]
    lemmas: Lemmatizer | None

    def of(self, stream: Iterable[Sentences], first: int = 0) -> Iterator[Sentences]:
        """first: how many tokens of the corpus precede the stream."""
        for sentences in filter(len, stream):
            labels = sentences.layers[self.name]
            if self.lemmas is not None:
                assert sentences.words is not None
                labels = self.lemmas.labels(sentences.words, labels)
            inputs = (sentences.columns[at] for at in self.inputs)
            columns = (*inputs, *(each.column(sentences, first) for each in self.earlier))
            yield replace(sentences, columns=columns, labels=labels, layers={})
            first += sentences.tokens

    def between(self, first: int, last: int) -> LayerView:
        """Return the view of the tokens from `first` up to `last`."""
        earlier = tuple(each._replace(ids=each.ids[first:last]) for each in self.earlier)
        return replace(self, earlier=earlier)
