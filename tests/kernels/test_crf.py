from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax

from crftag.kernels.batch import Batch, Rows, Sums
from crftag.kernels.lattice import Lattice
from crftag.kernels.margin import Margin
from crftag.kernels.native import crf as native
from crftag.kernels.reference import crf as reference
from crftag.kernels.weights import Shape, Weights, stride_of
from tests.kernels import oracle

WIDE = (5, 9, 17, 25, 50, 70)  # label counts that end in each size of tile and panel


@given(lattice=oracle.lattices())
def test_partition_marginals_and_best_path_equal_enumeration(crf, lattice):
    oracle.check_against_enumeration(crf, lattice)


@pytest.mark.parametrize("by_input", [False, True])
def test_ten_tokens_and_three_labels(crf, by_input):
    lattice = oracle.random_lattice(np.random.default_rng(1), [10], 3, by_input=by_input)
    assert len(oracle.every_path(lattice, 0)[0]) == 3**10
    oracle.check_against_enumeration(crf, lattice)


@given(rng=oracle.seeds)
def test_partition_is_the_product_of_the_matrices(crf, rng):
    lattice = oracle.random_lattice(rng, [12], 6, by_input=rng.random() < 0.5)
    scores = lattice.scores[:, :6].astype(float)
    product = np.exp(lattice.start[:6] + scores[0])
    for t in range(1, 12):
        product = product @ np.exp(oracle.edge_scores(lattice, t) + scores[t])
    partition = product @ np.exp(lattice.end[:6].astype(float))
    assert np.exp(crf.forward_backward(lattice).log_partitions) == pytest.approx(partition, 1e-4)


def test_a_path_that_underflows_at_both_ends_can_still_win(crf):
    # The labels never mix. Label 1 loses 200 at each end, and gains 20 at each of 30 tokens.
    scores = np.zeros((32, 8), np.float32)
    scores[:, 1] = [-200, *[20] * 30, -200]
    bigrams = np.where(np.eye(2, 8), 0, -np.inf).astype(np.float32)
    zeros = np.zeros(8, np.float32)
    posterior = crf.forward_backward(Lattice(np.array([0, 32]), scores, bigrams, zeros, zeros))
    assert posterior.log_partitions == pytest.approx([200])
    assert posterior.marginals[:, 1] == pytest.approx(np.ones(32))


@pytest.mark.parametrize("crf", ["numpy", "best"], indirect=True)
def test_a_sentence_of_100000_tokens_with_scores_of_1000(crf):
    # With equal transition scores the tokens are independent, which gives a closed form.
    lattice = oracle.random_lattice(np.random.default_rng(2), [100_000], 3, spread=1000)
    zeros = np.zeros(8, np.float32)
    lattice = replace(lattice, bigrams=np.full((3, 8), -1000, np.float32), start=zeros, end=zeros)
    scores = lattice.scores[:, :3].astype(float)
    posterior = crf.forward_backward(lattice)
    assert posterior.log_partitions == pytest.approx(logsumexp(scores, 1).sum() - 99_999_000, 1e-8)
    assert_allclose(posterior.marginals[:, :3], softmax(scores, 1), atol=1e-4)
    assert (crf.viterbi(lattice)[0] == scores.argmax(1)).all()


def test_extreme_transitions_stay_finite_over_100000_tokens():
    lattice = oracle.random_lattice(np.random.default_rng(3), [100_000], 3, spread=1000)
    posterior = native.forward_backward(lattice)
    (best,) = native.viterbi(lattice)[1]
    assert best - 1 <= posterior.log_partitions[0] <= best + 100_000 * np.log(3)
    assert_allclose(posterior.marginals.sum(1), 1, atol=1e-3)


@given(rng=oracle.seeds)
def test_pruning_among_many_labels_keeps_the_best_path(compiled, rng):
    lattice = oracle.random_lattice(rng, [9, 4], 70, forbidden=rng.choice([0, 0.01]))
    lattice.scores[:] *= 4  # so that most labels are far behind the leader
    assert compiled.viterbi(lattice)[0].tolist() == reference.viterbi(lattice)[0].tolist()


