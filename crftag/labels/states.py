"""Decoding states, each of which pairs a learnt label with a reported one.

A model may learn IOBES and report IOB1, where `S-PER` is written `B-PER` after another person and
`I-PER` elsewhere. Such a label becomes two states with the same weights, and a mask allows each
only next to the labels that call for its spelling. Paths of states and of reported labels then
match one to one, so every decoder and every probability is exact in the reported scheme.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from crftag.kernels.arrays import Array, Flags, Floats, Ids
from crftag.kernels.weights import stride_of
from crftag.labels import schemes
from crftag.labels.label_set import LabelSet

# Two neighbouring tokens are: not both in spans of one type, in two such spans, or in the same one.
APART, TOUCHING, JOINED = _RELATIONS = range(3)
# GROBID marks the first token of a run outside too. Other schemes would read that label as a span.
FIRST_OTHER, LEARNT_FIRST_OTHER = "I-<other>", "O-<other>"


class States:
    """K states, whose rows of scores are padded to W.

    names: the reported labels, spelt in `scheme`.
    learnt, reported: (K) each state's label in the weights, and in `names`.
    first, last, pairs: (K), (K, K) whether states may open or close a sentence, or be neighbours.
    fallback: how many of the last states serve only sentences that the others cannot label.
    types: (K) each state's type of span in `type_names`, which are those of `schemes.spans`, or −1.
    joins: (P, 2) the legal pairs of states in which the second continues the span of the first.
    """

    def __init__(
        self,
        names: Sequence[str],
        scheme: str,
        learnt: Ids,
        reported: Ids,
        rules: tuple[Flags, Flags, Flags],
        fallback: int = 0,
    ) -> None:
        self.names, self.scheme, self.fallback = tuple(names), scheme, fallback
        self.learnt, self.reported = learnt, reported
        self.first, self.pairs, self.last = rules
        grammar = schemes.grammar(names, scheme)
        self.types: Ids = grammar.types[reported]
        self.type_names = grammar.type_names
        joining = grammar.joins[reported][:, reported] & self.pairs
        self.joins: Ids = np.ascontiguousarray(np.argwhere(joining), np.int32)
        counts = np.bincount(reported, minlength=len(names))
        self._members = np.full((len(names), counts.max()), -1)  # each reported label's states
        self._members[np.arange(counts.max()) < counts[:, None]] = reported.argsort(kind="stable")

    def __len__(self) -> int:
        return len(self.learnt)

    def mask(self, legal: Flags) -> Floats:
        """Return padded rows of scores that are 0 for a legal state and −inf for another."""
        scores = np.zeros((*legal.shape[:-1], stride_of(len(self))), np.float32)
        scores[..., : len(self)][~legal] = -np.inf
        return scores

    def spread(self, scores: Floats, labels: Ids) -> Floats:
        """Return padded rows in which state k has the score of `labels[k]`."""
        columns = np.zeros(stride_of(len(self)), np.intp)
        columns[: len(self)] = labels
        return scores.take(columns, axis=-1)

    def merge(self, marginals: Floats) -> Floats:
        """Return (T, labels) sums of the (T, W) marginals of each reported label's states."""
        merged: Floats = np.zeros((len(marginals), len(self.names)), np.float32)
        for states in self._members.T:
            merged += marginals.take(states, axis=1) * (states >= 0)
        return merged.clip(max=1, out=merged)

    def pick(self, marginals: Floats, labels: Ids) -> Floats:
        """Return `merge(marginals)[t, labels[t]]` for each t, without merging the rest."""
        picked: Floats = np.zeros(len(labels), np.float32)
        rows = np.arange(0, marginals.size, marginals.shape[1])
        for states in self._members.T.take(labels, axis=1):
            picked += marginals.take(rows + states) * (states >= 0)
        return picked.clip(max=1, out=picked)


