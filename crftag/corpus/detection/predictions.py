"""Finding the predictions in a tagger's output, which probabilities and other paths may follow."""

from __future__ import annotations

import re
from dataclasses import replace

from crftag.corpus.block import named
from crftag.corpus.detection.sample import Sample
from crftag.corpus.layout import Layout
from crftag.corpus.request import Request

_PROBABILITY = r"[01]\.\d{3,}"


def with_predictions(
    layout: Layout, free: list[int], sample: Sample, request: Request
) -> tuple[Layout, list[int]]:
    """Return the layout, and the columns that are still free for words and gold labels."""
    free = _up_to_predictions(layout, free, sample)
    if request.labels == "scored":
        return replace(layout, predicted=free[-1]), free[:-1]
    gold = request.trained
    if gold is not None and gold.format == layout.format and free[-1] == gold.width:
        # The gold file is repeated, so what the flags name is the gold and not the prediction.
        layout = replace(layout, word=gold.word, number=gold.number, label=gold.width)
        return layout, [at for at in free if at not in (gold.label, gold.number)]
    return layout, free


def _up_to_predictions(layout: Layout, free: list[int], sample: Sample) -> list[int]:
    by_name = named("predicted", layout.names)
    if by_name is not None and layout.format == "csv" and by_name in free:
        # Each run of the tagger adds its own columns, and the last one counts.
        latest = max(at for at in free if layout.names[at] == layout.names[by_name])
        return [*free[: free.index(by_name)], latest]
    notes = (re.search(r"\bnbest = ([\d. ]+)", comment) for comment in sample.comments)
    paths = max((len(note[1].split()) for note in notes if note), default=0)
    free = free[: max(len(free) - paths, 1)]

    def holds(at: int, pattern: str) -> bool:
        return all(re.fullmatch(pattern, value) for value in sample.column(at))

    marginals = 0
    while marginals + 1 < len(free) and holds(free[-1 - marginals], f".+/{_PROBABILITY}"):
        marginals += 1
    if marginals == 1:
        raise sample.error(
            "the predictions have probabilities attached, as crf_test -v1 writes them",
            "Tag again without -v.",
        )
    free = free[: len(free) - marginals]
    if len(free) > 2 and holds(free[-1], f"_|{_PROBABILITY}") and holds(free[-2], _PROBABILITY):
        return free[:-2]
    return free[:-1] if len(free) > 1 and holds(free[-1], _PROBABILITY) else free
