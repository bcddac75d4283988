"""The twins of the path kernels agree. tests/tagging holds both against enumeration."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crftag.kernels.arrays import offsets_of
from crftag.kernels.batch import Rows
from crftag.kernels.lattice import Lattice
from crftag.kernels.reference import crf, paths
from crftag.kernels.weights import stride_of

native = pytest.importorskip("crftag.kernels.native.paths")


@st.composite
def lattices(draw):
    """Whole-number scores make ties. Label 0 is never forbidden, so some path is always legal."""
    random = np.random.default_rng(draw(st.integers(0, 1000)))
    labels, lengths = draw(st.integers(1, 10)), draw(st.lists(st.integers(1, 12), max_size=4))
    tokens, places = sum(lengths), draw(st.sampled_from([0, 3]))

    def scores(*shape, forbidden=0.2):
        values = random.normal(size=(*shape, stride_of(labels))).round(places).astype(np.float32)
        values[..., 1:][random.random(values[..., 1:].shape) < forbidden] = -np.inf
        return values

    rows = None
    if draw(st.booleans()):
        offsets = offsets_of(random.integers(0, 3, tokens))
        values = random.normal(size=offsets[-1]).astype(np.float32) if places else None
        rows = Rows(offsets, random.integers(0, 4, offsets[-1], np.int32), values)
    chain = scores(labels), scores(), scores()
    return Lattice(
        offsets_of(lengths), scores(tokens), *chain, rows, scores(4, labels, forbidden=0)
    )


@given(lattices(), st.integers(1, 40))
def test_nbest(lattice, count):
    best, best_scores = crf.viterbi(lattice)
    assert native.scores(lattice, best) == pytest.approx(best_scores)
    assert paths.scores(lattice, best) == pytest.approx(best_scores)
    lengths = np.diff(lattice.offsets)
    counts = np.full(len(lengths), count)
    labels, scores = native.nbest(lattice, best, counts)
    assert scores == pytest.approx(paths.nbest(lattice, best, counts)[1])

    # Among tied paths the twins may choose differently, but each must earn its score.
    scores = scores.reshape(-1, count)
    sentences = np.split(labels, offsets_of(lengths * count)[1:])[:-1]
    ranks = np.hstack([np.zeros((count, 0), np.int32), *(s.reshape(count, -1) for s in sentences)])
    assert (ranks[0] == best).all()
    for rank, legal in enumerate(np.isfinite(scores).T):
        assert paths.scores(lattice, ranks[rank])[legal] == pytest.approx(scores[legal, rank])
    for sentence, legal in zip(sentences, np.isfinite(scores), strict=True):
        assert len(np.unique(sentence.reshape(count, -1)[legal], axis=0)) == legal.sum()


@given(lattices(), st.integers(0, 1000))
def test_span_probabilities(lattice, seed):
    random = np.random.default_rng(seed)
    types = random.integers(-1, 2, lattice.labels, np.int32)
    joining = (types[:, None] == types) & (types >= 0) & (random.random(len(types)) < 0.7)
    joins = np.ascontiguousarray(np.argwhere(joining), np.int32)
    starts = np.arange(len(lattice.scores))
    ends = np.minimum(starts + random.integers(1, 4, len(starts)), len(starts))
    spans = starts, ends, random.integers(0, 2, len(starts), np.int32)
    arguments = crf.forward_backward(lattice, joins), joins, types, *spans
    expected = paths.span_probabilities(*arguments)
    assert native.span_probabilities(*arguments) == pytest.approx(expected, abs=1e-9)
