"""The copies that the C kernels get of 32-bit integers on Windows."""

import weakref

import numpy as np

from crftag.kernels.arrays import widened


def test_a_widened_copy_is_current_and_lives_as_long_as_its_source():
    source = np.arange(5, dtype=np.int32)
    copy = weakref.ref(widened(source[1:]))
    assert (copy().dtype, copy().tolist()) == (np.int64, [1, 2, 3, 4])
    source[1] = -7
    assert widened(source[1:]) is copy() and copy()[0] == -7
    assert widened(source[:2]).tolist() == [0, -7]
    del source
    assert copy() is None
