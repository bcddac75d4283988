"""What a field of a token finds in the rest of its sentence."""

from __future__ import annotations

from typing import NamedTuple

POSITION, QUANTILE, COUNT, NEAREST = range(4)


class Scan(NamedTuple):
    """A rule that gives each token a number, from its place and from which tokens are marked.

    POSITION: 1 if it is the first of its sentence, plus 2 if it is the last.
    QUANTILE: which of `limit` equal parts of its sentence its middle is in, from 1.
    COUNT: how many tokens `before` it, or else after it, are marked, up to `limit`.
    NEAREST: the nearest of those tokens, or −1.
    """

    kind: int
    before: bool = False
    limit: int = 0
