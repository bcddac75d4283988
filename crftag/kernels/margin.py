"""How far a passive-aggressive or AROW step goes."""

from __future__ import annotations

import math
from typing import NamedTuple


class Margin(NamedTuple):
    """Let δ = f(Y) − f(best path), for a sentence of weight w with d wrong labels. Then

        loss = max(0, d^exponent − θ · δ)
        θ += min(w · limit, loss / (Σ rates ⊙ δ² + slack / w)) · rates ⊙ δ

    adaptive: the rates are variances, and 1 / rates then gains w · δ² / slack.
    """

    exponent: float
    limit: float = math.inf
    slack: float = 0.0
    adaptive: bool = False