def states_of(labels: LabelSet, constrained: bool = True, well_formed: bool = True) -> States:
    """Return the states for decoding.

    constrained: report labels in the corpus's scheme. Otherwise any path of learnt labels is legal.
    well_formed: allow only the scheme's legal sequences. Converting between schemes implies it.
    """
    strict = schemes.grammar(labels.learnt, labels.learnt_scheme)
    if labels.scheme == "io":  # It would write two neighbouring spans of one type as one.
        strict = replace(strict, pairs=strict.pairs & (_relations(strict) != TOUCHING))
    same_scheme = labels.learnt_scheme == labels.scheme
    anywhere = np.ones(len(labels.learnt), bool)
    lenient = replace(strict, first=anywhere, pairs=np.ones_like(strict.pairs), last=anywhere)
    if not constrained or (same_scheme and not well_formed):
        return _unchanged(labels, lenient)
    # A model knows only the labels that it saw. Unless one, like O, can fill any sentence, some
    # lengths may have no well-formed path. Those are decoded leniently and then corrected.
    if not (strict.first & strict.last & strict.pairs.diagonal()).any():
        return _converted(labels, [strict, lenient])
    return _unchanged(labels, strict) if same_scheme else _converted(labels, [strict])


def _unchanged(labels: LabelSet, grammar: schemes.Grammar) -> States:
    same = np.arange(len(labels.learnt), dtype=np.int32)
    rules = grammar.first, grammar.pairs, grammar.last
    return States(labels.learnt, labels.learnt_scheme, same, same, rules)


def _converted(labels: LabelSet, grammars: list[schemes.Grammar]) -> States:
    """Return a separate set of states for each grammar. All but the first set are fallbacks."""
    types, relations = grammars[0].types, _relations(grammars[0])
    bios = schemes.is_bios(labels.corpus, labels.scheme)
    numbers = {name: number for number, name in enumerate(labels.corpus)}
    # For each state, its possible relations to the previous token and to the next.
    found: dict[tuple[int, int, int], tuple[list[bool], list[bool]]] = {}
    for group, grammar in enumerate(grammars):
        for label, left, right in np.argwhere(_contexts(grammar, relations)).tolist():
            name = labels.learnt[label]
            if types[label] >= 0:
                single = bios and JOINED not in (left, right)
                role = "S" if single else role_of(left, right, labels.scheme)
                type_name = grammar.type_names[types[label]]
                name = schemes.spell(role, type_name, labels.scheme, labels.corpus)
            elif name == LEARNT_FIRST_OTHER and labels.scheme == "grobid":
                name = FIRST_OTHER
            state = group, label, numbers.setdefault(name, len(numbers))
            lefts, rights = found.setdefault(state, ([False] * 3, [False] * 3))
            lefts[left] = rights[right] = True

    groups, learnt, reported = np.array(list(found), np.int32).T.copy()
    follows, precedes = np.array(list(found.values())).transpose(1, 0, 2)
    states, between = np.arange(len(learnt)), relations[learnt][:, learnt]
    fitting = precedes[states[:, None], between] & follows[states, between]
    strict, fallback = grammars[0], groups > 0
    rules = (
        (strict.first[learnt] | fallback) & follows[:, APART],
        (strict.pairs[learnt][:, learnt] | fallback) & fitting & (fallback[:, None] == fallback),
        (strict.last[learnt] | fallback) & precedes[:, APART],
    )
    return States(list(numbers), labels.scheme, learnt, reported, rules, int(fallback.sum()))


def _relations(grammar: schemes.Grammar) -> Array:
    """Return (L, L): the relation between two neighbouring tokens with these labels."""
    alike = (grammar.types[:, None] == grammar.types) & (grammar.types >= 0)
    return np.where(grammar.joins, JOINED, np.where(alike, TOUCHING, APART))


def _contexts(grammar: schemes.Grammar, relations: Array) -> Flags:
    """Return (L, 3, 3): whether a label can have these relations to its two neighbours."""
    legal = np.array([grammar.pairs & (relations == relation) for relation in _RELATIONS])
    before, after = legal.max(axis=1), legal.max(axis=2)
    before[APART] |= grammar.first
    after[APART] |= grammar.last
    contexts: Flags = before.T[:, :, None] & after.T[:, None, :]
    return contexts


def role_of(left: int, right: int, scheme: str) -> str:
    """Return the role of a token in a span, given its relations to its two neighbours."""
    opens, closes = left != JOINED, right != JOINED
    roles = {
        "iob1": "B" if left == TOUCHING else "I",
        "iob2": "B" if opens else "I",
        "grobid": "B" if opens else "I",
        "io": "I",
        "ioe1": "E" if right == TOUCHING else "I",
        "ioe2": "E" if closes else "I",
    }
    return roles.get(scheme, "IEBS"[2 * opens + closes])
