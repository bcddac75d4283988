"""Scores in the layout of the conlleval script, for the tools that parse it."""

from __future__ import annotations

from crftag.display import printable
from crftag.evaluation.scores import Counts, Scores, ratio, total


def of_scores(scores: Scores) -> str:
    """Where labels are not spans, each token but an O is a phrase, as under `conlleval -r`."""
    types = scores.types
    if scores.f1 is None:
        types = {name: counts for name, counts in scores.labels.items() if name != "O"}
    whole = total(types.values())
    accuracy = 100 * total(scores.labels.values()).correct / scores.tokens
    lines = [
        f"processed {scores.tokens} tokens with {whole.support} phrases; "
        f"found: {whole.predicted} phrases; correct: {whole.correct}.",
        f"accuracy: {accuracy:6.2f}%; {_rates(whole)}",
    ]
    for name, counts in types.items():
        # Perl pads to a number of bytes.
        shown = printable(name).encode().rjust(17).decode()
        lines.append(f"{shown}: {_rates(counts)}  {counts.predicted}")
    return "\n".join(lines)


def _rates(counts: Counts) -> str:
    # In the script's order of operations, so that the last digit rounds the same way.
    precision = ratio(100 * counts.correct, counts.predicted)
    recall = ratio(100 * counts.correct, counts.support)
    f1 = ratio(2 * precision * recall, precision + recall)
    return f"precision: {precision:6.2f}%; recall: {recall:6.2f}%; FB1: {f1:6.2f}"
