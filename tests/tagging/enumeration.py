"""Small random models, and every path through them, found without the code under test."""

from collections import defaultdict
from itertools import product
from typing import NamedTuple

import numpy as np

from crftag.features.index import FeatureIndex
from crftag.kernels.arrays import Strings, offsets_of
from crftag.kernels.batch import Batch, Rows
from crftag.labels.label_set import LabelSet
from crftag.model.parameters import Parameters, StateWeights, Switches, assemble

LETTERS = {
    "iob1": "BI",
    "iob2": "BI",
    "ioe1": "IE",
    "ioe2": "IE",
    "iobes": "BIES",
    "bilou": "BILU",
    "bmes": "BMES",
}


def labels_of(scheme, types="XY"):
    return ["O", *(f"{letter}-{kind}" for kind in types for letter in LETTERS[scheme])]


def spans_of(labels):
    """Read spans as conlleval does: (start, end, type)."""
    spans = []
    for at, label in enumerate(labels):
        before = labels[at - 1] if at else "O"
        if label[0] in "IMEL" and before[0] in "BIM" and before[2:] == label[2:]:
            spans[-1] = (spans[-1][0], at + 1, label[2:])
        elif label != "O":
            spans.append((at, at + 1, label[2:]))
    return spans


def spelt(spans, length, scheme):
    labels = ["O"] * length
    touching = {(start, kind) for start, _, kind in spans} & {(end, kind) for _, end, kind in spans}
    for start, end, kind in spans:
        letters = ["M" if scheme == "bmes" else "I"] * (end - start)
        if len(LETTERS[scheme]) == 4:
            letters[0], _, letters[-1], single = LETTERS[scheme]
            letters = letters if end - start > 1 else [single]
        if scheme == "iob2" or (scheme == "iob1" and (start, kind) in touching):
            letters[0] = "B"
        if scheme == "ioe2" or (scheme == "ioe1" and (end, kind) in touching):
            letters[-1] = "E"
        labels[start:end] = [f"{letter}-{kind}" for letter in letters]
    return tuple(labels)


class Case(NamedTuple):
    """A model and a batch in which each token has a state and a transition feature of its own."""

    model: Parameters
    batch: Batch
    states: np.ndarray
    edges: np.ndarray
    start: np.ndarray
    end: np.ndarray

    def scores(self, sentence):
        """Return the score of every sequence of learnt labels."""
        first, last = self.batch.offsets[sentence : sentence + 2]
        paths = np.array(list(product(range(len(self.start)), repeat=last - first)))
        tokens = np.arange(first, last)
        totals = self.start[paths[:, 0]] + self.end[paths[:, -1]]
        totals += self.states[tokens, paths].sum(axis=1)
        totals += self.edges[tokens[1:], paths[:, :-1], paths[:, 1:]].sum(axis=1)
        names = np.array(self.model.labels.learnt)[paths].tolist()
        return dict(zip(map(tuple, names), totals.tolist(), strict=True))

    def distribution(self, sentence, constrained=True, allowed=lambda labels: True):
        """Return the probability of each sequence of reported labels, most probable first."""
        model, scores = self.model, self.scores(sentence)
        if constrained and model.labels.scheme != "none":
            scores = {
                spelt(spans, len(path), model.labels.scheme): score
                for path, score in scores.items()
                if spelt(spans := spans_of(path), len(path), model.labels.learnt_scheme) == path
            }
        scores = {path: score for path, score in scores.items() if allowed(path)}
        log_z = np.logaddexp.reduce(list(scores.values()))
        return {path: np.exp(scores[path] - log_z) for path in sorted(scores, key=scores.get)[::-1]}


def marginals_of(distribution):
    marginals = [defaultdict(float) for _ in next(iter(distribution))]
    for path, probability in distribution.items():
        for token, label in zip(marginals, path, strict=True):
            token[label] += probability
    return marginals


def random_case(seed, labels, learnt="none", scheme=None, lengths=(1, 2, 3, 4), scale=1.5, **more):
    random, count, tokens = np.random.default_rng(seed), len(labels), sum(lengths)

    def draw(*shape):
        return (scale * random.normal(size=shape)).astype(np.float32)

    states, bigrams, start, end = draw(tokens, count), draw(count, count), draw(count), draw(count)
    transitions = draw(tokens, count, count) * (seed % 2)
    rows, columns = np.indices(states.shape).reshape(2, -1)
    weights, _, kept = assemble(
        StateWeights(rows, columns, states.ravel()), bigrams, start, end, transitions
    )
    own = Rows(np.arange(tokens + 1), np.arange(tokens, dtype=np.int32))
    halves = Rows(own.offsets, own.rows, np.full(tokens, 0.5, np.float32))
    batch = Batch(offsets_of(lengths), own, halves if len(kept) else None)
    names = Strings.from_texts(f"token={at}" for at in range(tokens))
    scheme = scheme or learnt
    corpus_labels = labels if scheme == learnt else labels_of(scheme, "YX")[:-1]
    model = Parameters(
        None,
        LabelSet(tuple(labels), tuple(corpus_labels), scheme, learnt),
        FeatureIndex.from_names(names),
        FeatureIndex.from_names(names.take(kept)),
        weights,
        Switches(**more),
    )
    parts = (states, bigrams + 0.5 * transitions.astype(float), start, end)
    return Case(model, batch, *(part.astype(float) for part in parts))
