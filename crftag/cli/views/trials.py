"""What `crftag tune` found, as tables or as JSON."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from crftag.display import counted, table
from crftag.features.spec import Line
from crftag.training.tuning import Trial, TrialDone, best_of

_METRICS = {"f1": "F1", "accuracy": "accuracy"}


def progress_line(event: TrialDone) -> str:
    trial = event.trial
    fold = f"Fold {event.fold} of {event.folds}" if event.folds > 1 else "Dev"
    what = f"without {_name(trial.without)}" if trial.without else _flags(trial)
    score = f"{_METRICS[trial.metric]} {100 * trial.score:.2f}" if len(trial.counts) else "no score"
    return f"{fold}, {what}: {score} after {counted(trial.iterations, 'iteration')}"


def to_json(trials: Sequence[Trial], lines: Sequence[Trial], folds: int | None) -> dict[str, Any]:
    best = best_of(trials)

    def bias(trial: Trial) -> dict[str, float]:
        return {} if trial.recall_bias is None else {"recall_bias": trial.recall_bias}

    def result(trial: Trial) -> dict[str, Any]:
        return {
            **bias(trial),
            "score": trial.score,
            "change": trial.score - best.score,
            "interval": list(trial.change_from(best)),
            "weights": trial.weights,
            "iterations": trial.iterations,
        }

    def penalties(trial: Trial) -> dict[str, float]:
        return {"l1": trial.settings.l1, "l2": trial.settings.l2}

    return {
        "metric": best.metric,
        "folds": folds,
        "sentences": len(best.counts),
        "best": {**penalties(best), **bias(best), "score": best.score},
        "trials": [penalties(trial) | result(trial) for trial in _by_penalty(trials)],
        "lines": [
            {"line": trial.without.text, "section": _section(trial.without), **result(trial)}
            for trial in lines
            if trial.without
        ],
    }


def to_text(trials: Sequence[Trial], lines: Sequence[Trial], folds: int | None, yaml: bool) -> str:
    """`yaml` tells whether the template can have a `training:` section."""
    best = best_of(trials)
    metric = _METRICS[best.metric]
    heads = [metric, "change", "95% interval", "weights"]
    where = f"in {folds} folds" if folds else "of the dev set"
    parts = [f"Scored on {counted(len(best.counts), 'sentence')} {where}."]
    if len(trials) > 1 or not lines:
        rows = [[*_penalties(trial), *_cells(trial, best, "best")] for trial in _by_penalty(trials)]
        bias = f" --recall-bias {best.recall_bias:g}" if best.recall_bias else ""
        advice = [f"Best: {_flags(best)}{bias}", *_edges(trials, best)]
        parts += [table([["l1", "l2", *heads], *rows], ">>>>>>"), "\n".join(advice)]
        if yaml:
            parts.append("training:\n  l1: {}\n  l2: {}".format(*_penalties(best)))
    if lines:
        rows = [
            [_name(trial.without) if trial.without else "(nothing)", *_cells(trial, best, "")]
            for trial in [best, *sorted(lines, key=lambda trial: trial.score)]
        ]
        parts.append(table([["without", *heads], *rows], "<>>>>"))
    return "\n\n".join(parts)


def _cells(trial: Trial, best: Trial, mark: str) -> list[str]:
    change, interval = mark, ""
    if trial is not best:
        change = _signed(trial.score - best.score)
        interval = " to ".join(map(_signed, trial.change_from(best)))
    return [f"{100 * trial.score:.2f}", change, interval, f"{trial.weights:,}"]


def _signed(rate: float) -> str:
    return f"{round(100 * rate, 2) + 0.0:+.2f}"  # Adding zero turns −0.00 into +0.00.


def _edges(trials: Sequence[Trial], best: Trial) -> Iterator[str]:
    """Say where a better value may lie beyond those that were tried."""
    for name in ("l1", "l2"):
        tried, chosen = {getattr(t.settings, name) for t in trials}, getattr(best.settings, name)
        if len(tried) > 1 and chosen and chosen in (min(tried), max(tried)):
            side = "smaller" if chosen == min(tried) else "larger"
            yield f"No {side} {name} was tried. To look further, give --{name} a list."


def _by_penalty(trials: Sequence[Trial]) -> list[Trial]:
    return sorted(trials, key=lambda trial: (-trial.settings.l1, -trial.settings.l2))


def _penalties(trial: Trial) -> tuple[str, str]:
    return f"{trial.settings.l1:.12g}", f"{trial.settings.l2:.12g}"


def _flags(trial: Trial) -> str:
    return "--l1 {} --l2 {}".format(*_penalties(trial))


def _section(line: Line) -> str:
    return ("both" if line.state else "transition") if line.transition else "state"


def _name(line: Line) -> str:
    return line.text if line.state else f"{line.text} (transition)"
