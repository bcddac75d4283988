"""From a batch of features to labels, their probabilities and the n best paths."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from crftag import kernels
from crftag.errors import LimitError
from crftag.kernels.arrays import Doubles, Floats, Ids, Offsets, Strings, offsets_of
from crftag.kernels.batch import Batch, Rows
from crftag.kernels.lattice import Lattice
from crftag.kernels.weights import Weights
from crftag.labels import schemes
from crftag.labels.states import States

if TYPE_CHECKING:
    from crftag.kernels.sentence_model import Decoding
    from crftag.tagging.constraints import Constraints


MAX_NBEST_LABELS = 1 << 26  # in all the paths of one batch


class DecodeOptions(NamedTuple):
    """How to choose the path, and what to compute besides its labels.

    posterior: choose the legal path with the highest expected number of correct labels, not the
        most probable one.
    confidence: the probability of the path, of each of its labels and of each of its spans.
    nbest: how many of the best paths to list.
    lattice: keep the lattice and the path through its states, for a caller that inspects them.
    biases: other values of the recall bias, for each of which to give the best path too.
    layers: tag the model's later layers too. The other options are for the chosen layer alone.
    """

    posterior: bool = False
    spans: bool = False
    confidence: bool = False
    marginals: bool = False
    nbest: int = 0
    lattice: bool = False
    biases: tuple[float, ...] = ()
    layers: bool = False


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
    marginals: (T, labels). by_bias: (T) labels for each of `DecodeOptions.biases`.
    names: for lemmas, the layer's labels and then the lemmas, by which the paths are numbered.
    layers: (T) the labels of each layer that was tagged, if the model has several.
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
    by_bias: tuple[Ids, ...] = ()
    names: Sequence[str] = ()
    layers: Mapping[str, Strings] = {}


class Decoder:
    """A model's weights, arranged by decoding state. It is immutable, so threads may share it.

    bias: taken from the scores of the learnt labels `outside` wherever a path is chosen or ranked.
        Every probability is that of the model without it.
    beam: if not 0, paths and probabilities are those of the few states that a beam search keeps.
    """

    def __init__(
        self,
        weights: Weights,
        states: States,
        outside: Sequence[int] = (),
        bias: float = 0.0,
        beam: int = 0,
    ) -> None:
        self.weights, self.states, self.bias = weights, states, bias
        self._beam = beam if beam < len(states) else 0
        self._outside = [k for k, label in enumerate(states.learnt.tolist()) if label in outside]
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

    def for_kernel(self) -> Decoding:
        """Return what the short path needs to do as `decode` does, without the fallback states."""
        from crftag.kernels.sentence_model import Decoding

        states, stride = self.states, len(self._chain[1])
        learnt, bias = np.zeros(stride, np.int32), np.zeros(stride, np.float32)
        learnt[: len(states)], bias[self._outside] = states.learnt, self.bias
        continues = schemes.grammar(states.names, states.scheme).joins
        return Decoding(
            Lattice(np.zeros(1, np.int64), np.zeros((0, stride), np.float32), *self._chain),
            learnt,
            states.mask(np.arange(len(states)) < len(states) - states.fallback),
            bias,
            self._beam,
            states.names,
            states.reported,
            tuple(states.type_names),
            states.types,
            np.ascontiguousarray(continues[states.reported][:, states.reported]),
            states.joins,
        )

    def _lattice(
        self, offsets: Offsets, scores: Floats, transition: Rows | None, given: Constraints | None
    ) -> Lattice:
        """Return the masked lattice of states."""
        states = self.states
        scores = self._by_state(scores)
        if given is not None:
            scores += states.mask(given.sets[:, states.reported])[given.choices]
        lattice = Lattice(offsets, scores, *self._chain, transition, self._transitions)
        return self._fall_back_where_needed(lattice) if states.fallback else lattice

    def _biased(self, lattice: Lattice, bias: float) -> Lattice:
        if not bias:
            return lattice
        shift = np.zeros(lattice.scores.shape[1], np.float32)
        shift[self._outside] = bias
        return replace(lattice, scores=lattice.scores - shift)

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
        scores = kernels.crf.state_scores(batch, self.weights)
        for sums in batch.sums:
            kernels.crf.add_sums(scores, sums)
        return self._decode(
            self._lattice(batch.offsets, scores, batch.transition, given), options, given
        )

    def decode_sentence(self, scores: Floats, options: DecodeOptions) -> Decoded:
        """Decode one sentence that has no transition features, from its state scores."""
        offsets = np.array([0, len(scores)], np.int64)
        return self._decode(self._lattice(offsets, scores, None, None), options, None)

    def _decode(
        self, lattice: Lattice, options: DecodeOptions, given: Constraints | None
    ) -> Decoded:
        states, found = self.states, None
        if self._beam:
            lattice, found = replace(lattice, pruned=True), kernels.crf.prune(lattice, self._beam)
        biased = self._biased(lattice, self.bias)
        best, totals = found if found and biased is lattice else kernels.crf.viterbi(biased)
        if given is not None and np.isneginf(totals).any():
            raise given.impossible(lattice, int(np.isneginf(totals).argmax()))
        if not (options.posterior or options.confidence or options.marginals or options.nbest):
            return self._labelled(lattice, best, options)

        pairs = states.joins if options.confidence and len(states.joins) else None
        posterior = kernels.crf.forward_backward(lattice, pairs)
        path = best
        if options.posterior:
            chosen_by = kernels.crf.forward_backward(biased) if self.bias else posterior
            path = self._posterior_paths(lattice, states.merge(chosen_by.marginals))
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
            ranking = self._rank(biased, best, options.nbest, posterior.log_partitions)
            decoded = decoded._replace(nbest=ranking)
        if options.marginals:
            decoded = decoded._replace(marginals=states.merge(posterior.marginals))
        return decoded

    def _labelled(self, lattice: Lattice, path: Ids, options: DecodeOptions) -> Decoded:
        states = self.states
        labels, spans = states.reported.take(path), None
        if options.spans or options.confidence:
            spans = schemes.spans(states.names, labels, lattice.offsets, states.scheme)
        others = (kernels.crf.viterbi(self._biased(lattice, bias))[0] for bias in options.biases)
        decoded = Decoded(labels, spans, by_bias=tuple(map(states.reported.take, others)))
        return decoded._replace(lattice=lattice, path=path) if options.lattice else decoded

    def _posterior_paths(self, lattice: Lattice, marginals: Floats) -> Ids:
        """Return the legal paths with the largest Σ_t p(y_t), which is Viterbi on the marginals."""
        gains = self.states.spread(marginals, self.states.reported)
        gains[np.isneginf(lattice.scores)] = -np.inf
        return kernels.crf.viterbi(Lattice(lattice.offsets, gains, *self._masks))[0]

    def _rank(self, biased: Lattice, best: Ids, count: int, log_partitions: Doubles) -> Ranking:
        """Return up to `count` legal paths of each sentence, in order of their biased scores."""
        lengths = np.diff(biased.offsets)
        with np.errstate(over="ignore"):
            possible = float(biased.labels) ** lengths
        counts = np.minimum(possible, min(count, MAX_NBEST_LABELS + 1)).astype(np.int64)
        check_size(int((counts * lengths).sum()), count)
        states, scores = kernels.paths.nbest(biased, best, counts)
        legal, path_lengths = scores > -np.inf, np.repeat(lengths, counts)
        # Viterbi adds in single precision, so a runner-up may exceed its path by a rounding error.
        firsts = offsets_of(counts)
        scores = np.minimum(scores, np.repeat(scores[firsts[:-1]], counts))
        if self.bias:
            outside = offsets_of(np.isin(states, self._outside))[offsets_of(path_lengths)]
            scores += self.bias * np.diff(outside)
        log_probabilities = np.minimum(scores - np.repeat(log_partitions, counts), 0)
        return Ranking(
            offsets_of(legal)[firsts],
            offsets_of(path_lengths[legal]),
            self.states.reported.take(states[np.repeat(legal, path_lengths)]),
            np.exp(log_probabilities[legal]),
        )


def check_size(labels: int, count: int) -> None:
    if labels > MAX_NBEST_LABELS:
        raise LimitError(
            f"the {count:,} best paths would hold more than {MAX_NBEST_LABELS:,} labels at once",
            "Give a smaller --nbest (in Python, n).",
        )
