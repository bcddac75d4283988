"""The content of the reports, as plain cells that each format escapes and lays out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from crftag.display import counted, printable
from crftag.evaluation.scores import Confusion, Counts, Interval, Scores, averages, ratio, total

if TYPE_CHECKING:
    from crftag.evaluation.aligned import AlignedScores
    from crftag.evaluation.comparison import Comparison

CONFUSIONS = 10
TITLES = {"f1": "F1", "accuracy": "Accuracy", "precision": "Precision", "recall": "Recall"}


class Table(NamedTuple):
    """`align` has `<` or `>` for each column. `totals` are rows that sum up the others."""

    title: str
    header: list[str]
    rows: list[list[str]]
    align: str
    totals: Sequence[list[str]] = ()


def percent(rate: float | None) -> str:
    return "-" if rate is None else f"{100 * rate:.2f}"


def between(interval: Interval | None, sign: str = "") -> str:
    return " to ".join(f"{100 * end:{sign}.2f}" for end in interval or ())


def kind_name(kind: str) -> str:
    return kind.replace("_", " ")


def type_name(name: str | None) -> str:
    return "-" if name is None else name or "(span)"


def settings(scores: Scores) -> str:
    """Return the scheme and mode, which are needed to interpret a score."""
    if scores.f1 is None:
        return "scheme none: labels are not spans"
    return f"scheme {scores.scheme}, {scores.mode}"


def size(scores: Scores) -> str:
    spans = total(scores.types.values()).support
    parts = [counted(scores.sentences, scores.unit), counted(scores.tokens, "token")]
    return ", ".join(parts if scores.f1 is None else [*parts, counted(spans, "gold span")])


def metric(scores: Scores) -> str:
    layer = f" of layer {printable(str(scores.layer))}:" if len(scores.layers) > 1 else ""
    return TITLES[scores.metric] + layer


def headline(scores: Scores) -> str:
    interval = between(scores.intervals.get(scores.metric))
    notes = filter(None, [interval and f"95% interval {interval}", settings(scores)])
    return f"{metric(scores)} {percent(scores.score)} ({'; '.join(notes)})"


def summary(scores: Scores) -> Table:
    """Return every overall rate, with its interval and its counts."""
    spans, tokens = total(scores.types.values()), total(scores.labels.values())

    def row(title: str, rate: float | None, name: str, part: int, whole: int, of: str) -> list[str]:
        count = f"{part:,} of {counted(whole, of)}" if of else ""
        return [title, percent(rate), between(scores.intervals.get(name)), count]

    rows = []
    if scores.f1 is not None:
        rows += [
            row("F1", scores.f1, "f1", 0, 0, ""),
            row("Precision", scores.precision, "precision", spans.correct, spans.predicted, "span"),
            row("Recall", scores.recall, "recall", spans.correct, spans.support, "span"),
        ]
    rows += [row("Accuracy", scores.accuracy, "accuracy", tokens.correct, scores.tokens, "token")]
    for title, share in (("Known words", scores.known), ("Unknown words", scores.unknown)):
        if share is not None:
            rows += [row(title, share.accuracy, "", share.correct, share.tokens, "token")]
    whole = round(scores.sentence_accuracy * scores.sentences)
    rows += [
        row(
            f"Whole {scores.unit}s",
            scores.sentence_accuracy,
            "",
            whole,
            scores.sentences,
            scores.unit,
        )
    ]
    header = ["", "score", "95% interval" if scores.intervals else "", "correct"]
    return Table("Summary", header, rows, "<><<")


def layers(scores: Scores) -> list[Table]:
    """Return the table of the layers, if there are several."""
    rows = [[name, *map(percent, each)] for name, each in scores.layers.items()]
    width = 2 + any(each.f1 is not None for each in scores.layers.values())
    header, rows = ["layer", "accuracy", "F1"][:width], [row[:width] for row in rows]
    return [Table("Layers", header, rows, "<>>"[:width])] if len(rows) > 1 else []


def classes(title: str, heading: str, counts: Mapping[str, Counts]) -> Table:
    rows = [
        [type_name(name), *map(percent, each.rates), f"{each.support:,}", f"{each.predicted:,}"]
        for name, each in counts.items()
    ]
    whole = total(counts.values())
    totals = [
        [f"{name} average", *map(percent, rates), f"{whole.support:,}", f"{whole.predicted:,}"]
        for name, rates in averages(counts.values()).items()
    ]
    header = [heading, "precision", "recall", "F1", "support", "predicted"]
    return Table(title, header, rows, "<>>>>>", totals)


def types(scores: Scores) -> Table:
    return classes("Spans by type", "type", scores.types)


def labels(scores: Scores) -> Table:
    return classes("Tokens by label", "label", scores.labels)


def kinds(scores: Scores) -> Table:
    errors = scores.errors if scores.f1 is not None and any(scores.errors.values()) else {}
    rows = [
        [kind_name(kind), f"{count:,}", percent(ratio(count, sum(errors.values())))]
        for kind, count in errors.items()
    ]
    return Table("Errors by kind", ["error", "count", "share"], rows, "<>>")


def confusions(scores: Scores) -> Table:
    def row(each: Confusion) -> list[str]:
        return [type_name(each.gold), type_name(each.predicted), f"{each.times:,}"]

    title, header = "Commonest confusions", ["gold", "predicted", "count"]
    if scores.f1 is None:
        return Table(title, header, list(map(row, scores.label_confusions[:CONFUSIONS])), "<<>")
    rows = [[*row(each), kind_name(each.kind)] for each in scores.type_confusions[:CONFUSIONS]]
    return Table(title, [*header, "error"], rows, "<<><")


def of_scores(scores: Scores) -> list[Table]:
    parts = (summary, types, kinds, confusions, labels)
    return [*layers(scores), *(table for part in parts if (table := part(scores)).rows)]


def conclusion(comparison: Comparison) -> str:
    """Return the outcome of a comparison in a sentence."""
    a, p = comparison.a, comparison.p_value
    # No resample was as extreme, so more of them could give a smaller p.
    relation = "<=" if round(p * (a.resamples + 1)) == 1 else "="
    outcome = f"No significant difference at {comparison.LEVEL:.0%}"
    if comparison.significant:
        outcome = "B is better than A" if comparison.difference > 0 else "A is better than B"
    return (
        f"{outcome}: {TITLES[a.metric]} of B minus A is {100 * comparison.difference:+.2f} "
        f"(95% interval {between(comparison.interval, '+')}; p {relation} {p:.2g}; {settings(a)})"
    )


def of_comparison(comparison: Comparison, names: tuple[str, str]) -> list[Table]:
    a, b = comparison.a, comparison.b
    taggers = [
        [letter, name, percent(each.score), between(each.intervals.get(a.metric)), f"{better:,}"]
        for letter, name, each, better in (
            ("A", names[0], a, comparison.a_better),
            ("B", names[1], b, comparison.b_better),
        )
    ]
    header = ["", "tagger", TITLES[a.metric], "95% interval", f"{a.unit}s better"]
    heading, ours, theirs = ("label", a.labels, b.labels)
    if a.f1 is not None:
        heading, ours, theirs = ("type", a.types, b.types)
    rows = []
    for name in sorted({*ours, *theirs}):
        one, other = (counts.get(name, Counts(0, 0, 0)) for counts in (ours, theirs))
        change = f"{100 * (other.f1 - one.f1):+.2f}"
        rows.append(
            [type_name(name), percent(one.f1), percent(other.f1), change, f"{one.support:,}"]
        )
    by_class = [heading, "F1 of A", "F1 of B", "B - A", "support"]
    return [
        Table("Taggers", header, taggers, "<<><>"),
        Table(f"By {heading}", by_class, rows, "<>>>>"),
    ]


def of_aligned(scores: AlignedScores) -> Table:
    rows = [
        [name, *map(percent, counts.rates), *(f"{count:,}" for count in counts)]
        for name, counts in scores.counts.items()
    ]
    header = ["", "precision", "recall", "F1", "gold", "predicted", "correct"]
    return Table("Aligned by characters", header, rows, "<>>>>>>")
