import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from crftag.features.pretrained.pieces import add_by_token, windows


@given(st.integers(0, 50), st.integers(0, 400), st.integers(1, 64))
def test_windows_give_each_piece_once_with_its_context(begin, length, size):
    end, kept = begin + length, []
    found = list(windows(begin, end, size))
    for start, stop, first, last in found:
        assert begin <= start <= first < last <= stop <= end
        assert stop - start == min(size, length)
        assert start == begin or first - start >= size // 8
        assert stop == end or stop - last >= size // 8
        kept += range(first, last)
    assert kept == list(range(begin, end))
    assert len(found) <= 1 + length / (size * 3 / 4)


def test_a_token_may_have_pieces_in_two_windows():
    sums, vectors = np.zeros((3, 1), np.float32), np.float32([[1], [2], [4], [8], [16]])
    owners = np.array([0, 1, 1, 1, 2])
    add_by_token(sums, owners[:3], vectors[:3])
    add_by_token(sums, owners[3:], vectors[3:])
    assert sums.ravel().tolist() == [1, 14, 16]
