"""L-BFGS, and its orthant-wise form (OWL-QN) for L1."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from crftag import kernels
from crftag.kernels.arrays import Floats
from crftag.training.optimizers import LBFGS_HISTORY, sgd
from crftag.training.optimizers.initial_hessian import InitialHessian
from crftag.training.optimizers.interface import Run, Step
from crftag.training.optimizers.objective import Objective
from crftag.training.optimizers.real_values import RealValues
from crftag.training.optimizers.threads import Threads

SGD_EPOCHS = 8
EXACT_UNTIL = 0.1  # of the first objective, in a pruned run that cannot start with SGD
# The curvature is estimated again after so many iterations, or at this fraction of the objective.
REFRESH, STALE = 30, 0.4
SUFFICIENT_DECREASE = 1e-4
MAX_TRIALS = 20
# A pruned objective jumps a little whenever a beam changes. Once only a short step helps, the jumps
# are as large as what is left to gain.
MAX_PRUNED_TRIALS = 3
ROUNDING = 2e-7  # the single-precision rounding error of the objective, at most, per token
# The least iterations in a window, and the windows in a long run, whose trend is slower to show.
# Among weights that the labels' blocks leave out, fast directions hide slow ones for longer.
WINDOWS, SHORT_WINDOWS = (5, 7), (3, 10)
SLOWEST = 0.95


class _Correction(NamedTuple):
    """A step s, the change y that it made in the gradient, and s · y."""

    step: Floats
    change: Floats
    product: float


@dataclass(eq=False)
class _Point:
    values: Floats
    gradient: Floats
    objective: float = 0.0

    def step(self, stop_reason: str | None = None) -> Step:
        return Step(self.values, "lbfgs", self.objective, stop_reason, self.gradient)


def optimize(objective: Objective, values: Floats, run: Run) -> Iterator[Step]:
    """Start with SGD, which gets near the minimum in a few passes, and finish with L-BFGS."""
    real = RealValues.of(objective)
    if run.examples is not None and not run.warm:
        # The first pass of L-BFGS only evaluates, so a run of one pass is left to SGD.
        epochs = min(SGD_EPOCHS, max(run.passes // 2, 1))
        for step in sgd.descend(objective, values, replace(run, passes=epochs), real):
            yield replace(step, stop_reason=None)
    elif objective.beam and not run.warm:
        # While all labels score alike a beam is arbitrary, and its gradient does not lead downhill.
        enough = None
        exact = replace(objective, beam=0)
        for step in minimize(exact, values, run.tolerance, run.history, real):
            yield replace(step, stop_reason=None)
            assert step.objective is not None
            values, enough = step.values, enough or EXACT_UNTIL * step.objective
            if step.objective < enough:
                break
    yield from minimize(objective, values, run.tolerance, run.history, real)


def minimize(
    objective: Objective,
    values: Floats,
    tolerance: float,
    history_size: int = LBFGS_HISTORY,
    real: RealValues | None = None,
) -> Iterator[Step]:
    """Yield a step for each iteration, the first at `values` itself."""
    zeros, over, vectors = objective.shape.zeros, objective.threads.over, kernels.vectors
    flat = objective.flat_directions
    if objective.l1 or not (flat and flat.is_free(objective.trainable)):
        flat = None  # With L1 the minimum in those directions has no closed form.
    if flat:
        flat.project(values)
    point, initial = _Point(values, zeros()), InitialHessian(objective, real)
    point.objective = objective(point.values, point.gradient, initial.diagonal)
    # The curvatures of the bigrams and starts are probabilities that sum to 1 at each token.
    tokens = sum(float(part.sum()) for part in objective.shape.split(initial.diagonal)[:2])
    yield point.step()
    initial.invert(point.values)
    direction = zeros()
    pseudo_gradient = zeros() if objective.l1 else None
    history: deque[_Correction] = deque()
    is_covered = initial.has_label_blocks and not objective.shape.transition_rows
    convergence = Convergence(tolerance, SHORT_WINDOWS if is_covered else WINDOWS)
    estimated_at, due = point.objective, REFRESH

    while True:
        slope = point.gradient
        if pseudo_gradient is not None:
            slope = pseudo_gradient
            over(vectors.pseudo_gradient, slope, point.gradient, point.values, objective.l1)
        _ascent(direction, slope, history, initial, objective.threads)
        if flat:
            flat.project(direction)
        # The oldest correction is no longer needed, so the trial takes its arrays.
        is_full = len(history) == history_size
        trial = _Point(*history.popleft()[:2]) if is_full else _Point(zeros(), zeros())
        refreshing = convergence.iterations >= due or point.objective < STALE * estimated_at
        search = _LineSearch(objective, slope, direction, ROUNDING * (tokens + 5 * point.objective))
        decrease = search.run(point, trial, initial.diagonal if refreshing else None)
        if refreshing:
            current = point if decrease is None else trial
            initial.invert(current.values)
            estimated_at, due = current.objective, convergence.iterations + REFRESH
            for pair in history:
                initial.learn(pair.change, pair.product)
        if decrease is None:
            if history:
                history.clear()
                continue
            # Not even steepest descent helps: this is the minimum, to single precision.
            yield point.step("converged")
            return
        point, pair = trial, _correction(point, trial, objective)
        if pair.product > 0:
            history.append(pair)
            initial.learn(pair.change, pair.product)
        done = convergence.reached(point.objective, decrease)
        yield point.step("converged" if done else None)
        if done:
            return


class Convergence:
    """Estimates how far the objective still is above its minimum, from how its decreases shrink.

    If each window of iterations gains r times what the one before did, and the last gained d, then
    d · r / (1 − r) is left. Progress tends to slow down more than that, so the estimate is never
    less than what the last two windows gained.
    """

    def __init__(self, tolerance: float, windows: tuple[int, int] = WINDOWS) -> None:
        self._tolerance = tolerance
        self._shortest, self._windows = windows
        self._decreases: list[float] = []

    @property
    def iterations(self) -> int:
        return len(self._decreases)

    def reached(self, objective: float, decrease: float) -> bool:
        decreases = self._decreases
        decreases.append(decrease)
        window = max(self._shortest, len(decreases) // self._windows)
        if len(decreases) < 2 * window:
            return False
        last, earlier = sum(decreases[-window:]), sum(decreases[-2 * window : -window])
        ratio = min(last / earlier, SLOWEST)
        left = max(last * ratio / (1 - ratio), last + earlier)
        return left <= self._tolerance * max(objective, 1e-2)


def _ascent(
    out: Floats,
    slope: Floats,
    history: deque[_Correction],
    initial: InitialHessian,
    threads: Threads,
) -> None:
    """Set out = H · slope by the two-loop recursion. Each update also takes the next product."""
    dot = partial(threads.over, kernels.vectors.dot)
    combine = partial(threads.over, kernels.vectors.combine)
    if not history:
        initial.multiply(out, 1.0, slope, slope)
        out /= max(1.0, dot(out, out) ** 0.5)
        return
    last = history[-1]
    gamma = last.product / max(initial.multiply(out, 1.0, last.change, last.change), 1e-30)

    pairs, alphas, source = list(history), [], slope
    product = dot(slope, last.step)
    for number in reversed(range(len(pairs))):
        alphas.append(product / pairs[number].product)
        following = pairs[number - 1].step if number else None
        product = combine(out, source, -alphas[-1], pairs[number].change, following)
        source = out
    product = initial.multiply(out, gamma, out, pairs[0].change)
    for number, pair in enumerate(pairs):
        following = pairs[number + 1].change if number + 1 < len(pairs) else None
        factor = alphas.pop() - product / pair.product
        product = combine(out, out, factor, pair.step, following)


class _LineSearch(NamedTuple):
    """A line search against `ascent`. Changes in the objective below `noise` are rounding error."""

    objective: Objective
    slope: Floats
    ascent: Floats
    noise: float

    def run(self, point: _Point, trial: _Point, curvature: Floats | None) -> float | None:
        """Backtrack until `trial` is low enough, and return the decrease; None if it never is."""
        length = 1.0
        for _ in range(MAX_PRUNED_TRIALS if self.objective.beam else MAX_TRIALS):
            expected = self._move(point, trial, length)
            trial.objective = self.objective(trial.values, trial.gradient, curvature)
            if not expected > 0:
                return None
            decrease = point.objective - trial.objective
            if abs(decrease) < self.noise:
                # The gradients are still exact enough to tell: integrate by the trapezoid rule.
                ends = trial.values, point.values, trial.gradient, point.gradient
                bend = self.objective.threads.over(_product_of_differences, *ends)
                decrease = expected - bend / 2
            if decrease >= SUFFICIENT_DECREASE * expected:
                return decrease
            # Move to the minimum of the interpolating parabola.
            best = expected / (2 * (expected - decrease))
            length *= min(best, 0.5) if best > 0.1 else 0.1
        return None

    def _move(self, point: _Point, trial: _Point, length: float) -> float:
        """Set the trial's weights, and return the decrease that the slope predicts."""
        vectors, over = kernels.vectors, self.objective.threads.over
        if self.objective.l1:
            arguments = trial.values, point.values, -length, self.ascent, self.slope
            return -float(over(vectors.step_in_orthant, *arguments))
        over(vectors.combine, trial.values, point.values, -length, self.ascent)
        return length * float(over(vectors.dot, self.slope, self.ascent))


def _product_of_differences(a: Floats, b: Floats, c: Floats, d: Floats) -> float:
    return kernels.vectors.dot(a - b, c - d)


def _correction(old: _Point, new: _Point, objective: Objective) -> _Correction:
    """Return the correction between two points, in the old one's arrays."""
    step, change = old.values, old.gradient
    combine = partial(objective.threads.over, kernels.vectors.combine)
    combine(step, new.values, -1.0, step)
    product = combine(change, new.gradient, -1.0, change, step)
    if objective.l1:
        # Weights held at zero are not free variables, so their gradients would mislead.
        change *= step != 0
    return _Correction(step, change, product)
