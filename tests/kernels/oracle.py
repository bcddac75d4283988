"""Random models, and what enumerating every path says about them. Shares no code with a kernel."""

import itertools
from dataclasses import replace

import numpy as np
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax

from crftag.kernels.arrays import offsets_of
from crftag.kernels.batch import Batch, Rows
from crftag.kernels.lattice import Lattice
from crftag.kernels.weights import Members, Shape, Weights, stride_of

seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def random_rows(rng, tokens, rows, most, valued):
    offsets = offsets_of(rng.integers(0, most + 1, tokens))
    values = rng.normal(size=offsets[-1]).astype(np.float32) if valued else None
    return Rows(offsets, rng.integers(0, rows, offsets[-1], dtype=np.int32), values)


def random_lattice(rng, lengths, labels, spread=2.0, by_input=False, forbidden=0.0):
    offsets = offsets_of(lengths)

    def scores(*shape, forbidden=forbidden):
        values = rng.uniform(-spread, spread, (*shape, stride_of(labels))).astype(np.float32)
        values[rng.random(values.shape) < forbidden] = -np.inf
        return values

    lattice = Lattice(offsets, scores(offsets[-1]), scores(labels), scores(), scores())
    if not by_input:
        return lattice
    rows = random_rows(rng, offsets[-1], 3, 2, valued=rng.random() < 0.5)
    return replace(lattice, transition=rows, transition_weights=scores(3, labels, forbidden=0))


@st.composite
def lattices(draw, max_length=5, max_labels=4):
    return random_lattice(
        draw(seeds),
        draw(st.lists(st.integers(1, max_length), min_size=1, max_size=7)),
        draw(st.integers(1, max_labels)),
        spread=draw(st.sampled_from([1.0, 5.0, 30.0, 1000.0])),
        by_input=draw(st.booleans()),
        forbidden=draw(st.sampled_from([0.0, 0.0, 0.3])),
    )


def edge_scores(lattice, token):
    labels = len(lattice.bigrams)
    total = np.array(lattice.bigrams[:, :labels], float)
    if rows := lattice.transition:
        for at in range(rows.offsets[token], rows.offsets[token + 1]):
            value = 1.0 if rows.values is None else float(rows.values[at])
            total += value * lattice.transition_weights[rows.rows[at], :, :labels].astype(float)
    return total


def every_path(lattice, sentence):
    """Return all (N, T) paths of a sentence and their (N) scores."""
    first, end = lattice.offsets[sentence : sentence + 2]
    paths = np.array(list(itertools.product(range(len(lattice.bigrams)), repeat=end - first)))
    scores = lattice.start[paths[:, 0]].astype(float) + lattice.end[paths[:, -1]]
    for t, token in enumerate(range(first, end)):
        scores += lattice.scores[token, paths[:, t]]
        if t:
            scores += edge_scores(lattice, token)[paths[:, t - 1], paths[:, t]]
    return paths, scores


def random_shape(rng, labels, transition_rows, vector_rows, full_rows):
    """Return a shape with 7 state features."""
    sets = [
        np.sort(rng.permutation(labels)[: rng.integers(0, labels + 1)])
        for _ in range(7 - full_rows)
    ]
    offsets = offsets_of(list(map(len, sets))).astype(np.int32)
    return Shape(
        labels,
        transition_rows,
        vector_rows,
        full_rows,
        offsets,
        np.concatenate(sets).astype(np.uint16),
    )


def random_problem(rng, lengths, labels, by_input=False, partial=False, extras=False, parts=False):
    """Return a labelled batch and weights. `extras` adds values, vectors and sentence weights."""
    offsets = offsets_of(lengths)
    tokens = offsets[-1]
    shape = random_shape(rng, labels, 2 * by_input, 2 * extras, 3)
    if parts:
        has = rng.random((labels, rng.integers(1, 12))) < 0.3
        has[rng.integers(0, labels, has.shape[1]), np.arange(has.shape[1])] = True
        members = Members(offsets_of(has.sum(1)).astype("i"), np.nonzero(has)[1].astype("i"))
        shared = random_shape(rng, has.shape[1], 0, 2 * extras, 5)
        shape = replace(shape, shared=replace(shared, members=members))
    values = (rng.normal(size=shape.size) * real_places(shape)).astype(np.float32)
    gold = rng.integers(0, labels, tokens, dtype=np.int32)
    label_sets = None
    if partial:
        label_sets = rng.random((3, labels)) < 0.5
        label_sets[np.arange(3), rng.integers(0, labels, 3)] = True
        gold = np.where(rng.random(tokens) < 0.4, ~rng.integers(0, 3, tokens, np.int32), gold)
    batch = Batch(
        offsets,
        random_rows(rng, tokens, 7, 4, extras),
        random_rows(rng, tokens, 2, 2, extras) if by_input else None,
        rng.normal(size=(tokens, 2)).astype(np.float32) if extras else None,
        gold,
        label_sets,
        rng.uniform(0.2, 3, len(lengths)).astype(np.float32) if extras else None,
    )
    return batch, Weights(shape, values)


