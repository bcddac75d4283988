"""When L-BFGS is close enough to the minimum."""

from __future__ import annotations

WINDOW = 5
SLOWEST = 0.95


class Convergence:
    """Estimates how far the objective still is above its minimum, from how its decreases shrink.

    If each window of iterations gains r times what the one before did, and the last gained d, then
    d · r / (1 − r) is left. Slow progress therefore asks for smaller decreases than fast progress.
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
        # A long run is a slow one, and its trend shows only over a longer window.
        window = max(WINDOW, len(decreases) // 3)
        if len(decreases) < 2 * window:
            return False
        last, earlier = sum(decreases[-window:]), sum(decreases[-2 * window : -window])
        ratio = min(last / earlier, SLOWEST)
        return last * max(1.0, ratio / (1 - ratio)) <= self._tolerance * max(objective, 1e-2)
