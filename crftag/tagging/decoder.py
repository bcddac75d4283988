"""From a batch of features to labels, their probabilities and the n best paths."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from crftag import kernels
from crftag.errors import LimitError
from crftag.kernels.arrays import Doubles, Floats, Ids, Offsets, offsets_of
from crftag.kernels.batch import Batch
from crftag.kernels.lattice import Lattice
from crftag.kernels.weights import Weights
from crftag.labels import schemes
from crftag.labels.states import States

if TYPE_CHECKING:
    from crftag.tagging.constraints import Constraints


MAX_NBEST_LABELS = 1 << 26  # in all the paths of one batch


class DecodeOptions(NamedTuple):
    """How to choose the path, and what to compute besides its labels.

    posterior: choose the legal path with the highest expected number of correct labels, not the
        most probable one.
    confidence: the probability of the path, of each of its labels and of each of its spans.
    nbest: how many of the most probable paths to list.
    lattice: keep the lattice and the path through its states, for a caller that inspects them.
    """

    posterior: bool = False
    spans: bool = False
    confidence: bool = False
    marginals: bool = False
    nbest: int = 0
    lattice: bool = False


class Ranking(NamedTuple):
    """P paths, sentence by sentence and best first. A sentence may have fewer than were asked for.

    sentences: (S + 1) boundaries among the paths. offsets: (P + 1) boundaries among the labels.
    """

    sentences: Offsets
    offsets: Offsets
    labels: Ids
    probabilities: Doubles


class Decoded(NamedTuple):
    """The labels of S sentences of T tokens, and what else was requested.

    log_probabilities: (S) of the paths. confidence: (T) the marginals of their labels.
    marginals: (T, labels).
    """

    labels: Ids
    spans: schemes.Spans | None = None
    log_probabilities: Doubles | None = None
    confidence: Floats | None = None
    span_probabilities: Doubles | None = None
    marginals: Floats | None = None
    nbest: Ranking | None = None
    lattice: Lattice | None = None
    path: Ids | None = None


class Decoder:
    """A model's weights, arranged by decoding state. It is immutable, so threads may share it."""

    def __init__(self, weights: Weights, states: States) -> None:
        self.weights, self.states = weights, states
        self._reorders = states.learnt.tolist() != list(range(weights.shape.labels))
        parts = weights.parts
        self._masks = states.mask(states.pairs), states.mask(states.first), states.mask(states.last)
        self._chain = (
            self._by_state(parts.bigrams[states.learnt]) + self._masks[0],
            self._by_state(parts.start) + self._masks[1],
            self._by_state(parts.end) + self._masks[2],
        )
        self._transitions = parts.transitions
        if self._reorders:
            self._transitions = self._by_state(parts.transitions[:, states.learnt])

    def _by_state(self, scores: Floats) -> Floats:
        return self.states.spread(scores, self.states.learnt) if self._reorders else scores

    def _viterbi(self, batch: Batch, given: Constraints | None) -> tuple[Lattice, Ids]:
        """Return the masked lattice of states, and the (T) states of its best paths."""
        states = self.states
        scores = kernels.crf.state_scores(batch, self.weights)
        for sums in batch.sums:
            kernels.crf.add_sums(scores, sums)
        scores = self._by_state(scores)
        if given is not None:
            scores += states.mask(given.sets[:, states.reported])[given.choices]
        lattice = Lattice(batch.offsets, scores, *self._chain, batch.transition, self._transitions)
        if states.fallback:
            lattice = self._fall_back_where_needed(lattice)
        path, totals = kernels.crf.viterbi(lattice)
        if given is not None and np.isneginf(totals).any():
            raise given.impossible(lattice, int(np.isneginf(totals).argmax()))
        return lattice, path

    def _fall_back_where_needed(self, lattice: Lattice) -> Lattice:
        """Allow the fallback states, and only those, in sentences with no other legal path."""
        states = self.states
        fallback = np.arange(len(states)) >= len(states) - states.fallback
        _, totals = kernels.crf.viterbi(
            replace(lattice, scores=lattice.scores + states.mask(~fallback))
        )
        needed = np.repeat(np.isneginf(totals), np.diff(lattice.offsets))
        return replace(lattice, scores=lattice.scores + states.mask(needed[:, None] == fallback))

    def decode(
        self, batch: Batch, options: DecodeOptions, given: Constraints | None = None
    ) -> Decoded:
        states = self.states
        lattice, best = self._viterbi(batch, given)
        if not (options.posterior or options.confidence or options.marginals or options.nbest):
            return self._labelled(lattice, best, options)

        pairs = states.joins if options.confidence and len(states.joins) else None
        posterior = kernels.crf.forward_backward(lattice, pairs)
        path, marginals = best, None
        if options.marginals or options.posterior:
            marginals = states.merge(posterior.marginals)
            if options.posterior:
                path = self._posterior_paths(lattice, marginals)
        decoded = self._labelled(lattice, path, options)
        if options.confidence:
            spans = decoded.spans
            assert spans is not None
            scores = kernels.paths.scores(lattice, path)
            decoded = decoded._replace(
                log_probabilities=np.minimum(scores - posterior.log_partitions, 0),
                confidence=states.pick(posterior.marginals, decoded.labels),
                span_probabilities=kernels.paths.span_probabilities(
                    posterior, states.joins, states.types, spans.starts, spans.ends, spans.types
                ),
            )
        if options.nbest:
            ranking = rank(lattice, best, options.nbest, posterior.log_partitions, states.reported)
            decoded = decoded._replace(nbest=ranking)
        return decoded._replace(marginals=marginals if options.marginals else None)

    def _labelled(self, lattice: Lattice, path: Ids, options: DecodeOptions) -> Decoded:
        states = self.states
        labels, spans = states.reported.take(path), None
        if options.spans or options.confidence:
            spans = schemes.spans(states.names, labels, lattice.offsets, states.scheme)
        if options.lattice:
            return Decoded(labels, spans, lattice=lattice, path=path)
        return Decoded(labels, spans)

    def _posterior_paths(self, lattice: Lattice, marginals: Floats) -> Ids:
        """Return the legal paths with the largest Σ_t p(y_t), which is Viterbi on the marginals."""
        gains = self.states.spread(marginals, self.states.reported)
        gains[np.isneginf(lattice.scores)] = -np.inf
        return kernels.crf.viterbi(Lattice(lattice.offsets, gains, *self._masks))[0]


