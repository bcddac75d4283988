"""Scans of a sentence, against their definitions."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from crftag import kernels
from crftag.kernels.arrays import offsets_of
from crftag.kernels.scans import COUNT, NEAREST, POSITION, QUANTILE, Scan


def number_of(rule, marks, at, first):
    side = range(at - 1, -1, -1) if rule.before else range(at + 1, len(marks))
    found = [first + other for other in side if marks[other]]
    return {
        POSITION: (at == 0) + 2 * (at == len(marks) - 1),
        QUANTILE: 1 + int((at + 0.5) * rule.limit / len(marks)),
        COUNT: min(len(found), rule.limit),
        NEAREST: found[0] if found else -1,
    }[rule.kind]


@given(st.lists(st.lists(st.booleans(), min_size=1, max_size=8), max_size=4), st.integers(1, 5))
def test_each_rule_on_each_side(kernel_set, sentences, limit):
    offsets = offsets_of([len(marks) for marks in sentences])
    marked = np.array([mark for marks in sentences for mark in marks], bool)
    for rule in (Scan(kind, before, limit) for kind in range(4) for before in (False, True)):
        assert kernels.context.scan(rule, offsets, marked).tolist() == [
            number_of(rule, marks, at, first)
            for marks, first in zip(sentences, offsets, strict=False)
            for at in range(len(marks))
        ]
