"""The optimisers' steps on whole weight vectors: float32 values, with sums in float64.

BLAS would do some of these, but the order of its sums depends on its threads.
"""

from __future__ import annotations

import numpy as np

from crftag.kernels.arrays import Array, Floats

LEAST_PIVOT = 1e-4  # of its element of the diagonal


def dot(a: Floats, b: Floats) -> float:
    return float(np.add.reduce(a * b, dtype=np.float64))


def multiply(out: Floats, factor: float, a: Floats, b: Floats, against: Floats) -> float:
    """Set out = factor · a ⊙ b, and return out · against. `out` may be `a` or `b`."""
    np.multiply(np.float32(factor) * a, b, out=out)
    return dot(out, against)


def combine(
    out: Floats, a: Floats, factor: float, b: Floats, against: Floats | None = None
) -> float:
    """Set out = a + factor · b, and return out · against (or 0). `out` may be `a` or `b`."""
    np.add(a, np.float32(factor) * b, out=out)
    return 0.0 if against is None else dot(out, against)


def penalize(
    gradient: Floats, weights: Floats, l2: float, trainable: Floats
) -> tuple[float, float]:
    """Set gradient = (gradient + 2 · l2 · θ) ⊙ trainable, and return Σ|θ| and Σθ²."""
    gradient += np.float32(2 * l2) * weights
    gradient *= trainable
    return float(np.add.reduce(np.abs(weights), dtype=np.float64)), dot(weights, weights)


def pseudo_gradient(out: Floats, gradient: Floats, weights: Floats, l1: float) -> None:
    """Set out to the subgradient of least magnitude once l1 · Σ|θ| is added."""
    at_zero = gradient - np.clip(gradient, -l1, l1)
    out[:] = np.where(weights == 0, at_zero, gradient + np.float32(l1) * np.sign(weights))


def step_in_orthant(
    out: Floats, weights: Floats, step: float, direction: Floats, slope: Floats
) -> float:
    """Set out = θ + step · direction, but to 0 wherever that leaves the orthant of θ.

    A weight at zero may only go down the pseudo-gradient `slope`. Returns slope · (out − θ).
    """
    moved = weights + np.float32(step) * direction
    orthant = np.where(weights == 0, -slope, weights)
    out[:] = np.where(np.sign(moved) == np.sign(orthant), moved, 0)
    return dot(slope, out - weights)


def cap(diagonal: Floats, change: Floats, product: float) -> None:
    """Lower each element of `diagonal` to at most product / change²."""
    squares = change * change
    np.divide(product, squares, out=diagonal, where=diagonal * squares > product)


def factorize(matrix: Floats, diagonal: Floats) -> bool:
    """Set the lower triangle and the diagonal of `matrix` to those of C, where A = C Cᵀ.

    A is symmetric. It has that `diagonal`, and above it the elements of `matrix`. Return False,
    with C unfinished, unless it is positive definite by a margin that single precision can hold.
    """
    for j in range(len(matrix)):
        matrix[j, j], matrix[j + 1 :, j] = diagonal[j], matrix[j, j + 1 :]
        matrix[j:, j] -= (matrix[j:, :j] * matrix[j, :j]).sum(axis=1)
        if not matrix[j, j] > LEAST_PIVOT * diagonal[j]:
            return False
        matrix[j:, j] /= np.sqrt(matrix[j, j])
    return True


def solve(factor: Floats, vector: Floats) -> None:
    """Set vector = A⁻¹ vector, given what `factorize` has made of A."""
    from scipy.linalg import cho_solve

    vector[:] = cho_solve((factor, True), vector, check_finite=False)


def shrink(weights: Floats, rates: Floats, amount: float) -> None:
    """Set θ /= 1 + amount · rates: an implicit step down amount · Σθ² / 2."""
    weights /= 1 + np.float32(amount) * rates


def truncate(weights: Floats, rates: Floats, owed: float, paid: Floats) -> None:
    """Apply a cumulative L1 penalty (Tsuruoka, Tsujii and Ananiadou, 2009).

    Each weight moves towards zero, and not past it, by what it owes in all, owed · rates, less
    the moves that the penalty has made so far, which `paid` sums with their signs.
    """
    sign = np.sign(weights)
    debt = np.float32(owed) * rates + sign * paid
    moved = sign * np.maximum(np.abs(weights) - debt, 0)
    paid += moved - weights
    weights[:] = moved


def unpack(out: Floats, used: Array, codes: Array, common: Floats, rare: Floats) -> bool:
    """Write packed values into zeros, and return whether the arrays fit together.

    used: a bit for each place, the lowest first. codes: a byte for each bit that is set. A code is
    the position of a value among the 255 `common` ones, or 255 for the next of the `rare` ones.
    """
    if len(used) != -(-len(out) // 8) or len(common) != 255:
        return False
    places, is_rare = np.flatnonzero(np.unpackbits(used, bitorder="little")), codes == 255
    if (len(places), is_rare.sum()) != (len(codes), len(rare)) or (places >= len(out)).any():
        return False
    out[places] = common.take(codes, mode="clip")
    out[places[is_rare]] = rare
    return True
