"""Random models, and what enumerating every path says about them. Shares no code with a kernel."""

import itertools
from dataclasses import replace

import numpy as np
from hypothesis import strategies as st
from scipy.special import logsumexp

from crftag.kernels.arrays import offsets_of
from crftag.kernels.batch import Batch, Rows
from crftag.kernels.lattice import Lattice
from crftag.kernels.weights import Shape, Weights, stride_of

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


def random_problem(rng, lengths, labels, by_input=False, partial=False, extras=False):
    """Return a labelled batch and weights. `extras` adds values, vectors and sentence weights."""
    offsets = offsets_of(lengths)
    tokens = offsets[-1]
    sets = [np.sort(rng.permutation(labels)[: rng.integers(0, labels + 1)]) for _ in range(4)]
    shape = Shape(
        labels,
        2 * by_input,
        2 * extras,
        3,
        offsets_of(list(map(len, sets))).astype(np.int32),
        np.concatenate(sets).astype(np.uint16),
    )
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
        *(draw(st.booleans()) for _ in range(3)),
    )


def real_places(shape):
    """Return 1 for each weight and 0 for the padding."""
    places = np.ones(shape.size, np.float32)
    for part in shape.split(places)[:-1]:
        part[..., shape.labels :] = 0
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
    return scores if batch.vectors is None else scores + batch.vectors @ parts.vectors


def loss(batch, shape, values):
    """Return Σ −log p(Y|X) in double precision."""
    lattice = Lattice.of(batch, Weights(shape, values), state_scores(batch, shape, values))
    total = 0.0
    for sentence in range(batch.sentences):
        paths, scores = every_path(lattice, sentence)
        agree = np.ones(len(paths), bool)
        for t, gold in enumerate(batch.labels[slice(*batch.offsets[sentence : sentence + 2])]):
            agree &= paths[:, t] == gold if gold >= 0 else batch.label_sets[~gold][paths[:, t]]
        weight = 1.0 if batch.weights is None else float(batch.weights[sentence])
        total += weight * (logsumexp(scores) - logsumexp(scores[agree]))
    return total
