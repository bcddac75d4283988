from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from crftag.kernels.lattice import WIDEST_BEAM, Lattice
from crftag.kernels.native import crf as native
from crftag.kernels.reference import crf as reference
from crftag.kernels.reference.beam import MARGIN
from crftag.kernels.weights import Weights
from tests.kernels import oracle


def pruned(crf, lattice, beam):
    lattice = replace(lattice, scores=lattice.scores.copy(), pruned=True)
    return lattice, *crf.prune(lattice, beam)


def allowed(lattice):
    return np.isfinite(lattice.scores[:, : lattice.labels])


@given(lattice=oracle.lattices(), beam=st.integers(1, 4))
def test_a_pruned_lattice_gives_what_its_paths_do(crf, lattice, beam):
    narrow, path, scores = pruned(crf, lattice, beam)
    oracle.check_against_enumeration(crf, narrow)
    assert_allclose(scores, reference.viterbi(narrow)[1], 1e-5, 1e-2)
    legal = np.isfinite(reference.viterbi(lattice)[1])
    assert (np.isfinite(scores) == legal).all()
    own = np.repeat(legal, np.diff(lattice.offsets))
    assert (path == reference.viterbi(narrow)[0])[own].all()


@given(rng=oracle.seeds, labels=st.sampled_from([3, 9, 70, 150]), beam=st.integers(1, 20))
def test_the_labels_kept_are_those_of_a_plain_beam_search(crf, rng, labels, beam):
    lattice = oracle.random_lattice(
        rng, [6, 1, 3], labels, rng.choice([0, 2, 30]), rng.random() < 0.5
    )
    expected = oracle.beam_labels(lattice, beam, MARGIN)[:, :labels]
    assert (allowed(pruned(crf, lattice, beam)[0]) == expected).all()


def test_a_sentence_whose_beam_has_no_legal_path_keeps_every_label(crf):
    # The labels never mix. Only the one that starts worst may end the first sentence.
    labels = WIDEST_BEAM + 8
    scores = np.tile(-np.arange(labels, dtype="f"), (4, 1))
    scores[1, :-1] = -np.inf
    bigrams, zeros = np.where(np.eye(labels), 0, -np.inf).astype("f"), np.zeros(labels, "f")
    lattice, path, _ = pruned(crf, Lattice(np.array([0, 2, 4]), scores, bigrams, zeros, zeros), 2)
    assert path.tolist() == [labels - 1, labels - 1, 0, 0]
    assert allowed(lattice).sum(1).tolist() == [labels, 1, 2, 2]
    expected = [-2 * (labels - 1), np.log(1 + np.exp(-2))]
    assert crf.forward_backward(lattice).log_partitions == pytest.approx(expected, 1e-5)


def learn(crf, batch, weights, beam):
    gradient, curvature = weights.shape.zeros(), weights.shape.zeros()
    sentences = np.arange(batch.sentences)
    return (
        crf.add_gradient(batch, sentences, weights, gradient, curvature, beam),
        gradient,
        curvature,
    )


@pytest.mark.parametrize("size", [1, 60])
@given(problem=oracle.problems(labels=(2, 3, 4)), beam=st.integers(1, 3), rng=oracle.seeds)
def test_gradient_equals_finite_differences_over_the_kept_labels(crf, size, problem, beam, rng):
    batch, weights = problem
    weights = Weights(weights.shape, weights.values * size)
    shape, values = weights.shape, weights.values.astype(float)
    lattice = Lattice.of(batch, Weights(shape, values), oracle.state_scores(batch, shape, values))
    agreeing = replace(lattice, scores=np.full_like(lattice.scores, -np.inf))
    for token, gold in enumerate(batch.labels):
        own = gold if gold >= 0 else np.flatnonzero(batch.label_sets[~gold])
        agreeing.scores[token, own] = lattice.scores[token, own]
    kept = oracle.beam_labels(lattice, beam, MARGIN) | oracle.beam_labels(agreeing, beam, MARGIN)
    loss, gradient, _ = learn(crf, batch, weights, beam)
    assert loss == pytest.approx(oracle.loss(batch, shape, values, kept), rel=1e-5, abs=2e-5 * size)
    nudge = rng.normal(size=shape.size)
    up, down = (oracle.loss(batch, shape, values + step * nudge, kept) for step in (1e-6, -1e-6))
    assert gradient @ nudge == pytest.approx((up - down) / 2e-6, abs=2e-4 * size)


def steps(crf, batch, start, beam):
    """Return the weights after SGD, and the weights and lag after the perceptron."""
    order, results = np.arange(batch.sentences), []
    rates = np.linspace(0.01, 0.1, start.shape.size, dtype="f") * oracle.real_places(start.shape)
    results = [Weights(start.shape, start.values.copy()) for _ in range(2)]
    crf.descend(batch, order, 2, np.ones(-(-len(order) // 2), "f"), results[0], rates, beam)
    lag = start.shape.zeros()
    crf.correct(batch, order, order.astype("f"), results[1], rates, lag, beam)
    return results[0].values, results[1].values, lag


@given(problem=oracle.problems(max_length=9, labels=(1, 3, 9, 25), max_sentences=5))
def test_a_beam_with_room_for_every_label_is_exact(crf, problem):
    batch, weights = problem
    labels = weights.shape.labels
    for task in (learn, steps):
        wide, exact = (task(crf, batch, weights, beam) for beam in (labels, 0))
        for got, wanted in zip(wide, exact, strict=True):
            assert_allclose(got, wanted, rtol=1e-4, atol=1e-3)


@given(
    problem=oracle.problems(max_length=12, labels=(5, 17, 70, 130), max_sentences=5),
    beam=st.sampled_from([1, 4, 16]),
)
def test_compiled_kernels_agree_with_the_reference(compiled, problem, beam):
    for task in (learn, steps):
        both = (task(crf, *problem, beam) for crf in (compiled, reference))
        for got, wanted in zip(*both, strict=True):
            assert_allclose(got, wanted, rtol=1e-4, atol=1e-3)


def test_sentences_may_span_many_windows(compiled):
    rng = np.random.default_rng(4)
    lengths = [*rng.integers(1, 9, 200), 500, *[1] * 300]
    problem = oracle.random_problem(rng, lengths, 12, partial=True, extras=True, parts=True)
    for got, wanted in zip(
        learn(compiled, *problem, 3), learn(reference, *problem, 3), strict=True
    ):
        assert_allclose(got, wanted, rtol=1e-4, atol=5e-3)


def test_weights_that_have_overflowed_do_no_harm_to_memory():
    batch, weights = oracle.random_problem(np.random.default_rng(5), [5, 3], 20, parts=True)
    for value in (np.nan, np.inf, -np.inf):
        weights.values[::3] = value
        assert not np.isfinite(learn(native, batch, weights, 4)[0])
        steps(native, batch, weights, 4)