def test_ties_go_to_the_lower_label(crf):
    lattice = oracle.random_lattice(np.random.default_rng(0), [4], 11, spread=0)
    assert crf.viterbi(lattice)[0].tolist() == [0, 0, 0, 0]


@given(problem=oracle.problems(labels=(1, 3, *WIDE)))
def test_state_scores_sum_the_weights_of_the_features(crf, problem):
    batch, weights = problem
    expected = oracle.state_scores(batch, weights.shape, weights.values)
    assert_allclose(crf.state_scores(batch, weights), expected, atol=1e-5)


@pytest.mark.parametrize("labels", [120, 128, 150, 523])
def test_state_scores_of_hundreds_of_labels_with_parts(compiled, labels):
    rng = np.random.default_rng(labels)
    batch, weights = oracle.random_problem(rng, [1, 45, 400, 33], labels, extras=True, parts=True)
    expected = oracle.state_scores(batch, weights.shape, weights.values)
    assert_allclose(compiled.state_scores(batch, weights), expected, atol=1e-4)


def gradient_of(crf, batch, weights, sentences=None):
    gradient, curvature = weights.shape.zeros(), weights.shape.zeros()
    sentences = np.arange(batch.sentences) if sentences is None else sentences
    return crf.add_gradient(batch, sentences, weights, gradient, curvature), gradient, curvature


@pytest.mark.parametrize("size", [1, 60])  # the larger weights need log space
@given(problem=oracle.problems(), rng=oracle.seeds)
def test_gradient_equals_finite_differences(crf, size, problem, rng):
    batch, weights = problem
    weights = Weights(weights.shape, weights.values * size)
    shape, values = weights.shape, weights.values.astype(float)
    loss, gradient, _ = gradient_of(crf, batch, weights)
    assert loss == pytest.approx(oracle.loss(batch, shape, values), rel=1e-5, abs=2e-5 * size)
    for part in range(8):
        nudge = np.zeros(shape.size)
        shape.split(nudge)[part][...] = rng.normal(size=shape.split(nudge)[part].shape)
        up, down = (oracle.loss(batch, shape, values + step * nudge) for step in (1e-6, -1e-6))
        assert gradient @ nudge == pytest.approx((up - down) / 2e-6, abs=1e-4 * size)


@given(problem=oracle.problems(max_length=12, labels=WIDE, max_sentences=9))
def test_compiled_kernels_agree_with_the_reference_on_wide_rows(compiled, problem):
    batch, weights = problem
    expected = gradient_of(reference, batch, weights)
    for got, wanted in zip(gradient_of(compiled, batch, weights), expected, strict=True):
        assert_allclose(got, wanted, rtol=1e-4, atol=3e-4)
    lattice = Lattice.of(batch, weights, reference.state_scores(batch, weights))
    assert_allclose(compiled.viterbi(lattice)[1], reference.viterbi(lattice)[1], atol=1e-3)


def test_sentences_may_come_in_any_order_and_span_many_windows(compiled):
    rng = np.random.default_rng(4)
    lengths = [*rng.integers(1, 9, 400), 1000, *[1] * 300]
    batch, weights = oracle.random_problem(rng, lengths, 5, extras=True)
    order = rng.permutation(len(lengths))
    expected = gradient_of(reference, batch, weights)
    for got, wanted in zip(gradient_of(compiled, batch, weights, order), expected, strict=True):
        assert_allclose(got, wanted, rtol=1e-4, atol=2e-3)


