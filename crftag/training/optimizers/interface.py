"""What an optimiser is given besides the objective, and what it yields."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import dataclass, field
from typing import NamedTuple

from crftag.kernels.arrays import Array, Floats
from crftag.kernels.batch import Batch


class Examples(NamedTuple):
    """The training sentences, and how often each row of state and transition features occurs."""

    batch: Batch
    state_counts: Array
    transition_counts: Array


class MarginOptions(NamedTuple):
    """The parameters of `pa` and of `arow`, with CRFsuite's names and defaults."""

    pa_type: int = 1
    c: float = 1.0
    error_sensitive: bool = True
    averaging: bool = True
    variance: float = 1.0
    gamma: float = 1.0


@dataclass(frozen=True, eq=False)
class Run:
    """examples: None if the corpus is on a cluster.
    warm: the initial weights come from a trained model.
    history: the number of corrections that L-BFGS keeps.
    """

    examples: Examples | None
    warm: bool
    passes: int
    seed: int
    tolerance: float
    history: int
    margin: MarginOptions = field(default_factory=MarginOptions)


@dataclass(frozen=True, eq=False)
class Step:
    """The current weights, which the optimiser goes on to change in place.

    objective: None in the middle of a pass. It is exact only if there is a gradient.
    stop_reason: set on the last step of an optimiser that stops by its own rule.
    gradient: of the objective without its L1 term, if the optimiser computes it.
    """

    values: Floats
    method: str
    objective: float | None = None
    stop_reason: str | None = None
    gradient: Floats | None = None


Steps = Generator[Step, None, None]
