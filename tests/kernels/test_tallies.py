"""The passes over a corpus's features, against plain loops."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crftag import kernels
from crftag.kernels import pieces
from crftag.kernels.arrays import offsets_of
from crftag.kernels.batch import Rows
from tests.kernels.oracle import seeds

ROWS, LABELS = 9, 5
SETS = [[1, 3], [], [0, 2, 4]]
tokens = st.lists(
    st.tuples(st.lists(st.integers(0, ROWS - 1), max_size=4), st.integers(-len(SETS), LABELS - 1))
)


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(pieces, "ENTRIES_AT_ONCE", 3)


def rows_of(tokens):
    rows = np.array([row for own, _ in tokens for row in own], np.int32)
    return Rows(offsets_of([len(own) for own, _ in tokens]), rows, (rows / 2).astype(np.float32))


def flags():
    return np.array([[label in each for label in range(LABELS)] for each in SETS])


@given(tokens, st.integers(0, ROWS), st.integers(0, ROWS))
def test_pairs_are_those_that_occur(kernel_set, tokens, first, count):
    expected = {
        row * LABELS + label
        for own, gold in tokens
        for row in own
        for label in ([gold] if gold >= 0 else SETS[~gold])
        if first <= row < first + count
    }
    gold = np.array([gold for _, gold in tokens], np.int32)
    found = kernels.tallies.pairs(rows_of(tokens), gold, flags(), first, count)
    assert found.tolist() == sorted(expected)


@given(tokens, st.lists(st.integers(-1, 3), min_size=ROWS, max_size=ROWS))
def test_renumbering_keeps_each_value_with_its_row(kernel_set, tokens, numbers):
    features = rows_of(tokens)
    left = kernels.tallies.renumber(features, np.array(numbers, np.int32))
    expected = [[(numbers[row], row / 2) for row in own if numbers[row] >= 0] for own, _ in tokens]
    assert features.offsets.tolist() == offsets_of([len(own) for own in expected]).tolist()
    found = zip(features.rows[:left], features.values[:left], strict=True)
    assert list(found) == [pair for own in expected for pair in own]


@given(tokens, seeds)
def test_products_are_those_of_dense_vectors(kernel_set, tokens, rng):
    members = rng.integers(-1, 4, (ROWS - 2, LABELS), np.int32)
    amounts = rng.integers(0, 3, (len(tokens), LABELS)).astype(np.float32)
    vectors = np.zeros((len(tokens), LABELS, 5))  # The last place is for the rows that have none.
    for token, (own, _) in enumerate(tokens):
        for row in filter(len(members).__gt__, own):
            vectors[token, range(LABELS), members[row]] += row / 2
    expected = np.einsum("tl,tla,tlb->lab", amounts, vectors, vectors)[:, :4, :4]
    sums = np.zeros((LABELS, 4, 4), np.float32)
    kernels.tallies.add_products(rows_of(tokens), amounts, members, sums)
    assert sums + sums.transpose(0, 2, 1) == pytest.approx(expected)


@pytest.mark.parametrize("gold", [LABELS, ~len(SETS)])
def test_a_label_out_of_range_is_refused(kernel_set, gold):
    with pytest.raises(IndexError):
        kernels.tallies.pairs(rows_of([([1], 0)]), np.array([gold], np.int32), flags(), 0, ROWS)


def test_a_row_out_of_range_is_refused(kernel_set):
    with pytest.raises(IndexError):
        kernels.tallies.renumber(rows_of([([4], 0)]), np.zeros(4, np.int32))
