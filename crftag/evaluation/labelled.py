"""Sentences with gold and predicted labels: the input of all scoring."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from crftag import kernels
from crftag.corpus.sentences import Sentences
from crftag.kernels.arrays import Flags, Ids, Strings


class LabelIds(NamedTuple):
    """The label of token t is `names[ids[t]]`."""

    names: Sequence[str]
    ids: Ids

    @staticmethod
    def of(strings: Strings) -> LabelIds:
        ids, distinct = kernels.text.intern(strings)
        return LabelIds(distinct.to_texts(), ids)


@dataclass(frozen=True, eq=False)
class Labelled:
    """known: (T) whether a model saw each word in training."""

    sentences: Sentences
    gold: LabelIds
    predicted: LabelIds
    known: Flags | None = None

    def between(self, first: int, last: int) -> Labelled:
        """Return the sentences from `first` up to `last`."""
        tokens = slice(self.sentences.offsets[first], self.sentences.offsets[last])
        return Labelled(
            self.sentences.between(first, last),
            LabelIds(self.gold.names, self.gold.ids[tokens]),
            LabelIds(self.predicted.names, self.predicted.ids[tokens]),
            None if self.known is None else self.known[tokens],
        )
