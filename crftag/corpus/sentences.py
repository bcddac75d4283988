"""The stream that every reader yields, and that training, tagging and scoring take."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from typing import TYPE_CHECKING

import numpy as np

from crftag.corpus.layout import Layout
from crftag.frozen import dataclass
from crftag.kernels.arrays import Flags, Floats, Offsets, Strings

if TYPE_CHECKING:
    from crftag.corpus.multiwords import Multiwords
    from crftag.corpus.texts import WholeTexts
    from crftag.corpus.treebank import WrittenSentence


@dataclass(frozen=True, eq=False)
class Attributes:
    """Ready-made features: those of token t are `names[offsets[t]:offsets[t + 1]]`.

    `values` is parallel to `names`; None means all ones.
    """

    offsets: Offsets
    names: Strings
    values: Floats | None = None

    def take(self, tokens: slice) -> Attributes:
        offsets = self.offsets[tokens.start : tokens.stop + 1]
        kept = slice(offsets[0], offsets[-1])
        values = None if self.values is None else self.values[kept]
        return Attributes(offsets - offsets[0], self.names.take(kept), values)


@dataclass(frozen=True, eq=False)
class Sentences:
    """S whole sentences of T tokens in all, none of them empty, as UTF-8 that is not normalised.

    offsets: (S + 1) token boundaries of the sentences.
    columns: the requested input columns, in the order requested, each of T strings.
    labels: (T) the gold labels, if the input has them.
    weights: (S) how much each sentence counts in training; None means all ones.
    documents: (S) whether each sentence starts a document; None means that none does.
    source, lines: the file's name and (T) line numbers from 1, for messages.
    given: (T) the labels that tagging must keep, if a column of them was named.
    attributes: the features of a format that holds them in place of columns.
    words: (T) the tokens to show in output and reports, whether or not a template reads them.
    texts: (S) the raw text of each sentence, if it was read as text. The `surface` is then slices
        of the same bytes.
    layout: how the file was read, which a model trained on it stores.
    whole: the texts that the sentences were split from, if a text may have several or none.
    layers: the gold labels of each of the layout's layers that the file has. Tagging reads none.
    multiwords: if the tokenizer expanded any token. Its words then count as the tokens here.
    written: (S) a treebank's sentences as they were written, if a tokenizer is to learn from them.
    """

    offsets: Offsets
    columns: tuple[Strings, ...]
    labels: Strings | None = None
    weights: Floats | None = None
    documents: Flags | None = None
    source: str | None = None
    lines: Offsets | None = None
    given: Strings | None = None
    attributes: Attributes | None = None
    words: Strings | None = None
    texts: Strings | None = None
    layout: Layout | None = None
    whole: WholeTexts | None = None
    layers: Mapping[str, Strings] = field(default_factory=dict)
    multiwords: Multiwords | None = None
    written: Sequence[WrittenSentence] | None = None

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def tokens(self) -> int:
        return int(self.offsets[-1])

    @property
    def surface(self) -> Strings | None:
        """What each token covers of its text: itself, unless it is from a multiword token."""
        return self.words if self.multiwords is None else self.multiwords.surface

    def line(self, token: int) -> int | None:
        return None if self.lines is None else int(self.lines[token])

    def char_offsets(self) -> tuple[Offsets, Offsets]:
        """Return where each token starts and ends in the text of its sentence, in code points."""
        words = self.surface
        assert self.texts is not None and words is not None
        origins = np.repeat(self.texts.starts, np.diff(self.offsets))
        if words.data.isascii():
            return words.starts - origins, words.ends - origins
        before = np.zeros(len(words.data) + 1, np.int64)
        np.cumsum(np.frombuffer(words.data, np.uint8) & 0xC0 != 0x80, out=before[1:])
        return before[words.starts] - before[origins], before[words.ends] - before[origins]

    def between(self, first: int, last: int) -> Sentences:
        """Return the sentences from `first` up to `last`, without copying their text."""
        offsets = self.offsets[first : last + 1]
        own, tokens = slice(first, last), slice(offsets[0], offsets[-1])
        return replace(
            self,
            offsets=offsets - offsets[0],
            columns=tuple(column.take(tokens) for column in self.columns),
            labels=self.labels and self.labels.take(tokens),
            weights=None if self.weights is None else self.weights[own],
            documents=None if self.documents is None else self.documents[own],
            lines=None if self.lines is None else self.lines[tokens],
            given=self.given and self.given.take(tokens),
            attributes=self.attributes and self.attributes.take(tokens),
            words=self.words and self.words.take(tokens),
            texts=self.texts and self.texts.take(own),
            whole=None,
            layers={name: labels.take(tokens) for name, labels in self.layers.items()},
            multiwords=self.multiwords and self.multiwords.take(tokens),
            written=None,
        )

    def texts_between(self, first: int, last: int) -> Sentences:
        """Return the sentences of the `whole` texts from `first` up to `last`."""
        assert self.whole is not None
        start, stop = self.whole.sentences[[first, last]].tolist()
        whole = self.whole.between(first, last, slice(self.offsets[start], self.offsets[stop]))
        return replace(self.between(start, stop), whole=whole)
