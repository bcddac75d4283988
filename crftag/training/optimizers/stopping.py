"""When L-BFGS is close enough to the minimum."""

from __future__ import annotations

SHORTEST_WINDOW = 5
WINDOWS_IN_A_RUN = 7  # a long run is a slow one, and its trend shows only over a longer window
SLOWEST = 0.95


class Convergence:
    """Estimates how far the objective still is above its minimum, from how its decreases shrink.

    If each window of iterations gains r times what the one before did, and the last gained d, then
    d · r / (1 − r) is left. Progress tends to slow down more than that, so the estimate is never
    less than what the last two windows gained.
    """

    def __init__(self, tolerance: float) -> None:
        self._tolerance = tolerance
        self._decreases: list[float] = []

    @property
    def iterations(self) -> int:
        return len(self._decreases)

    def reached(self, objective: float, decrease: float) -> bool:
        decreases = self._decreases
        decreases.append(decrease)
        window = max(SHORTEST_WINDOW, len(decreases) // WINDOWS_IN_A_RUN)
        if len(decreases) < 2 * window:
            return False
        last, earlier = sum(decreases[-window:]), sum(decreases[-2 * window : -window])
        ratio = min(last / earlier, SLOWEST)
        left = max(last * ratio / (1 - ratio), last + earlier)
        return left <= self._tolerance * max(objective, 1e-2)