@st.composite
def problems(draw, max_length=4, labels=(1, 2, 3), max_sentences=3):
    return random_problem(
        draw(seeds),
        draw(st.lists(st.integers(1, max_length), min_size=1, max_size=max_sentences)),
        draw(st.sampled_from(labels)),
        *(draw(st.booleans()) for _ in range(4)),
    )


def real_places(shape):
    """Return 1 for each weight and 0 for the padding."""
    places = np.ones(shape.size, np.float32)
    for part in shape.split(places)[:-2]:
        part[..., shape.labels :] = 0
    if shape.shared:
        shape.split(places).shared[:] = real_places(shape.shared)
    return places


def state_scores(batch, shape, values):
    parts = shape.split(values)
    scores = np.zeros((batch.tokens, shape.stride))
    for token in range(batch.tokens):
        for at in range(*batch.state.offsets[token : token + 2]):
            row = batch.state.rows[at]
            value = 1.0 if batch.state.values is None else float(batch.state.values[at])
            if row < shape.full_rows:
                scores[token] += value * parts.full[row]
                continue
            for place in range(*shape.sparse_offsets[row - shape.full_rows :][:2]):
                scores[token, shape.sparse_labels[place]] += value * parts.sparse[place]
    if shape.shared:
        of_parts, (offsets, ids) = (
            state_scores(batch, shape.shared, parts.shared),
            shape.shared.members,
        )
        for label in range(shape.labels):
            scores[:, label] += of_parts[:, ids[offsets[label] : offsets[label + 1]]].sum(1)
    return scores if batch.vectors is None else scores + batch.vectors @ parts.vectors


def beam_labels(lattice, beam, margin):
    """Return (T, W) which labels end one of the paths that a beam search keeps at each token."""
    kept, labels = np.zeros(lattice.scores.shape, bool), len(lattice.bigrams)
    for first, end in itertools.pairwise(lattice.offsets):
        alive = {}
        for token in range(first, end):
            edges, reached = edge_scores(lattice, token), {}
            for j in range(labels):
                before = max((score + edges[i, j] for i, score in alive.items()), default=-np.inf)
                score = (lattice.start[j] if token == first else before) + float(
                    lattice.scores[token, j]
                )
                reached[j] = score + (lattice.end[j] if token == end - 1 else 0)
            floor = max(reached.values()) - margin if beam < labels else -np.inf
            best = sorted(reached, key=lambda j: -reached[j])[:beam]
            alive = {j: reached[j] for j in best if reached[j] > floor}
            kept[token, list(alive)] = True
    return kept


def loss(batch, shape, values, allowed=True):
    """Return Σ −log p(Y|X) in double precision, over the paths of the (T, W) `allowed` labels."""
    scores = np.where(allowed, state_scores(batch, shape, values), -np.inf)
    lattice = Lattice.of(batch, Weights(shape, values), scores)
    total = 0.0
    for sentence in range(batch.sentences):
        paths, scores = every_path(lattice, sentence)
        agree = np.ones(len(paths), bool)
        for t, gold in enumerate(batch.labels[slice(*batch.offsets[sentence : sentence + 2])]):
            agree &= paths[:, t] == gold if gold >= 0 else batch.label_sets[~gold][paths[:, t]]
        weight = 1.0 if batch.weights is None else float(batch.weights[sentence])
        total += weight * (logsumexp(scores) - logsumexp(scores[agree]))
    return total


def check_against_enumeration(crf, lattice):
    labels = lattice.labels
    pairs = np.array(list(itertools.product(range(labels), repeat=2)), np.int32)
    posterior = crf.forward_backward(lattice, pairs)
    best, best_scores = crf.viterbi(lattice)
    # Scores in single precision are rounded in proportion to their size.
    slack = 1e-5 + 1e-6 * np.abs(np.nan_to_num(lattice.scores, neginf=0)).max()
    for sentence, (first, end) in enumerate(itertools.pairwise(lattice.offsets)):
        paths, scores = every_path(lattice, sentence)
        assert_allclose(posterior.log_partitions[sentence], logsumexp(scores), 1e-6, slack)
        assert_allclose(best_scores[sentence], scores.max(), 1e-6, slack)
        assert_allclose(scores[(paths == best[first:end]).all(1)], scores.max(), 1e-6, slack)
        chances = softmax(scores) if scores.max() > -np.inf else np.zeros(len(scores))
        for t, token in enumerate(range(first, end)):
            expected = np.bincount(paths[:, t], chances, labels)
            assert_allclose(posterior.marginals[token, :labels], expected, atol=slack)
            assert not posterior.marginals[token, :labels][expected == 0].any()
            both = np.bincount(paths[:, t - 1] * labels + paths[:, t], chances, labels**2)
            assert_allclose(posterior.pair_marginals[token], both * (t > 0), atol=slack)
