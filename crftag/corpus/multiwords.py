"""The words of a multiword token, such as `de` and `el` of `del`."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from crftag.kernels.arrays import Flags, Strings

GAP = "\t"  # between the words of an expansion
LONGEST_TOKEN = 60  # characters; a longer one is never expanded
_LONGEST_EDGE = 8


class Multiwords(NamedTuple):
    """How T words make up the tokens of a text, some of which have several.

    surface: (T) the slice of the text that each word covers.
    continues: (T) whether each is in the same token as the word before.
    """

    surface: Strings
    continues: Flags

    def take(self, words: slice) -> Multiwords:
        return Multiwords(self.surface.take(words), self.continues[words])


class Rule(NamedTuple):
    """Replaces the start and the end of a token in lower case, and keeps the stem between them."""

    start: str
    end: str
    new_start: str
    new_end: str

    def apply(self, token: str) -> str:
        return self.new_start + token[len(self.start) : len(token) - len(self.end)] + self.new_end


@dataclass(frozen=True)
class Expander:
    """rules: the most reliable first. The first that fits a token applies.

    listed: the expansions in training that the rules do not give.
    """

    rules: tuple[Rule, ...] = ()
    listed: tuple[tuple[str, str], ...] = ()

    @staticmethod
    def learn(counts: Counter[tuple[str, str]]) -> Expander:
        """counts: of (token, expansion), in NFC."""
        exact: dict[str, str] = {}
        folded: Counter[tuple[str, str]] = Counter()
        for (token, words), count in counts.most_common():
            if len(token) <= LONGEST_TOKEN:
                exact.setdefault(token, words)
                folded[_lower(token), _lower(words)] += count
        lower = dict(pair for pair, _ in reversed(folded.most_common()))
        expander = Expander(_rules_for(lower))
        # A token in lower case is listed for all its cases, which may change what others need.
        for known in (lower, exact, exact):
            missed = [pair for pair in known.items() if expander._expansion(pair[0]) != pair[1]]
            expander = Expander(expander.rules, (*expander.listed, *missed))
        return expander

    def words(self, token: str) -> list[str]:
        """Return the words of a token that is taken to have several, or the token if none fit."""
        composed = unicodedata.normalize("NFC", token)
        plain = len(token) <= LONGEST_TOKEN and len(token.split()) == 1  # as CoNLL-U requires
        found = self._expansion(composed) if plain else None
        if found is None:
            return [token]
        if composed != token:
            found = unicodedata.normalize("NFD", found)
        words = found.split(GAP)
        return words if all(word and word == word.strip() for word in words) else [token]

    def _expansion(self, token: str) -> str | None:
        if token in self._listed:
            return self._listed[token]
        lower = _lower(token)
        if lower in self._listed:
            return _in_case_of(token, self._listed[lower])
        ranks = [self._ranks[edges] for edges in _edges(lower) if edges in self._ranks]
        return _in_case_of(token, self.rules[min(ranks)].apply(lower)) if ranks else None

    @cached_property
    def _listed(self) -> dict[str, str]:
        return dict(self.listed)

    @cached_property
    def _ranks(self) -> dict[tuple[str, str], int]:
        return {(rule.start, rule.end): rank for rank, rule in enumerate(self.rules)}

    def to_json(self) -> dict[str, Any]:
        return {"rules": self.rules, "listed": self.listed}

    @staticmethod
    def from_json(stored: Any) -> Expander:
        """Raise TypeError, ValueError or LookupError for what `to_json` cannot have written."""
        rules = tuple(Rule(*each) for each in stored["rules"])
        listed = tuple((token, words) for token, words in stored["listed"])
        if not all(isinstance(text, str) for texts in (*rules, *listed) for text in texts):
            raise TypeError("expansions")
        return Expander(rules, listed)


def _edges(token: str) -> Iterator[tuple[str, str]]:
    """Yield each start and end of a token that leave a stem between them."""
    size = len(token)
    for start in range(min(size, _LONGEST_EDGE + 1)):
        for end in range(min(size - start, _LONGEST_EDGE + 1)):
            yield token[:start], token[size - end :]


def _rules_for(expansions: Mapping[str, str]) -> tuple[Rule, ...]:
    """Return rules that each explain several distinct tokens, by their share of right results."""
    candidates = {token: _candidates(token, words) for token, words in expansions.items()}
    support = Counter(rule for rules in candidates.values() for rule in rules)
    # Of `do|n't`, either word could be the stem. The rule that explains more tokens is the pattern.
    chosen = {max(rules, key=support.__getitem__) for rules in candidates.values() if rules}
    by_edges: dict[tuple[str, str], Rule] = {}
    for rule in sorted(chosen, key=lambda rule: (-support[rule], rule)):
        if support[rule] > 1:
            by_edges.setdefault((rule.start, rule.end), rule)
    fitting: Counter[Rule] = Counter()
    right: Counter[Rule] = Counter()
    for token, words in expansions.items():
        for rule in (by_edges[edges] for edges in _edges(token) if edges in by_edges):
            fitting[rule] += 1
            right[rule] += rule.apply(token) == words
    return tuple(sorted(by_edges.values(), key=lambda rule: -right[rule] / (fitting[rule] + 1)))


def _candidates(token: str, expansion: str) -> list[Rule]:
    """Return rules whose stems are the stretches that a word shares with the token."""
    from difflib import SequenceMatcher

    rules, first = [], 0
    for word in expansion.split(GAP):
        for at, place, size in SequenceMatcher(None, token, word).get_matching_blocks():
            to = first + place
            rule = Rule(token[:at], token[at + size :], expansion[:to], expansion[to + size :])
            if size and 0 < max(len(rule.start), len(rule.end)) <= _LONGEST_EDGE:
                rules.append(rule)
        first += len(word) + 1
    return rules


def _lower(text: str) -> str:
    """Lower case of the same length, which `İ` would not have."""
    return "".join(char.lower()[0] for char in text)


def _in_case_of(token: str, expansion: str) -> str:
    """Give an expansion in lower case the capitals of its token."""
    if expansion.replace(GAP, "") == _lower(token):
        letters = iter(token)
        return "".join(char if char == GAP else next(letters) for char in expansion)
    if token.isupper() and len(token) > 1:
        return expansion.upper()
    return expansion[:1].upper() + expansion[1:] if token[:1].isupper() else expansion
