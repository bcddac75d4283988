"""What every reader yields, and all that features and scores ever see of a file."""

from __future__ import annotations

from dataclasses import dataclass

from crftag.kernels.arrays import Flags, Floats, Offsets, Strings


@dataclass(frozen=True, eq=False)
class Attributes:
    """Ready-made features: those of token t are `names[offsets[t]:offsets[t + 1]]`.

    `values` runs beside `names`; None means all ones.
    """

    offsets: Offsets
    names: Strings
    values: Floats | None = None


@dataclass(frozen=True, eq=False)
class Sentences:
    """S whole sentences of T tokens in all, none of them empty, as UTF-8 that is not normalised.

    offsets: (S + 1) token boundaries of the sentences.
    columns: the wanted input columns, in the order asked for, each of T strings.
    labels: (T) the gold labels, if the input has them.
    weights: (S) how much each sentence counts in training; None means all ones.
    documents: (S) whether each sentence opens a document; None means that none does.
    source, lines: the file's name and (T) line numbers from 1, for messages.
    given: (T) the column of labels that tagging is to keep, if one was named.
    attributes: the features of a format that holds them in place of columns.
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

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def tokens(self) -> int:
        return int(self.offsets[-1])

    def line(self, token: int) -> int | None:
        return None if self.lines is None else int(self.lines[token])
