"""What an optimiser yields: they are generators, so that one loop reports and stops them all."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import dataclass

from crftag.kernels.arrays import Floats


@dataclass(frozen=True, eq=False)
class Step:
    """The weights so far, which the optimiser will go on to change in place.

    objective: None in the middle of a pass. It is exact only for L-BFGS.
    stop_reason: set on the last step of an optimiser that has finished by its own rule.
    gradient: that of the objective without its L1 term, where the optimiser knows it.
    """

    values: Floats
    method: str
    objective: float | None = None
    stop_reason: str | None = None
    gradient: Floats | None = None


Steps = Generator[Step, None, None]
