"""What training reports as it goes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from crftag.corpus.tokenizer import Tokenizer
from crftag.display import printable
from crftag.features.coverage import Coverage
from crftag.labels.label_set import LabelSet
from crftag.model.parameters import Parameters


@dataclass(frozen=True)
class ReadProgress:
    """The sentences and tokens that have been read so far."""

    sentences: int
    tokens: int


@dataclass(frozen=True)
class TrainingStarted:
    """The corpus has been read, and the optimiser is about to start.

    layouts: a description of each different way in which files were read.
    weights: how many are trainable. passes: how many will be made, if that is known.
    collision_rate: the fraction of features that share a row, under `hash_bits`.
    coverage: that of each table of word vectors.
    tokenizer: None if the model cannot tag raw text.
    notes: what reading left out or repaired, and signs that it is not as the user means.
    beam: how many labels of each token are considered; 0 is all.
    """

    sentences: int
    tokens: int
    labels: LabelSet
    layouts: tuple[str, ...]
    features: int
    weights: int
    passes: int | None
    collision_rate: float
    coverage: tuple[Coverage, ...]
    tokenizer: Tokenizer | None
    notes: tuple[str, ...]
    beam: int


@dataclass(frozen=True)
class IterationDone:
    """The fields of `crftag.Iteration`, and a function that builds the best model so far."""

    iteration: int
    method: str
    objective: float
    dev_score: float | None
    seconds: float
    snapshot: Callable[[], Parameters] = field(repr=False, compare=False)
    layer: str | None = None

    def to_json(self) -> dict[str, Any]:
        """Return the point of the learning curve, which holds no time."""
        point = {"iteration": self.iteration, "method": self.method, "objective": self.objective}
        return point if self.dev_score is None else {**point, "dev_score": self.dev_score}


@dataclass(frozen=True)
class FoldStarted:
    """The weights are learnt, and a short run begins that leaves out a part of the corpus."""

    fold: int
    folds: int
    purpose: str = "recall bias"


@dataclass(frozen=True)
class LayerStarted:
    """A model with layers begins one of them. left_out: those that the corpus lacks."""

    name: str
    number: int
    layers: int
    left_out: tuple[str, ...]

    @property
    def note(self) -> str:
        """What to say once about the layers that are left out, if anything."""
        if not self.left_out or self.number > 1:
            return ""
        *others, last = self.left_out
        names = f"{', '.join(others)} or {last}" if others else last
        return f"The corpus has no {printable(names)}, so the model has none."


@dataclass(frozen=True)
class LayerDone:
    """result: as in `Parameters.training`."""

    name: str
    layers: int
    result: Mapping[str, Any]


@dataclass(frozen=True)
class TokenizerStarted:
    """A tokenizer is about to be learnt. notes: what the treebank lacks for that."""

    sentences: int
    notes: tuple[str, ...]


Event = (
    ReadProgress
    | TokenizerStarted
    | TrainingStarted
    | IterationDone
    | FoldStarted
    | LayerStarted
    | LayerDone
)
Progress = Callable[[Event], object]
