import numpy as np
from hypothesis import given
from numpy.testing import assert_array_equal

from crftag.kernels.batch import Batch, Rows
from crftag.model.parameters import compact
from tests.kernels import oracle


def by_row(weights):
    count = weights.shape.state_rows
    each = Batch(np.array([0, count]), Rows(np.arange(count + 1), np.arange(count)))
    return oracle.state_scores(each, weights.shape, weights.values)


@given(problem=oracle.problems(labels=(1, 3, 9, 20)), rng=oracle.seeds)
def test_compacting_keeps_every_weight_and_drops_empty_features(problem, rng):
    _, weights = problem
    weights.values[rng.random(weights.shape.size) < rng.random()] = 0
    result, state_rows, transition_rows = compact(weights)
    assert sorted(state_rows) == np.flatnonzero(by_row(weights).any(axis=1)).tolist()
    assert_array_equal(by_row(result), by_row(weights)[state_rows])
    assert_array_equal(result.parts.transitions, weights.parts.transitions[transition_rows])
    assert np.count_nonzero(result.values) == np.count_nonzero(weights.values)
    assert result.parts.sparse.all()
