"""The tests on a sample that stop early, against plain counting."""

from hypothesis import given
from hypothesis import strategies as st

from crftag.corpus.detection import heuristics


@given(st.lists(st.booleans(), max_size=9))
def test_mostly_is_more_than_half(flags):
    assert heuristics.mostly(flags, bool) is (2 * sum(flags) > len(flags))
