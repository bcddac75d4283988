"""What `crftag explain` prints of one sentence."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from crftag.analysis.explanation import Contribution, Explanation, Matrix, TokenExplanation
from crftag.cli.views.model import panels
from crftag.display import counted, printable, table


def as_data(explanation: Explanation) -> dict[str, Any]:
    words = explanation.words
    data = {
        "tokens": list(map(_choice_data, words, explanation.choices)),
        "score": explanation.score,
        "log_z": explanation.log_partition,
        "probability": explanation.probability,
    }
    if explanation.recall_bias:
        data["recall_bias"] = explanation.recall_bias
    if explanation.matrices:
        data["states"] = explanation.states
        data["matrices"] = [
            {"name": name, "log_scale": matrix.log_scale, "entries": matrix.entries.tolist()}
            for name, matrix in zip(_factor_names(words), explanation.matrices, strict=True)
        ]
    return data


def _choice_data(word: str, choice: TokenExplanation) -> dict[str, Any]:
    def part_data(part: Contribution) -> dict[str, Any]:
        possible = choice.runner_up is not None and math.isfinite(part.runner_up)
        return {**part._asdict(), "runner_up": part.runner_up if possible else None}

    return {
        "token": word,
        "label": choice.reported,
        "learnt_label": choice.label,
        "probability": choice.probability,
        "runner_up": choice.runner_up,
        "runner_up_probability": choice.runner_up_probability,
        "score": math.fsum(part.chosen for part in choice.parts),
        "parts": list(map(part_data, choice.parts)),
        "next": None if choice.outgoing is None else part_data(choice.outgoing),
    }


def as_text(explanation: Explanation, top: int | None) -> str:
    words = explanation.words
    pairs = list(zip(words, explanation.choices, strict=True))
    sections = [printable(" ".join(f"{word}/{choice.reported}" for word, choice in pairs))]
    sections += [_choice_text(number, *pair, top) for number, pair in enumerate(pairs, 1)]
    totals = [
        ["score", f"{explanation.score:.4f}", "the sum of the tokens' totals"],
        ["log Z(X)", f"{explanation.log_partition:.4f}", "log of the sum of exp(score) over paths"],
        ["probability", f"{explanation.probability:#.4g}", "exp(score - log Z(X))"],
    ]
    if bias := explanation.recall_bias:
        meaning = "taken from each outside label to choose the path; not in the figures above"
        totals.append(["recall bias", f"{bias:g}", meaning])
    sections.append(table(totals, "<><"))
    if explanation.matrices:
        names = _factor_names(words)
        for name, word, matrix in zip(names, ["", *words, ""], explanation.matrices, strict=True):
            sections.append(_matrix_text(name, word, matrix, explanation.states))
        product = " * ".join(names if len(names) < 8 else [*names[:2], "...", *names[-2:]])
        sections.append(f"Z(X) = {product} = {_exponential(explanation.log_partition)}")
    return "\n\n".join(sections)


def _choice_text(number: int, word: str, choice: TokenExplanation, top: int | None) -> str:
    features = [part for part in choice.parts if part.kind in ("state", "transition")]
    steps = [part for part in choice.parts if part.kind not in ("state", "transition")]
    weighted = [part for part in features if part.chosen or part.runner_up]
    weighted.sort(key=lambda part: -abs(part.chosen - part.runner_up))
    shown, rest = weighted[:top], weighted[len(weighted[:top]) :]
    rows = [
        [choice.label, choice.runner_up or "", ""],
        [f"{choice.probability:.4f}", f"{choice.runner_up_probability:.4f}", "probability"],
        *(_row([part], _title(part)) for part in shown),
        *([_row(rest, counted(len(rest), "other feature"))] if rest else []),
        *(_row([part], _title(part)) for part in steps),
        _row(choice.parts, "total"),
    ]
    if choice.outgoing is not None:
        rows.append(_row([choice.outgoing], f"then to {choice.outgoing.name} (in the next total)"))
    if choice.runner_up is None:
        rows = [[chosen, "", title] for chosen, _, title in rows]
    heading = f"{number}  {word}  {choice.reported}"
    if unweighted := len(features) - len(weighted):
        heading += f"  ({counted(unweighted, 'feature')} with no weight for either label)"
    body = table([["  " + row[0], *row[1:]] for row in rows], ">><")
    return f"{printable(heading)}\n{body}"


def _row(parts: Sequence[Contribution], title: str) -> list[str]:
    amounts = sum(part.chosen for part in parts), sum(part.runner_up for part in parts)
    return [*(f"{x:+.4f}" if math.isfinite(x) else "illegal" for x in amounts), title]


def _title(part: Contribution) -> str:
    titles = {
        "state": part.name,
        "transition": f"transition with {part.name}",
        "start": "transition from the start",
        "bigram": f"transition from {part.name}",
        "end": "transition to the end",
    }
    return titles[part.kind]


def _factor_names(words: Sequence[str]) -> list[str]:
    return ["start", *(f"M_{t}" for t in range(1, len(words) + 1)), "end"]


def _matrix_text(name: str, word: str, matrix: Matrix, states: list[str]) -> str:
    rows, columns = ([""] if name == edge else states for edge in ("start", "end"))
    cells = [[f"{entry:.6g}" for entry in row] for row in matrix.entries.tolist()]
    lines = [[state, *row] for state, row in zip(rows, cells, strict=True)]
    scale = f"  times e^{matrix.log_scale:g}" if matrix.log_scale else ""
    body = panels(lines if name == "end" else [["", *columns], *lines])
    return f"{printable(f'{name}  {word}'.rstrip())}{scale}\n{body}"


def _exponential(power: float) -> str:
    """Return e^power in decimal, even if it overflows a float."""
    if abs(power) < 700:
        return f"{math.exp(power):.6g}"
    exponent, fraction = divmod(power / math.log(10), 1)
    return f"{10**fraction:.6g}e{exponent:+.0f}"
