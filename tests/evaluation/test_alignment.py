"""Two streams side by side."""

from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crftag.errors import CorpusError
from crftag.evaluation.alignment import side_by_side
from crftag.kernels.arrays import Strings
from tests.evaluation.samples import labelled, noisy

CUTS = st.sets(st.integers(1, 19))


def batches(whole, cuts):
    return [whole.between(*bounds) for bounds in pairwise([0, *sorted(cuts), len(whole.sentences)])]


@given(CUTS, CUTS)
def test_streams_cut_anywhere_come_together(ours, theirs):
    whole = labelled(*noisy(20, 0, 0))
    pairs = list(side_by_side(batches(whole, ours), batches(whole, theirs)))
    for side in (0, 1):
        assert [
            word for pair in pairs for word in pair[side].sentences.words.to_texts()
        ] == whole.sentences.words.to_texts()


@given(CUTS, CUTS, st.sets(st.integers(0, 99), min_size=1))
def test_the_first_token_that_differs_is_named(ours, theirs, changed):
    whole = labelled(*noisy(20, 0, 0))
    words = Strings.from_texts(
        "x" if i in changed else f"w{i}" for i in range(whole.sentences.tokens)
    )
    other = replace(
        whole,
        sentences=replace(
            whole.sentences, words=words, source="other", lines=whole.sentences.lines + 1000
        ),
    )
    with pytest.raises(CorpusError) as caught:
        list(side_by_side(batches(whole, ours), batches(other, theirs)))
    line = min(changed) + 1
    assert str(caught.value).startswith(
        f'file:{line}: the token is "w{line - 1}", but other:{line + 1000} has "x"'
    )
