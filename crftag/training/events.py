"""What training reports as it goes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from crftag.model.parameters import Parameters


@dataclass(frozen=True)
class Reading:
    """The sentences and tokens that have been read so far."""

    sentences: int
    tokens: int


@dataclass(frozen=True)
class Ready:
    """The corpus has been read, and the optimiser is about to start.

    weights: how many can be learnt. passes: how many will be made, if that is known.
    collision_rate: the share of features that share a row, under `hash_bits`.
    """

    sentences: int
    tokens: int
    labels: int
    scheme: str
    learnt_scheme: str
    features: int
    weights: int
    passes: int | None
    collision_rate: float


@dataclass(frozen=True)
class Iteration:
    """One pass over the corpus is done.

    method: `lbfgs`, `sgd` or `perceptron`. L-BFGS starts from a few passes of SGD.
    objective: exact for `lbfgs`; otherwise summed during the pass, while the weights moved.
    dev_score: span F1 on the dev set, or accuracy where labels are not spans.
    """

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


Event = Reading | Ready | Iteration
Progress = Callable[[Event], object]