@given(problem=oracle.problems(labels=(2, 3, 9), max_sentences=6), rng=oracle.seeds)
def test_sgd_steps_down_the_gradient(crf, problem, rng):
    batch, weights = problem
    rates = rng.random(weights.shape.size, np.float32) * oracle.real_places(weights.shape)
    order, together = rng.permutation(batch.sentences), int(rng.integers(1, 4))
    groups = np.split(order, range(together, len(order), together))
    steps = rng.uniform(0, 0.1, len(groups)).astype(np.float32)
    expected, total = Weights(weights.shape, weights.values.copy()), 0.0
    for group, step in zip(groups, steps, strict=True):
        loss, gradient, _ = gradient_of(reference, batch, expected, group)
        expected.values[:] -= step * rates * gradient
        total += loss
    loss = crf.descend(batch, order, together, steps, weights, rates)
    assert loss == pytest.approx(total, rel=1e-2, abs=1e-4)
    assert_allclose(weights.values, expected.values, atol=2e-3)


@given(problem=oracle.problems(labels=(2, 3, 9), max_sentences=6))
def test_perceptron_twins_agree_and_lag_gives_the_mean(problem):
    batch, start = problem
    rates, order = oracle.real_places(start.shape), np.arange(batch.sentences)
    ages = order.astype(np.float32)
    stepped, history = Weights(start.shape, start.values.copy()), []
    for sentence in order:
        one = slice(sentence, sentence + 1)
        reference.correct(batch, order[one], ages[one], stepped, rates, start.shape.zeros())
        history.append(stepped.values.copy())
    for crf in (native, reference):
        weights, lag = Weights(start.shape, start.values.copy()), start.shape.zeros()
        crf.correct(batch, order, ages, weights, rates, lag)
        assert_allclose(weights.values, stepped.values, atol=1e-4)
        assert_allclose(weights.values - lag / len(order), np.mean(history, 0), atol=1e-4)


