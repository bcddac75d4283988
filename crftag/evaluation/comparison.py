"""Paired significance tests of two taggers on the same sentences."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from operator import add
from typing import Any, ClassVar

import numpy as np

from crftag.display import quoted
from crftag.errors import CorpusError
from crftag.evaluation import resampling
from crftag.evaluation.labelled import Labelled
from crftag.evaluation.scores import Interval, Scores, ratio
from crftag.evaluation.scoring import Scorer, Scoring


@dataclass(frozen=True)
class Comparison:
    """Two taggers' scores, and B's main score minus A's.

    interval: 95%, from a bootstrap that draws the same sentences for both.
    p_value: two-sided, from a paired permutation test.
    a_better, b_better: the sentences on which each has the higher score.
    """

    LEVEL: ClassVar[float] = 0.05

    a: Scores
    b: Scores
    interval: Interval
    p_value: float
    a_better: int
    b_better: int

    @property
    def difference(self) -> float:
        return self.b.score - self.a.score

    @property
    def significant(self) -> bool:
        return self.p_value < self.LEVEL

    def to_json(self) -> dict[str, Any]:
        """Return what `crftag compare --json` prints."""
        shared = ("sentences", "tokens", "scheme", "mode", "metric", "resamples", "seed")
        own = ("difference", "interval", "p_value", "significant", "a_better", "b_better")
        return {
            **{key: getattr(self.a, key) for key in shared},
            **{key: getattr(self, key) for key in own},
            "a": self.a.to_json(),
            "b": self.b.to_json(),
        }


def compare(stream: Iterable[tuple[Labelled, Labelled]], settings: Scoring) -> Comparison:
    """Compare two taggers, given batches of the same sentences as each has labelled them."""
    first, second = Scorer(settings), Scorer(settings)
    joint: dict[str, Counter[tuple[int, ...]]] = defaultdict(Counter)
    for one, other in stream:
        if one.sentences.whole is None:
            _check_gold(one, other)
        ours, theirs = first.add(one), second.add(other)
        for span_scheme, triples in ours.items():
            joint[span_scheme].update(map(add, triples, theirs[span_scheme]))
    scheme = first.scheme() if first.scheme() != "none" else second.scheme()
    a, b = first.scores(scheme), second.scores(scheme)
    sentences = joint[first.span_scheme(scheme)]
    sums = resampling.bootstrap(sentences, settings.resamples, settings.seed)
    leads = [(_f1(*each[3:]) - _f1(*each[:3]), times) for each, times in sentences.items()]
    return Comparison(
        a,
        b,
        resampling.interval(resampling.gain(sums)),
        resampling.permutation_test(sentences, settings.resamples, settings.seed),
        a_better=sum(times for lead, times in leads if lead < 0),
        b_better=sum(times for lead, times in leads if lead > 0),
    )


def _f1(gold: int, predicted: int, correct: int) -> float:
    """Return the score of one sentence, which is 1 if it has no gold or predicted spans."""
    return 1 - ratio(gold + predicted - 2 * correct, gold + predicted)


def _check_gold(one: Labelled, other: Labelled) -> None:
    """A model reads gold from the column it was trained on, which may not be the other's."""
    for token in np.flatnonzero(~one.gold.matches(other.gold))[:1].tolist():
        ours, others = (quoted(part.gold.names[part.gold.ids[token]]) for part in (one, other))
        raise CorpusError(
            f"the gold label is {ours} for one tagger and {others} for the other",
            "Say which column is gold with --label-column.",
            one.sentences.source,
            one.sentences.line(token),
        )
