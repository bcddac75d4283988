"""Encoding a corpus's labels for the lattice: converting the scheme, and unknown labels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from crftag.display import quoted
from crftag.errors import CorpusError, SettingsError
from crftag.kernels.arrays import Flags, Ids, Offsets
from crftag.labels import schemes
from crftag.labels.label_set import LabelSet
from crftag.labels.states import APART, FIRST_OTHER, JOINED, LEARNT_FIRST_OTHER, TOUCHING, role_of

UNKNOWN = -1
_EDGE = -2  # beyond the sentence
_TOKENS_AT_ONCE = 1 << 20


def learnt_scheme_for(scheme: str, wanted: str) -> str:
    """Return the scheme to learn in. Labels that are not spans are learnt as they are."""
    same = scheme in schemes.WITH_BOTH_ENDS and wanted in schemes.WITH_BOTH_ENDS
    return scheme if same or "none" in (scheme, wanted) or wanted == "corpus" else wanted


def encode(
    names: Sequence[str],
    ids: Ids,
    offsets: Offsets,
    scheme: str,
    learnt_scheme: str,
    first: Sequence[str] = (),
) -> tuple[LabelSet, Flags | None]:
    """Replace `ids`, in place, by labels of the lattice or references to sets of them.

    Returns the labels, and the (K, L) sets of candidate labels of partly labelled tokens.
    `first` are names that the lattice must start with, those of a model that is being continued.
    """
    if not names:
        raise CorpusError("no token has a known label", "Label some, or change --unknown-label.")
    table = _LabelCodes(first)
    if scheme == learnt_scheme:
        codes = [table.code([name]) for name in names]
        if ids.min() == UNKNOWN:
            codes.append(table.code(None))
        ids[:] = np.array(codes, np.int32)[ids]
    else:
        _convert(names, ids, offsets, scheme, learnt_scheme, table)
    corpus_names = table.names if scheme == learnt_scheme else names
    return LabelSet(tuple(table.names), tuple(corpus_names), scheme, learnt_scheme), table.sets()


def encode_after(
    old: LabelSet,
    names: Sequence[str],
    ids: Ids,
    offsets: Offsets,
    scheme: str,
    given: bool = False,
) -> tuple[LabelSet, Flags | None]:
    """Like `encode`, but keep the labels and the learnt scheme of a model being continued.

    given: the user chose `scheme`, so the model's own does not replace it.
    """
    if set(old.learnt) <= set(schemes.OUTSIDE_NAMES):  # The model has seen no span yet.
        return encode(names, ids, offsets, scheme, scheme, old.learnt)
    if given:
        if (scheme == "none") != (old.scheme == "none"):
            raise SettingsError(
                f"the model to continue has the scheme {old.scheme}, and cannot change to {scheme}",
                "Leave out --scheme, or train without --init.",
            )
    elif old.scheme == "none" or _fits(old, names, ids, offsets, scheme):
        scheme = old.scheme
    elif scheme == "none":
        invalid = schemes.invalid_labels(names, old.scheme)
        raise CorpusError(
            f"the model to continue has {old.scheme} spans, and these labels are not spans"
            + (f", such as {quoted(invalid[0])}" if invalid else ""),
            "Check --label-column and --scheme, or train without --init.",
        )
    if scheme != "none":
        names = [_spelt_like(old, name, scheme) for name in names]
    labels, sets = encode(names, ids, offsets, scheme, old.learnt_scheme, old.learnt)
    kept = old.corpus if scheme == old.scheme else ()
    return replace(labels, corpus=tuple(dict.fromkeys(kept + labels.corpus))), sets


def _fits(old: LabelSet, names: Sequence[str], ids: Ids, offsets: Offsets, detected: str) -> bool:
    """Whether the old scheme fits as well as the detected one: a small corpus is ambiguous."""
    scheme = old.scheme
    if set(names) <= set(old.corpus) and scheme in schemes.WITHOUT_LETTERS:
        return True
    if set(schemes.invalid_labels(names, scheme)) - set(old.corpus):
        return False
    if detected != "none" and not {scheme, detected}.isdisjoint(schemes.WITHOUT_LETTERS):
        return scheme == detected
    steps = schemes.count_steps(names, ids, offsets)
    faults = schemes.count_faults(steps, scheme)
    return detected == "none" or faults <= schemes.count_faults(steps, detected)


def _spelt_like(old: LabelSet, name: str, scheme: str) -> str:
    """Return `B-PER` for `B_PER`, so that one label does not become two."""
    if parsed := schemes.parse(name, scheme):
        plain = scheme in schemes.WITHOUT_LETTERS
        return name if plain else schemes.spell(*parsed, scheme, old.learnt)
    if name in old.corpus and scheme == old.scheme and name not in schemes.OUTSIDE_NAMES:
        return name
    outside = [
        other
        for other in old.learnt
        if not schemes.parse(other, old.learnt_scheme) and not schemes.parse(other, scheme)
    ]
    usual = (other for other in (name, *schemes.OUTSIDE_NAMES, *outside) if other in outside)
    return next(usual, "O" if name in schemes.OUTSIDE_NAMES or old.learnt_scheme == "io" else name)


class _LabelCodes:
    """Numbers labels from 0 and sets of them from −1, in order of first appearance."""

    def __init__(self, first: Sequence[str]) -> None:
        self.names = {name: number for number, name in enumerate(first)}
        self._sets: dict[tuple[int, ...] | None, int] = {}

    def code(self, candidates: Sequence[str] | None) -> int:
        """Return the code of a token that has one of these labels, or with None any."""
        if candidates is None:
            return ~self._sets.setdefault(None, len(self._sets))
        ids = tuple(sorted({self.names.setdefault(name, len(self.names)) for name in candidates}))
        return ids[0] if len(ids) == 1 else ~self._sets.setdefault(ids, len(self._sets))

    def sets(self) -> Flags | None:
        sets = np.zeros((len(self._sets), len(self.names)), bool)
        for row, ids in zip(sets, self._sets, strict=True):
            row[slice(None) if ids is None else list(ids)] = True
        return sets if len(sets) else None


def _convert(
    names: Sequence[str], ids: Ids, offsets: Offsets, scheme: str, target: str, table: _LabelCodes
) -> None:
    """A label in any scheme follows from the label itself and those on either side of it."""
    grammar = schemes.grammar(names, scheme)
    base, codes = len(names) + 2, dict[int, int]()
    cuts = np.unique(np.searchsorted(offsets, [*range(0, len(ids), _TOKENS_AT_ONCE), len(ids)]))
    for bounds in map(lambda a, b: offsets[a : b + 1], cuts[:-1], cuts[1:]):
        own = ids[bounds[0] : bounds[-1]].astype(np.int64)
        before, after = np.roll(own, 1), np.roll(own, -1)
        before[bounds[:-1] - bounds[0]] = after[bounds[1:] - bounds[0] - 1] = _EDGE
        triples = ((before + 2) * base + own + 2) * base + after + 2
        distinct, which = np.unique(triples, return_inverse=True)
        for triple in distinct.tolist():
            if triple not in codes:
                left, label, right = (triple // base**power % base - 2 for power in (2, 1, 0))
                codes[triple] = table.code(_candidates(names, grammar, target, left, label, right))
        ids[bounds[0] : bounds[-1]] = np.array([codes[t] for t in distinct.tolist()])[which]


def _candidates(
    names: Sequence[str], grammar: schemes.Grammar, target: str, left: int, label: int, right: int
) -> list[str] | None:
    if label == UNKNOWN:
        return None
    kind = grammar.types[label]
    if kind < 0:
        return [LEARNT_FIRST_OTHER if names[label] == FIRST_OTHER else names[label]]
    if target in ("iob1", "ioe1") and UNKNOWN in (left, right):
        raise SettingsError(
            f"cannot learn {quoted(names[label])} in {target} beside an unknown label",
            "Learn in iobes, or in the corpus's own scheme.",
        )
    types = grammar.types
    before, after = (TOUCHING if n >= 0 and types[n] == kind else APART for n in (left, right))
    opening = _breaks(grammar.joins[:, label], grammar.pairs[:, label], grammar.first[label], left)
    closing = _breaks(grammar.joins[label], grammar.pairs[label], grammar.last[label], right)
    roles = (
        role_of(before if opens else JOINED, after if closes else JOINED, target)
        for opens in opening
        for closes in closing
    )
    like = () if target == "io" else names
    return [schemes.spell(role, grammar.type_names[kind], target, like) for role in roles]


def _breaks(joins: Flags, legal: Flags, at_edge: bool, neighbour: int) -> list[bool]:
    """Return whether a span may end, or continue, between a label and its neighbour."""
    if neighbour != UNKNOWN:
        return [neighbour == _EDGE or not joins[neighbour]]
    may_break = at_edge or (legal & ~joins).any() or not joins.any()
    return [True] * bool(may_break) + [False] * bool(joins.any())