@pytest.mark.parametrize("margin", [Margin(0.5, limit=0.3), Margin(1, slack=2, adaptive=True)])
@given(problem=oracle.problems(labels=(2, 3, 9), max_sentences=6))
def test_twins_agree_on_steps_to_a_margin(margin, problem):
    batch, start = problem
    order, results = np.arange(batch.sentences), []
    for crf in (native, reference):
        weights, lag = Weights(start.shape, start.values.copy()), start.shape.zeros()
        rates = oracle.real_places(start.shape)
        loss = crf.correct(batch, order, order.astype("f"), weights, rates, lag, margin=margin)
        results.append(np.concatenate([weights.values, lag, rates, [loss]]))
    assert_allclose(*results, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("stride", [8, 16, 24, 56])
def test_sums_are_added_from_each_shift(crf, stride):
    random = np.random.default_rng(stride)
    table, scores = (random.integers(-9, 9, (*n, stride)).astype("f") for n in ((4, 3), (30,)))
    windows, places = random.integers(0, 4, 62, np.int32), 2 + 2 * np.arange(30)
    expected = [
        own + table[windows[at - 2], 0] + table[windows[at], 1] + table[windows[at + 1], 2]
        for own, at in zip(scores, places, strict=True)
    ]
    crf.add_sums(scores, Sums(table, windows, places, np.array([-2, 0, 1])))
    assert np.array_equal(scores, expected)


@pytest.mark.parametrize("labels", WIDE)
def test_tied_paths_go_to_the_lower_label_in_short_and_long_batches(crf, labels):
    random, stride = np.random.default_rng(labels), stride_of(labels)
    scores, bigrams, start, end = (
        random.integers(0, 3, (*shape, stride)).astype("f") for shape in ((200,), (labels,), (), ())
    )
    whole = Lattice(np.arange(0, 201, 4), scores, bigrams, start, end)
    expected = reference.viterbi(whole)[0]
    assert np.array_equal(crf.viterbi(whole)[0], expected)
    short = replace(whole, offsets=whole.offsets[:2], scores=scores[:4])
    assert np.array_equal(crf.viterbi(short)[0], expected[:4])


def test_only_scoring_may_leave_out_the_vectors():
    shape = Shape(2, 0, 1, 0, np.zeros(1, np.int32), np.zeros(0, np.uint16))
    weights, offsets = Weights(shape, np.ones(shape.size, "f")), np.array([0, 1])
    batch = Batch(offsets, Rows(0 * offsets, np.zeros(0, np.int32)), labels=np.zeros(1, np.int32))
    assert not native.state_scores(batch, weights).any()
    with pytest.raises(ValueError, match="do not agree"):
        native.add_gradient(batch, offsets[:1], weights, shape.zeros())


def dense_problem(rng, lengths, labels, width):
    """Return a labelled batch with dense features alone, and weights."""
    offsets = np.append(0, np.cumsum(lengths))
    tokens = offsets[-1]
    shape = Shape(labels, 0, width, 0, np.zeros(1, np.int32), np.zeros(0, np.uint16))
    values = rng.normal(0, width**-0.5, shape.size) * oracle.real_places(shape)
    batch = Batch(
        offsets,
        Rows(np.zeros(tokens + 1, np.int64), np.zeros(0, np.int32)),
        vectors=rng.normal(size=(tokens, width)).astype("f"),
        labels=rng.integers(0, labels, tokens, np.int32),
    )
    return batch, Weights(shape, values.astype("f"))


@pytest.mark.parametrize("width", [1, 6, 13, 100])
@pytest.mark.parametrize("labels", WIDE)
def test_dense_products_equal_numpys_in_whole_and_partial_blocks(compiled, labels, width):
    rng = np.random.default_rng(labels * width)
    batch, weights = dense_problem(rng, [1, 70, 5, 400, 33], labels, width)
    vectors, shape = batch.vectors.astype(float), weights.shape
    scores = compiled.state_scores(batch, weights)
    assert_allclose(scores, vectors @ weights.parts.vectors, atol=1e-5)
    chances = reference.forward_backward(Lattice.of(batch, weights, scores)).marginals
    gold = np.eye(shape.stride)[batch.labels]
    _, gradient, curvature = gradient_of(compiled, batch, weights, rng.permutation(5))
    assert_allclose(shape.split(gradient).vectors, vectors.T @ (chances - gold), atol=1e-3)
    spread = np.square(vectors).T @ (chances * (1 - chances))
    assert_allclose(shape.split(curvature).vectors, spread, rtol=1e-4)


def test_dense_gradient_equals_finite_differences(crf):
    rng = np.random.default_rng(5)
    batch, weights = dense_problem(rng, [4, 3, 1, 4], 3, 50)
    shape, values = weights.shape, weights.values.astype(float)
    nudge = np.zeros(shape.size)
    shape.split(nudge).vectors[:, :3] = rng.normal(size=(50, 3))
    up, down = (oracle.loss(batch, shape, values + step * nudge) for step in (1e-6, -1e-6))
    assert gradient_of(crf, batch, weights)[1] @ nudge == pytest.approx((up - down) / 2e-6, 1e-4)


@pytest.mark.parametrize("labels", [5, 9, 25])
def test_sgd_and_perceptron_twins_agree_on_dense_features(compiled, labels):
    rng = np.random.default_rng(labels)
    batch, start = dense_problem(rng, [40, 3, 9, 1, 20], labels, 45)
    rates = rng.random(start.shape.size, np.float32) * oracle.real_places(start.shape) / 50
    order, results = rng.permutation(5), []
    for crf in (compiled, reference):
        weights, lag = Weights(start.shape, start.values.copy()), start.shape.zeros()
        crf.descend(batch, order, 4, np.ones(2, "f"), weights, rates)
        crf.correct(batch, order, order.astype("f"), weights, rates, lag)
        results.append((weights.values, lag))
    assert_allclose(*results, atol=1e-4)


def test_a_tokens_dense_scores_do_not_depend_on_its_neighbours(compiled):
    batch, weights = dense_problem(np.random.default_rng(6), [23], 17, 100)
    together = compiled.state_scores(batch, weights)
    for token in range(23):
        alone = replace(batch, offsets=np.array([0, 1]), vectors=batch.vectors[token : token + 1])
        assert np.array_equal(compiled.state_scores(alone, weights)[0], together[token])
