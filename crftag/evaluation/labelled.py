"""Sentences with gold and predicted labels: what every source of predictions is turned into."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from crftag import kernels
from crftag.kernels.arrays import Flags, Ids, Offsets, Strings


class Labels(NamedTuple):
    """The label of token t is `names[ids[t]]`."""

    names: Sequence[str]
    ids: Ids

    @staticmethod
    def of(strings: Strings) -> Labels:
        ids, distinct = kernels.text.intern(strings)
        return Labels(distinct.to_texts(), ids)


@dataclass(frozen=True, eq=False)
class Labelled:
    """S whole sentences of T tokens in all, none of them empty.

    offsets: (S + 1) token boundaries of the sentences.
    words, source, lines: (T) the tokens and where they are, for examples and messages.
    known: (T) whether a model met the word in training.
    """

    offsets: Offsets
    gold: Labels
    predicted: Labels
    words: Strings | None = None
    source: str | None = None
    lines: Offsets | None = None
    known: Flags | None = None

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def tokens(self) -> int:
        return int(self.offsets[-1])

    def line(self, token: int) -> int | None:
        return None if self.lines is None else int(self.lines[token])

    def cut(self, start: int, stop: int) -> Labelled:
        """Return the sentences from `start` up to `stop`."""
        offsets = self.offsets[start : stop + 1]
        tokens = slice(offsets[0], offsets[-1])
        return Labelled(
            offsets - offsets[0],
            Labels(self.gold.names, self.gold.ids[tokens]),
            Labels(self.predicted.names, self.predicted.ids[tokens]),
            None if self.words is None else self.words.take(tokens),
            self.source,
            None if self.lines is None else self.lines[tokens],
            None if self.known is None else self.known[tokens],
        )
