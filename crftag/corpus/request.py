"""What a caller wants of a file."""

from __future__ import annotations

from typing import Literal, NamedTuple

from crftag.corpus.layout import Layout
from crftag.corpus.options import ReadOptions
from crftag.corpus.sentences import Column

Labels = Literal["required", "optional", "scored", "predicted"]


class Request(NamedTuple):
    """The arguments of `reading.read`, which tells what each means."""

    options: ReadOptions
    columns: tuple[Column, ...]
    labels: Labels
    trained: Layout | None
    known: frozenset[str]

    @property
    def tagging(self) -> bool:
        """Whether labels may be absent. Only the first sentence may then settle the layout."""
        return self.labels == "optional"
