"""The blocks of the initial Hessian, against finite differences, and what they save."""

from dataclasses import replace

import numpy as np
import pytest

from crftag.training.optimizers import label_blocks
from crftag.training.optimizers.label_blocks import LabelBlocks, RowShifts
from crftag.training.optimizers.objective import LocalLoss, Objective
from crftag.training.optimizers.threads import Threads
from tests.kernels import oracle
from tests.training.runs import result, sample, train


@pytest.mark.parametrize("seed", range(3))
def test_a_block_is_the_hessian_where_tokens_are_independent(kernel_set, monkeypatch, seed):
    monkeypatch.setattr(label_blocks, "DAMPING", 0)
    monkeypatch.setattr(label_blocks, "_CELLS_AT_ONCE", 8)
    rng = np.random.default_rng(seed)
    batch, start = oracle.random_problem(rng, [3, 1, 2, 3], 3)
    batch = replace(batch, weights=np.array([1, 2, 0, 0.5], np.float32))
    shape, values, penalty = start.shape, start.values / 2, 0.1
    shape.split(values).bigrams[:] = 0
    objective = Objective(LocalLoss(batch, shape, 1), shape, oracle.real_places(shape), 0, 0)
    blocks = LabelBlocks.of(objective, values, np.ones((shape.full_rows, 3), np.float32), penalty)

    def bend(one, other):
        def loss(a, b):
            return oracle.loss(batch, shape, values + a * one + b * other)

        return (loss(1, 1) - loss(1, -1) - loss(-1, 1) + loss(-1, -1)) / 4e-6

    vector = rng.normal(size=(3, shape.full_rows)).astype(np.float32)
    solved = blocks.solve(vector.ravel()).reshape(3, -1)
    for label, places in enumerate(blocks.places.reshape(3, -1)):
        steps = 1e-3 * np.eye(shape.size)[places]
        hessian = np.array([[bend(one, other) for one in steps] for other in steps])
        assert hessian @ solved[label] + penalty * solved[label] == pytest.approx(
            vector[label], abs=0.01
        )


@pytest.mark.parametrize("seed", range(3))
def test_a_row_shift_is_the_step_to_the_minimum_along_it(seed):
    batch, start = oracle.random_problem(np.random.default_rng(seed), [3, 1, 2], 3)
    shape, values, l2 = start.shape, start.values, 0.3
    objective = Objective(LocalLoss(batch, shape, 1), shape, oracle.real_places(shape), 0, l2)
    gradient, curvature, moved = shape.zeros(), shape.zeros(), values.copy()
    objective(values, gradient, curvature)
    shifts = RowShifts(objective, curvature, 2 * l2)
    slope = shifts.add(moved, -shifts.solve(gradient), gradient)
    assert slope == pytest.approx((moved - values) @ gradient, rel=1e-4)
    assert oracle.loss(batch, shape, moved) == pytest.approx(oracle.loss(batch, shape, values))
    assert shape.split(moved).full.sum(axis=1) == pytest.approx(0, abs=1e-4)


def test_an_indefinite_block_still_leads_downhill(kernel_set):
    used, factors = np.ones((1, 2), bool), np.array([[[0, 3], [0, 0]]], np.float32)
    blocks = LabelBlocks(used, np.arange(2), np.full((1, 2), 0.1, np.float32), factors)
    blocks.raise_diagonal(np.ones(2, np.float32), Threads())
    slope = np.array([1, -1], np.float32)
    assert blocks.solve(slope) @ slope > 0


def test_blocks_shorten_a_run_to_the_same_minimum(monkeypatch):
    corpus = sample(column=1)
    with_blocks = result(train(corpus, "pos", tolerance=1e-6))
    monkeypatch.setattr(LabelBlocks, "of", lambda *_: None)
    without = result(train(corpus, "pos", tolerance=1e-6))
    assert with_blocks["objective"] == pytest.approx(without["objective"], rel=1e-5)
    assert with_blocks["iterations"] < 0.8 * without["iterations"]
