"""Why a sentence got its labels: each weight's contribution to the score of the best path."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from crftag import kernels
from crftag.analysis.inspection import texts_of
from crftag.corpus.sentences import Sentences
from crftag.features.extraction import Extracted, Extractor
from crftag.features.index import FeatureIndex
from crftag.features.keys import Keys
from crftag.kernels.arrays import Array, Doubles
from crftag.kernels.batch import Batch, Rows
from crftag.tagging.decoder import Decoded, DecodeOptions
from crftag.tagging.tagger import Tagger

# A matrix is printed as it is while its largest entry is between e^−this and e^this.
_MAX_EXPONENT = 200


class Contribution(NamedTuple):
    """What something adds to the score of the chosen label, and would add to the runner-up's.

    kind: `state` or `transition` for a feature, with its name. `start`, `bigram` or `end`
        for a label transition, named by its previous label.
    runner_up: −inf if the transition is forbidden, and 0 if there is no runner-up.
    """

    kind: str
    name: str
    chosen: float
    runner_up: float


class TokenExplanation(NamedTuple):
    """One token. Labels are learnt labels, and the runner-up is the most probable other one.

    reported: the label as `predict` gives it.
    outgoing: the transition to the next token, which is among that token's parts; None at the end.
    """

    label: str
    reported: str
    probability: float
    runner_up: str | None
    runner_up_probability: float
    parts: list[Contribution]
    outgoing: Contribution | None


class Matrix(NamedTuple):
    """A factor of Z(X): `entries` times e^log_scale."""

    entries: Doubles
    log_scale: float


class Explanation(NamedTuple):
    """One sentence. If asked for, `matrices` are start, M_1 to M_T and end, over `states`.

    recall_bias: with which the labels were chosen. It is in no score and no probability.
    """

    words: list[str]
    choices: list[TokenExplanation]
    score: float
    log_partition: float
    states: list[str]
    matrices: list[Matrix]
    recall_bias: float = 0.0

    @property
    def probability(self) -> float:
        return float(np.exp(min(self.score - self.log_partition, 0)))


def explain(
    tagger: Tagger, stream: Iterable[Sentences], matrices: bool = False
) -> Iterator[Explanation]:
    """Tag a stream, and yield an explanation for each sentence."""
    # The tagger's own extractor sums the scores of most features, and so cannot name them.
    extractor = Extractor(tagger.template)
    for sentences, decoded in tagger.tag(stream, DecodeOptions(lattice=True), threads=1):
        analysis = _Analysis(tagger, extractor.extract(tagger.inputs(sentences, decoded)), decoded)
        words = ["_"] * sentences.tokens if sentences.words is None else sentences.words.to_texts()
        scores = kernels.paths.scores(analysis.lattice, analysis.path).tolist()
        for sentence, score in enumerate(scores):
            tokens = range(*sentences.offsets[sentence : sentence + 2])
            yield Explanation(
                words[tokens.start : tokens.stop],
                [analysis.choice(token, tokens) for token in tokens],
                score,
                float(analysis.posterior.log_partitions[sentence]),
                *(analysis.matrices(tokens) if matrices else ([], [])),
                tagger.parameters.recall_bias,
            )


class _Analysis:
    """A decoded batch, from which each token's parts are read."""

    def __init__(self, tagger: Tagger, features: Extracted, decoded: Decoded) -> None:
        assert decoded.lattice is not None and decoded.path is not None
        self.model, self.features, self.states = tagger.parameters, features, tagger.decoder.states
        self.weights, self.vector_names = self.model.weights.parts, tagger.template.vector_names
        self.labels, self.vectors = self.model.labels.learnt, self.model.weights.total_vectors()
        self.lattice, self.path = decoded.lattice, decoded.path
        self.posterior = kernels.crf.forward_backward(self.lattice)
        self.learnt: list[int] = self.states.learnt[self.path].tolist()

    def choice(self, token: int, sentence: range) -> TokenExplanation:
        labels, states, label = self.labels, self.states, self.learnt[token]
        marginals = np.bincount(
            states.learnt, self.posterior.marginals[token, : len(states)], len(labels)
        ).clip(max=1)
        others = np.where(np.arange(len(labels)) == label, -1, marginals)
        second = int(others.argmax()) if len(labels) > 1 else None
        pair = [label] if second is None else [label, second]
        parts = [
            *self._state_parts(token, pair),
            *(self._transition_parts(token, pair) if token > sentence[0] else []),
            *self._chain_parts(token, pair, sentence),
        ]
        return TokenExplanation(
            labels[label],
            states.names[states.reported[self.path[token]]],
            float(marginals[label]),
            None if second is None else labels[second],
            0.0 if second is None else float(marginals[second]),
            parts,
            self._outgoing(token, pair) if token < sentence[-1] else None,
        )

    def _state_parts(self, token: int, pair: list[int]) -> Iterator[Contribution]:
        names, rows, values = _active(self.features.state, self.model.state_index, token)
        # Scoring each feature as a token of its own reads its row, whether full or sparse.
        known = rows >= 0
        alone = Rows(np.append(0, np.cumsum(known)), rows[known])
        if names:
            no_vectors = np.zeros((len(names), len(self.vector_names)), np.float32)
            batch = Batch(
                np.array([0, len(names)]), alone, None, no_vectors if no_vectors.size else None
            )
            scores = kernels.crf.state_scores(batch, self.model.weights)
            for name, amounts in zip(names, scores[:, pair] * values[:, None], strict=True):
                yield _part("state", name, amounts)
        if self.features.vectors is not None:
            products = self.vectors[:, pair] * self.features.vectors[token, :, None]
            vectors = np.array([name.rpartition("#")[0] for name in self.vector_names])
            for name in dict.fromkeys(vectors.tolist()):
                yield _part("state", name, products[vectors == name].sum(axis=0, dtype=float))

    def _transitions(self, token: int) -> Iterator[tuple[str, Doubles]]:
        """Yield each transition feature of a token with the (L, W) scores that it adds."""
        if self.features.transition is not None:
            active = _active(self.features.transition, self.model.transition_index, token)
            for name, row, value in zip(*active, strict=True):
                table = self.weights.transitions[row] if row >= 0 else 0 * self.weights.bigrams
                yield name, value * table.astype(float)

    def _transition_parts(self, token: int, pair: list[int]) -> Iterator[Contribution]:
        for name, table in self._transitions(token):
            yield _part("transition", name, table[self.learnt[token - 1], pair])

    def _chain_parts(self, token: int, pair: list[int], sentence: range) -> Iterator[Contribution]:
        weights, states, labels = self.weights, self.states, self.labels
        if token == sentence[0]:
            yield _part("start", "", self._masked(weights.start, states.first, pair))
        else:
            before = self.learnt[token - 1]
            legal = states.pairs[self._chosen_states(token - 1)].max(axis=0)
            yield _part(
                "bigram", labels[before], self._masked(weights.bigrams[before], legal, pair)
            )
        if token == sentence[-1]:
            yield _part("end", "", self._masked(weights.end, states.last, pair))

    def _outgoing(self, token: int, pair: list[int]) -> Contribution:
        after = self.learnt[token + 1]
        table = sum((table for _, table in self._transitions(token + 1)), self.weights.bigrams)
        legal = self.states.pairs[:, self._chosen_states(token + 1)].max(axis=1)
        return _part("bigram", self.labels[after], self._masked(table[:, after], legal, pair))

    def _chosen_states(self, token: int) -> Array:
        """Return which states are allowed at a token and have its chosen label."""
        chosen: Array = self.states.learnt == self.learnt[token]
        return chosen & np.isfinite(self.lattice.scores[token, : len(chosen)])

    def _masked(self, scores: Array, legal_states: Array, pair: list[int]) -> Array:
        return np.where(np.isin(pair, self.states.learnt[legal_states]), scores[pair], -np.inf)

    def matrices(self, sentence: range) -> tuple[list[str], list[Matrix]]:
        """Return the states' names and the factors of Z(X), of which M_1 is diagonal."""
        lattice, states = self.lattice, self.states
        scores = lattice.scores[sentence.start : sentence.stop, : len(states)].astype(float)
        fallback = np.arange(len(states)) >= len(states) - states.fallback
        used = np.flatnonzero(fallback == fallback[self.path[sentence[0]]])
        first = np.where(np.eye(len(states), dtype=bool), scores[0], -np.inf)
        later = (lattice.edges(token) + scores[token - sentence[0]] for token in sentence[1:])
        factors = [
            _matrix(lattice.start[None, used]),
            *(_matrix(step[np.ix_(used, used)]) for step in (first, *later)),
            _matrix(lattice.end[used, None]),
        ]
        learnt = [self.labels[label] for label in states.learnt[used]]
        counts = Counter(learnt)
        names = [
            name if counts[name] == 1 else f"{name} as {states.names[reported]}"
            for name, reported in zip(learnt, states.reported[used], strict=True)
        ]
        return names, factors


def _active(keys: Keys, index: FeatureIndex, token: int) -> tuple[list[str], Array, Doubles]:
    """Return the names, rows (−1 if unknown) and values of a token's features."""
    at = np.arange(*keys.offsets[token : token + 2])
    values = np.ones(len(at)) if keys.values is None else keys.values[at].astype(float)
    return texts_of(keys.names_at(at)), index.find(keys.keys[at]), values


def _part(kind: str, name: str, amounts: Array) -> Contribution:
    # Adding 0 turns −0, from a negative value without a weight, into 0.
    return Contribution(kind, name, float(amounts[0]) + 0, float(amounts[1:].sum()) + 0)


def _matrix(scores: Array) -> Matrix:
    top = float(scores.max())
    log_scale = round(top) if abs(top) > _MAX_EXPONENT else 0
    return Matrix(np.exp(scores.astype(float) - log_scale), float(log_scale))
