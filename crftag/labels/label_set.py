"""The labels of a model."""

from __future__ import annotations

from dataclasses import dataclass

from crftag.labels import schemes


@dataclass(frozen=True)
class LabelSet:
    """A model may learn spans in one scheme, such as IOBES, and report them in the corpus's.

    learnt: the labels of the lattice, in `learnt_scheme`. The weights are in this order.
    corpus: the labels of the training corpus, in `scheme`.
    """

    learnt: tuple[str, ...]
    corpus: tuple[str, ...]
    scheme: str
    learnt_scheme: str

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
