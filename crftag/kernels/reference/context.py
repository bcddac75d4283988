"""Numbers that tell where a token is in its sentence, and what is on either side of it."""

from __future__ import annotations

import numpy as np

from crftag.kernels.arrays import Flags, Offsets, offsets_of
from crftag.kernels.scans import COUNT, POSITION, QUANTILE, Scan


def scan(rule: Scan, offsets: Offsets, marked: Flags) -> Offsets:
    """Return the number that the rule gives each token, given (S + 1) sentence boundaries."""
    tokens, lengths = np.arange(len(marked), dtype=np.int64), np.diff(offsets)
    first, end = offsets[:-1].repeat(lengths), offsets[1:].repeat(lengths)
    totals = offsets_of(marked)
    if rule.kind == POSITION:
        numbers = (tokens == first) + 2 * (tokens == end - 1)
    elif rule.kind == QUANTILE:
        numbers = 1 + (2 * (tokens - first) + 1) * rule.limit // (2 * (end - first))
    elif rule.kind == COUNT:
        counts = totals[:-1] - totals[first] if rule.before else totals[end] - totals[1:]
        numbers = np.minimum(counts, rule.limit)
    else:
        candidates = np.concatenate([[-1], np.flatnonzero(marked), [-1]])
        chosen = candidates[totals[:-1] if rule.before else totals[1:] + 1]
        numbers = np.where((first <= chosen) & (chosen < end), chosen, -1)
    return np.asarray(numbers, np.int64)
