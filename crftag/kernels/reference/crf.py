"""Scoring, decoding and the gradient of a linear-chain CRF."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from crftag.kernels.arrays import Array, Doubles, Flags, Floats, Ids, Offsets, ranges
from crftag.kernels.batch import Batch, Rows, Sums
from crftag.kernels.lattice import Lattice, Posterior
from crftag.kernels.margin import Margin
from crftag.kernels.reference.beam import kept_labels
from crftag.kernels.reference.inference import PathSums, best_paths
from crftag.kernels.reference.products import Change, Expectations, StateFeatures
from crftag.kernels.weights import Weights

# A step of SGD skips the state features of a token whose marginals are this close to gold.
# With a beam it skips each such label, which leaves most weights at zero.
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


def prune(lattice: Lattice, beam: int) -> tuple[Ids, Doubles]:
    """Forbid in `lattice.scores` the labels that a beam search drops, and then do as `viterbi`.

    A sentence in which the search finds no legal path keeps all of its labels.
    """
    kept = kept_labels(lattice, beam)
    lost = ~kept[lattice.offsets[1:] - 1].any(axis=1)
    kept[np.repeat(lost, np.diff(lattice.offsets))] = True
    lattice.scores[~kept] = -np.inf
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
    beam: int = 0,
) -> float:
    """Return Σ −log p(Y|X) over some sentences, and add its gradient, E[f] − f(Y), to `gradient`.

    With partial labels, p(Y|X) sums over the paths that agree with them, and f(Y) is their mean.
    `curvature` gains an estimate of the Hessian's diagonal: Σ f² p(1 − p) for state weights and
    Σ f² p for those of transitions, starts and ends, where p is the marginal.

    With a `beam`, all sums are over the labels that it keeps and those that it keeps among the
    gold labels. The gradient is that of the loss with those held fixed.
    """
    loss = 0.0
    pieces = 1 + int(np.diff(batch.offsets)[sentences].sum()) // _TOKENS_AT_ONCE
    for piece in np.array_split(sentences, pieces):
        part = _select(batch, piece)
        features, lattice = _lattice(part, weights)
        lattice = _pruned(part, lattice, beam)
        expected, gold = _expected(part, lattice), _gold(part, lattice)
        loss += expected.score - gold.score
        Change.of(features, expected.minus(gold)).add_to(gradient)
        if curvature is not None:
            squares = _squared(part)
            spread = _expected(squares, lattice)
            inverse = 1 / np.maximum(_token_weights(part)[:, None], 1e-30)
            by_part = features.by_part(spread.states)
            for amounts in (spread.states, by_part):
                if amounts is not None:
                    amounts *= 1 - amounts * inverse
            Change.of(StateFeatures(squares, weights.shape), spread, by_part).add_to(curvature)
    return loss


def descend(
    batch: Batch,
    sentences: Offsets,
    together: int,
    steps: Floats,
    weights: Weights,
    rates: Floats,
    beam: int = 0,
) -> float:
    """Step θ −= step · rates ⊙ gradient for each `together` sentences in turn; return the loss."""
    loss = 0.0
    for at, step in zip(range(0, len(sentences), together), steps, strict=True):
        part = _select(batch, sentences[at : at + together])
        features, lattice = _lattice(part, weights)
        lattice = _pruned(part, lattice, beam)
        expected, gold = _expected(part, lattice), _gold(part, lattice)
        loss += expected.score - gold.score
        excess = expected.minus(gold)
        small = np.abs(excess.states) < NEGLIGIBLE * _token_weights(part)[:, None]
        excess.states[small if beam else small.all(axis=1)] = 0
        Change.of(features, excess).add_to(weights.values, -float(step), rates)
    return loss


def correct(
    batch: Batch,
    sentences: Offsets,
    ages: Floats,
    weights: Weights,
    rates: Floats,
    lag: Floats,
    beam: int = 0,
    margin: Margin | None = None,
) -> float:
    """Take a perceptron step for each sentence in turn; return Σ the fraction of wrong labels.

    The step is rates ⊙ (f(Y) − f(best path)), where Y is the best path that agrees with the
    labels. `lag` gains the step times its age, so that the mean of θ over n steps is θ − lag / n.
    With a `beam`, both paths are those that it finds.
    With a margin, the step and the loss are those that it defines.
    """
    loss = 0.0
    for sentence, age in zip(sentences, ages, strict=True):
        part = _select(batch, np.array([sentence]))
        features, lattice = _lattice(part, weights)
        guess, gold = (
            viterbi(_only(each, kept_labels(each, beam)) if beam else each)[0]
            for each in (lattice, _agreeing(part, lattice))
        )
        mistakes, weight = int((guess != gold).sum()), float(_token_weights(part)[0])
        if not mistakes or not weight:
            continue
        wanted, got = (Expectations.of_paths(part, lattice, path) for path in (gold, guess))
        change = Change.of(features, wanted.minus(got))  # weight · δ
        if margin is None:
            size, cost = 1.0, mistakes / len(gold)
        else:
            cost = max(0.0, mistakes**margin.exponent - change.dot(weights.values) / weight)
            norm = change.squared().dot(rates) / weight
            size = min(margin.limit, cost / (norm + margin.slack)) if norm else 0.0
        loss += weight * cost
        change.add_to(weights.values, size, rates)
        change.add_to(lag, size * float(age), rates)
        if margin is not None and margin.adaptive:
            change.squared().add_to_inverse(rates, 1 / (weight * margin.slack))
    return loss


def _lattice(batch: Batch, weights: Weights) -> tuple[StateFeatures, Lattice]:
    features = StateFeatures(batch, weights.shape)
    return features, Lattice.of(batch, weights, features.times(weights))


def _pruned(batch: Batch, lattice: Lattice, beam: int) -> Lattice:
    if not beam:
        return lattice
    return _only(lattice, kept_labels(lattice, beam) | kept_labels(_agreeing(batch, lattice), beam))


def _only(lattice: Lattice, allowed: Flags) -> Lattice:
    return replace(lattice, scores=np.where(allowed, lattice.scores, -np.inf))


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
    return _only(lattice, allowed)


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
