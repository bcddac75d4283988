"""The labels of a model."""

from __future__ import annotations

import numpy as np

from crftag.frozen import dataclass
from crftag.kernels.arrays import offsets_of
from crftag.kernels.weights import Members
from crftag.labels import schemes


@dataclass(frozen=True)
class LabelSet:
    """A model may learn spans in one scheme, such as IOBES, and report them in the corpus's.

    learnt: the labels of the lattice, in `learnt_scheme`. The weights are in this order.
    corpus: the labels of the training corpus, in `scheme`.
    parts: for each learnt label, the parts whose weights it shares; empty if no label has any.
    parts_rule: how a label is split into them. It is `none` if the caller split the labels.
    """

    learnt: tuple[str, ...]
    corpus: tuple[str, ...]
    scheme: str
    learnt_scheme: str
    parts: tuple[tuple[str, ...], ...] = ()
    parts_rule: str = "none"

    @property
    def part_names(self) -> tuple[str, ...]:
        """The distinct parts, in the order of their weights."""
        return tuple(dict.fromkeys(part for parts in self.parts for part in parts))

    @property
    def members(self) -> Members:
        numbers = {name: number for number, name in enumerate(self.part_names)}
        ids = np.array([numbers[part] for parts in self.parts for part in parts], np.int32)
        return Members(offsets_of([len(parts) for parts in self.parts]).astype(np.int32), ids)

    @property
    def outside(self) -> list[int]:
        """The learnt labels that mark no span. Where labels are not spans, that is `O` alone."""
        scheme = self.learnt_scheme
        return [
            label
            for label, name in enumerate(self.learnt)
            if (name == "O" if scheme == "none" else not schemes.parse(name, scheme))
        ]

    @property
    def has_spans_and_gaps(self) -> bool:
        return self.scheme != "none" and 0 < len(self.outside) < len(self.learnt)

    @staticmethod
    def of(names: tuple[str, ...], scheme: str = "none") -> LabelSet:
        """Return labels that are learnt as the corpus has them."""
        return LabelSet(names, names, scheme, scheme)
