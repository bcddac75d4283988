import numpy as np

from crftag.features.growable_array import GrowableArray


def test_earlier_views_survive_growth_of_any_size():
    items = np.arange(5_000_000, dtype=np.int64).reshape(-1, 2)
    growing, views = GrowableArray(items[:0]), []
    for end in (0, 1, 3, 5000, 5001, len(items)):
        growing.extend(items[len(growing) : end])
        views.append((end, growing.view))
    assert all(np.array_equal(view, items[:end]) for end, view in views)
