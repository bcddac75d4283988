"""Splitting lines into fields, and joining fields into lines."""

from __future__ import annotations

import numpy as np

from crftag.kernels.arrays import Ids, Strings


def intern(strings: Strings) -> tuple[Ids, Strings]:
    """Return each string's id, and the distinct strings in order of first appearance."""
    seen: dict[bytes, int] = {}
    ids = np.array([seen.setdefault(item, len(seen)) for item in strings.to_bytes()], np.int32)
    return ids, strings.take(np.unique(ids, return_index=True)[1])
