"""Splitting labels into parts, such as `Case=Nom` of `Case=Nom|Number=Sing`.

A rule is `none`, `positions`, or the one character that separates the parts.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from crftag.display import counted, quoted

if TYPE_CHECKING:
    from crftag.labels.label_set import LabelSet

Splitter = Callable[[str], Iterable[str]]

NAMED_RULES = ("auto", "none", "positions")
EXPECTED_RULE = "auto, none, positions, or the one character that separates the parts"
MANY_LABELS = 64  # With no more than these, `auto` finds no parts.
SEPARATORS = "|.+;:,/_-"
LONGEST_POSITIONAL = 20
MAX_PARTS = 4096
_FILLERS = "-_"


def checked_rule(rule: object) -> str:
    if not isinstance(rule, str) or not (rule in NAMED_RULES or re.fullmatch(r"[\W_]", rule)):
        raise ValueError(rule)
    return rule


def split(label: str, rule: str) -> list[str]:
    """Return a label's parts. By position, those of `Nc-s` are `1=N`, `2=c` and `4=s`."""
    if rule == "none":
        return []
    if rule != "positions":
        return [part for part in label.split(rule) if part]
    return [f"{at}={letter}" for at, letter in enumerate(label, 1) if letter not in _FILLERS]


def detect(labels: Sequence[str]) -> str:
    """Return the first rule that describes the labels with fewer parts than there are labels.

    A separator must be in half of the labels, and doubled, as a filler is, in less than a tenth.
    """
    if len(labels) <= MANY_LABELS:
        return "none"
    for separator in SEPARATORS:
        splitting = sum(len(split(label, separator)) > 1 for label in labels)
        doubling = sum(2 * separator in label for label in labels)
        pieces = {part for label in labels for part in split(label, separator)}
        if 2 * splitting >= len(labels) > max(10 * doubling, len(pieces)):
            return separator
    letters = {place for label in labels for place in enumerate(label)}
    is_code = max(map(len, labels)) <= LONGEST_POSITIONAL and len(letters) < len(labels)
    return "positions" if is_code else "none"


def with_parts(
    labels: LabelSet, rule: str, splitter: Splitter | None = None, earlier: LabelSet | None = None
) -> LabelSet:
    """Return the labels with the parts that two or more of them share.

    splitter: gives a label's parts in place of the rule.
    earlier: the labels of a model that is continued, which keep the parts that they have.
    """
    if splitter is not None:
        rule = "none"
    elif rule == "auto":
        rule = detect(labels.learnt) if labels.learnt_scheme == "none" else "none"
    kept = dict(zip(earlier.learnt, earlier.parts, strict=False)) if earlier else {}
    found = [
        dict.fromkeys([*kept.get(name, ()), *(splitter(name) if splitter else split(name, rule))])
        for name in labels.learnt
    ]
    counts = Counter(part for parts in found for part in parts)
    if earlier:
        counts.update(dict.fromkeys(earlier.part_names, len(found)))
    shared = {part for part, count in counts.most_common(MAX_PARTS) if count > 1}
    if not shared:
        return labels
    parts = tuple(tuple(part for part in own if part in shared) for own in found)
    return replace(labels, parts=parts, parts_rule=rule)


def described(labels: LabelSet) -> str:
    rules = {"none": "", "positions": ", by position"}
    how = rules.get(labels.parts_rule, f", separated by {quoted(labels.parts_rule)}")
    return counted(len(labels.part_names), "part") + how
