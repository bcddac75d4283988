"""What training reports as it goes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from crftag.corpus.tokenizer import Tokenizer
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

    def to_json(self) -> dict[str, Any]:
        """Return the point of the learning curve, which holds no time."""
        point = {"iteration": self.iteration, "method": self.method, "objective": self.objective}
        return point if self.dev_score is None else {**point, "dev_score": self.dev_score}


@dataclass(frozen=True)
class FoldStarted:
    """The weights are learnt, and a short run begins that helps to choose the recall bias."""

    fold: int
    folds: int


Event = ReadProgress | TrainingStarted | IterationDone | FoldStarted
Progress = Callable[[Event], object]