def rank(lattice: Lattice, best: Ids, count: int, log_partitions: Doubles, names: Ids) -> Ranking:
    """Return up to `count` legal paths of each sentence, with state k reported as `names[k]`."""
    lengths = np.diff(lattice.offsets)
    with np.errstate(over="ignore"):
        possible = float(lattice.labels) ** lengths
    counts = np.minimum(possible, min(count, MAX_NBEST_LABELS + 1)).astype(np.int64)
    check_size(int((counts * lengths).sum()), count)
    states, scores = kernels.paths.nbest(lattice, best, counts)
    legal, path_lengths = scores > -np.inf, np.repeat(lengths, counts)
    log_probabilities = np.minimum(scores - np.repeat(log_partitions, counts), 0)
    # Viterbi adds in single precision, so a runner-up may exceed its path by a rounding error.
    firsts = offsets_of(counts)
    ceilings = np.repeat(log_probabilities[firsts[:-1]], counts)
    return Ranking(
        offsets_of(legal)[firsts],
        offsets_of(path_lengths[legal]),
        names.take(states[np.repeat(legal, path_lengths)]),
        np.exp(np.minimum(log_probabilities, ceilings)[legal]),
    )


def check_size(labels: int, count: int) -> None:
    if labels > MAX_NBEST_LABELS:
        raise LimitError(
            f"the {count:,} best paths would hold more than {MAX_NBEST_LABELS:,} labels at once",
            "Ask for fewer paths, or give fewer sentences at a time.",
        )
