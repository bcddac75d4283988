"""Scoring, decoding and the gradient of a linear-chain CRF."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from crftag.kernels.arrays import Array, Doubles, Floats, Ids, Offsets, ranges
from crftag.kernels.batch import Batch, Rows, Sums
from crftag.kernels.lattice import Lattice, Posterior
from crftag.kernels.reference.inference import PathSums, best_paths
from crftag.kernels.reference.products import Change, Expectations, StateFeatures
from crftag.kernels.weights import Weights

# A step of SGD skips the state features of a token whose marginals are this close to gold.
NEGLIGIBLE = 1e-3
_TOKENS_AT_ONCE = 1 << 14


def instruction_set() -> str:
    return "numpy"


def state_scores(batch: Batch, weights: Weights) -> Floats:
    """Return (T, W) scores: for each token and label, Σ_k θ_k f_k over its state features."""
    return StateFeatures(batch, weights.shape).times(weights).astype(np.float32)


def add_sums(scores: Floats, sums: Sums) -> None:
    """Add to (T, W) scores, one shift after another."""
    for k, shift in enumerate(sums.shifts):
        scores += sums.scores[sums.windows[sums.places + shift], k]


def viterbi(lattice: Lattice) -> tuple[Ids, Doubles]:
    """Return (T) labels of the best paths and (S) their scores; −inf where no path is legal."""
    return best_paths(lattice)


def forward_backward(lattice: Lattice, pairs: Ids | None = None) -> Posterior:
    """Return log Z(X), the marginals, and those of the (P, 2) label pairs (previous, current)."""
    pairs = np.zeros((0, 2), np.int32) if pairs is None else pairs
    sums, marginals = PathSums(lattice), np.zeros_like(lattice.scores)
    marginals[:, : lattice.labels] = sums.marginals()
    pair_marginals = np.zeros((len(marginals), len(pairs)), np.float32)
    for tokens, every in sums.pair_marginals() if len(pairs) else ():
        pair_marginals[tokens] = every[:, pairs[:, 0], pairs[:, 1]]
    return Posterior(sums.log_partitions, marginals, pair_marginals)


def add_gradient(
    batch: Batch,
    sentences: Offsets,
    weights: Weights,
    gradient: Floats,
    curvature: Floats | None = None,
) -> float:
    """Return Σ −log p(Y|X) over some sentences, and add its gradient, E[f] − f(Y), to `gradient`.

    With partial labels, p(Y|X) sums over the paths that agree with them, and f(Y) is their mean.
    `curvature` gains an estimate of the Hessian's diagonal: Σ f² p(1 − p) for state weights and
    Σ f² p for those of transitions, starts and ends, where p is the marginal.
    """
    loss = 0.0
    pieces = 1 + int(np.diff(batch.offsets)[sentences].sum()) // _TOKENS_AT_ONCE
    for piece in np.array_split(sentences, pieces):
        part = _select(batch, piece)
        features, lattice = _lattice(part, weights)
        expected, gold = _expected(part, lattice), _gold(part, lattice)
        loss += expected.score - gold.score
        Change.of(features, expected.minus(gold)).add_to(gradient)
        if curvature is not None:
            squares = _squared(part)
            spread = _expected(squares, lattice)
            sentence_weights = _token_weights(part)[:, None]
            spread.states *= 1 - spread.states / np.maximum(sentence_weights, 1e-30)
            Change.of(StateFeatures(squares, weights.shape), spread).add_to(curvature)
    return loss


def descend(
    batch: Batch, sentences: Offsets, together: int, steps: Floats, weights: Weights, rates: Floats
) -> float:
    """Step θ −= step · rates ⊙ gradient for each `together` sentences in turn; return the loss."""
    loss = 0.0
    for at, step in zip(range(0, len(sentences), together), steps, strict=True):
        part = _select(batch, sentences[at : at + together])
        features, lattice = _lattice(part, weights)
        expected, gold = _expected(part, lattice), _gold(part, lattice)
        loss += expected.score - gold.score
        excess = expected.minus(gold)
        excess.states[np.abs(excess.states).max(axis=1) < NEGLIGIBLE * _token_weights(part)] = 0
        Change.of(features, excess).add_to(weights.values, -float(step), rates)
    return loss


def correct(
    batch: Batch, sentences: Offsets, ages: Floats, weights: Weights, rates: Floats, lag: Floats
) -> float:
    """Take a perceptron step for each sentence in turn; return Σ the fraction of wrong labels.

    The step is rates ⊙ (f(Y) − f(best path)), where Y is the best path that agrees with the
    labels. `lag` gains the step times its age, so that the mean of θ over n steps is θ − lag / n.
    """
    loss = 0.0
    for sentence, age in zip(sentences, ages, strict=True):
        part = _select(batch, np.array([sentence]))
        features, lattice = _lattice(part, weights)
        guess, gold = viterbi(lattice)[0], viterbi(_agreeing(part, lattice))[0]
        if (guess != gold).any():
            loss += float((guess != gold).mean() * _token_weights(part)[0])
            wanted, got = (Expectations.of_paths(part, lattice, path) for path in (gold, guess))
            change = Change.of(features, wanted.minus(got))
            change.add_to(weights.values, 1.0, rates)
            change.add_to(lag, float(age), rates)
    return loss


def _lattice(batch: Batch, weights: Weights) -> tuple[StateFeatures, Lattice]:
    features = StateFeatures(batch, weights.shape)
    return features, Lattice.of(batch, weights, features.times(weights))


def _expected(batch: Batch, lattice: Lattice) -> Expectations:
    return Expectations.of_sums(batch, lattice, PathSums(lattice))


def _gold(batch: Batch, lattice: Lattice) -> Expectations:
    assert batch.labels is not None
    if (batch.labels < 0).any():
        return _expected(batch, _agreeing(batch, lattice))
    return Expectations.of_paths(batch, lattice, batch.labels)


def _agreeing(batch: Batch, lattice: Lattice) -> Lattice:
    """Return the lattice with every label forbidden that the gold labels rule out."""
    assert batch.labels is not None
    allowed = batch.labels[:, None] == np.arange(lattice.scores.shape[1])
    if batch.label_sets is not None:
        partial = batch.labels < 0
        allowed[partial, : lattice.labels] = batch.label_sets[~batch.labels[partial]]
    return replace(lattice, scores=np.where(allowed, lattice.scores, -np.inf))


def _token_weights(batch: Batch) -> Array:
    assert batch.weights is not None
    return np.repeat(batch.weights, np.diff(batch.offsets))


def _select(batch: Batch, sentences: Offsets) -> Batch:
    """Return some sentences as a batch of their own, which always has sentence weights."""

    def pick(offsets: Offsets, which: Offsets) -> tuple[Offsets, Offsets]:
        lengths = offsets[which + 1] - offsets[which]
        return np.append(0, np.cumsum(lengths)), ranges(offsets[which], lengths)

    def pick_rows(rows: Rows) -> Rows:
        starts, at = pick(rows.offsets, tokens)
        return Rows(starts, rows.rows[at], None if rows.values is None else rows.values[at])

    assert batch.labels is not None
    offsets, tokens = pick(batch.offsets, sentences)
    return Batch(
        offsets,
        pick_rows(batch.state),
        None if batch.transition is None else pick_rows(batch.transition),
        None if batch.vectors is None else batch.vectors[tokens],
        batch.labels[tokens],
        batch.label_sets,
        np.ones(len(sentences), np.float32) if batch.weights is None else batch.weights[sentences],
    )


def _squared(batch: Batch) -> Batch:
    def square(rows: Rows) -> Rows:
        return rows if rows.values is None else replace(rows, values=np.square(rows.values))

    return replace(
        batch,
        state=square(batch.state),
        transition=None if batch.transition is None else square(batch.transition),
        vectors=None if batch.vectors is None else np.square(batch.vectors),
    )
