import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from crftag import kernels
from crftag.kernels.native import vectors as native
from crftag.kernels.reference import vectors as reference
from tests.kernels.oracle import seeds

CALLS = {
    "dot": lambda a, b, c, d: (a, b),
    "multiply": lambda a, b, c, d: (a, -0.7, a, b, c),
    "cap": lambda a, b, c, d: (a, b, 0.3),
    "combine": lambda a, b, c, d: (a, b, -0.7, a, c),
    "penalize": lambda a, b, c, d: (a, b, 0.3, c),
    "pseudo_gradient": lambda a, b, c, d: (a, b, c, 0.5),
    "step_in_orthant": lambda a, b, c, d: (a, b, -0.5, c, d),
    "shrink": lambda a, b, c, d: (a, np.abs(b), 0.4),
    "truncate": lambda a, b, c, d: (a, np.abs(b), 0.4, c),
}


@pytest.mark.parametrize("name", CALLS)
@given(rng=seeds, size=st.sampled_from([1, 31, 32, 513, 2000]))
def test_twins_agree(name, rng, size):
    ours = (rng.normal(size=(4, size)) * (rng.random((4, size)) < 0.7)).astype(np.float32)
    theirs = ours.copy()
    got = getattr(native, name)(*CALLS[name](*ours))
    wanted = getattr(reference, name)(*CALLS[name](*theirs))
    assert_allclose(got or 0, wanted or 0, rtol=1e-5, atol=1e-4)
    assert_allclose(ours, theirs, atol=1e-5)


def floats(*values):
    return np.array(values, np.float32)


@given(rng=seeds, size=st.sampled_from([1, 2, 33, 70]))
def test_a_factor_solves_its_system_and_keeps_the_matrix(kernel_set, rng, size):
    root, vector = rng.normal(size=(size, 5)), rng.normal(size=size).astype(np.float32)
    matrix = root @ root.T + np.eye(size)
    factor = np.triu(matrix, 1).astype(np.float32)
    for added in (0, 3):
        solved, diagonal = vector.copy(), matrix.diagonal().astype(np.float32) + added
        assert kernels.vectors.factorize(factor, diagonal)
        kernels.vectors.solve(factor, solved)
        assert_allclose((matrix + added * np.eye(size)) @ solved, vector, atol=1e-4)


@pytest.mark.parametrize("corner", [1, 2, np.nan])
def test_only_a_positive_definite_matrix_has_a_factor(kernel_set, corner):
    assert not kernels.vectors.factorize(floats([0, corner], [0, 0]), floats(1, 1))


def test_a_long_sum_keeps_double_precision(kernel_set):
    tenths = np.full(3_000_000, 0.1, np.float32)
    expected = 3_000_000 * float(tenths[0])
    assert kernels.vectors.dot(tenths, np.ones_like(tenths)) == pytest.approx(expected, rel=3e-7)


def test_the_l1_penalty_holds_a_weight_at_zero_until_the_gradient_beats_it(kernel_set):
    out = floats(0, 0, 0, 0)
    kernels.vectors.pseudo_gradient(out, floats(0.5, -3, 2, 2), floats(0, 0, 1, -1), 1.0)
    assert out.tolist() == [0, -2, 3, 1]
    kernels.vectors.step_in_orthant(
        out, floats(1, 1, 0, 0), 1, floats(-2, 1, 1, 1), floats(1, 1, 1, -1)
    )
    assert out.tolist() == [0, 2, 0, 1]


def test_a_cumulative_penalty_collects_what_a_weight_at_zero_could_not_pay(kernel_set):
    weights, paid, rates = floats(0.25, -3), floats(0, 0), floats(1, 1)
    kernels.vectors.truncate(weights, rates, 1.0, paid)
    assert weights.tolist() == [0, -2]
    weights[0] = 5
    kernels.vectors.truncate(weights, rates, 2.0, paid)
    assert weights.tolist() == [3.25, -1]
