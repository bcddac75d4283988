"""The result of scoring. Every rate is a fraction from 0 to 1, and 0 where nothing was counted."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from operator import add
from typing import Any, NamedTuple

KINDS = ("missed", "spurious", "wrong_type", "wrong_boundary")


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


class Rates(NamedTuple):
    precision: float
    recall: float
    f1: float


class Counts(NamedTuple):
    """How often a label or a type of span is gold (its support), is predicted, and is both."""

    support: int
    predicted: int
    correct: int

    @property
    def precision(self) -> float:
        return ratio(self.correct, self.predicted)

    @property
    def recall(self) -> float:
        return ratio(self.correct, self.support)

    @property
    def f1(self) -> float:
        return ratio(2 * self.correct, self.support + self.predicted)

    @property
    def rates(self) -> Rates:
        return Rates(self.precision, self.recall, self.f1)

    def to_json(self) -> dict[str, float]:
        return {**self.rates._asdict(), **self._asdict()}


def total(classes: Collection[Counts]) -> Counts:
    return Counts(*(sum(counts[part] for counts in classes) for part in range(3)))


def averages(classes: Collection[Counts]) -> dict[str, Rates]:
    """Return the rates of the summed counts, their plain mean, and their mean by support."""

    def mean(weights: list[int]) -> Rates:
        weighed = list(zip(weights, (counts.rates for counts in classes), strict=True))
        sums = (sum(weight * rates[part] for weight, rates in weighed) for part in range(3))
        return Rates(*(ratio(each, sum(weights)) for each in sums))

    return {
        "micro": total(classes).rates,
        "macro": mean([1] * len(classes)),
        "weighted": mean([counts.support for counts in classes]),
    }


class Interval(NamedTuple):
    low: float
    high: float


class Share(NamedTuple):
    """Some of the tokens, and how many of them have the correct label."""

    tokens: int
    correct: int

    @property
    def accuracy(self) -> float | None:
        return self.correct / self.tokens if self.tokens else None

    def to_json(self) -> dict[str, float | None]:
        return {"accuracy": self.accuracy, **self._asdict()}


class LayerScore(NamedTuple):
    """f1: over spans, or None where the labels are not spans."""

    accuracy: float
    f1: float | None


class Confusion(NamedTuple):
    """How often one mistake is made, between labels (kind `wrong_label`) or types of span.

    A missed span has no `predicted` type and a spurious one no `gold` type. Under `wrong_boundary`,
    `predicted` is the type of the first predicted span that overlaps the gold one.
    """

    kind: str
    gold: str | None
    predicted: str | None
    times: int


class Mark(NamedTuple):
    """A span, or a token with its label, among the words of an example. The end is exclusive."""

    start: int
    end: int
    name: str


class Example(NamedTuple):
    """A mistake among the words around it. `cut`: whether the sentence continues left and right.

    gaps: in a text, what follows each word but the last. A word is cut where a mark's edge is.
    """

    kind: str
    source: str | None
    line: int | None
    words: tuple[str, ...]
    gold: tuple[Mark, ...]
    predicted: tuple[Mark, ...]
    cut: tuple[bool, bool]
    gaps: tuple[str, ...] | None = None

    def joined(self, words: Sequence[str]) -> str:
        """Join these words, which stand for the example's own, as those were written."""
        if self.gaps is None:
            return " ".join(words)
        return "".join(map(add, words, (*self.gaps, "")))

    def to_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "file": self.source,
            "line": self.line,
            **({} if self.gaps is None else {"text": self.joined(self.words)}),
            "tokens": list(self.words),
            "gold": [mark._asdict() for mark in self.gold],
            "predicted": [mark._asdict() for mark in self.predicted],
        }


@dataclass(frozen=True)
class Scores:
    """How well predicted labels match gold ones, with the settings that gave the figures.

    precision, recall, f1: micro-averaged over spans, or None where the labels are not spans.
    labels, types: the counts of each label over tokens, and of each type over spans.
    intervals: the 95% bootstrap interval of each of the four main rates, by its name.
    known, unknown: with a model, the tokens whose word was and was not seen in training.
    warnings: messages about labels that may not have been read as the user meant.
    unit: what `sentences` and `sentence_accuracy` count: `text`, in a corpus of offsets.
    layers: the main scores of each layer. layer: the one that all the other scores are of.
    sample: the examples for the web page, as `Scoring.sample` describes them.
    """

    sentences: int
    tokens: int
    scheme: str
    mode: str
    accuracy: float
    sentence_accuracy: float
    precision: float | None
    recall: float | None
    f1: float | None
    labels: Mapping[str, Counts] = field(repr=False)
    types: Mapping[str, Counts] = field(repr=False)
    label_confusions: tuple[Confusion, ...] = field(repr=False)
    type_confusions: tuple[Confusion, ...] = field(repr=False)
    intervals: Mapping[str, Interval] = field(repr=False)
    resamples: int = field(repr=False)
    seed: int = field(repr=False)
    known: Share | None = field(repr=False)
    unknown: Share | None = field(repr=False)
    examples: tuple[Example, ...] = field(repr=False)
    warnings: tuple[str, ...] = field(repr=False)
    unit: str = field(default="sentence", repr=False)
    layers: Mapping[str, LayerScore] = field(default_factory=dict, repr=False)
    layer: str | None = field(default=None, repr=False)
    sample: tuple[Example, ...] = field(default=(), repr=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle of the first release has no layers."""
        self.__dict__.update({"layers": {}, **state})

    @property
    def metric(self) -> str:
        """The name of the main score: `f1` for spans, otherwise `accuracy`."""
        return "accuracy" if self.f1 is None else "f1"

    @property
    def score(self) -> float:
        return self.accuracy if self.f1 is None else self.f1

    @property
    def errors(self) -> dict[str, int]:
        """How many mistakes there are of each kind."""
        if self.f1 is None:
            return {"wrong_label": sum(each.times for each in self.label_confusions)}
        return {
            kind: sum(each.times for each in self.type_confusions if each.kind == kind)
            for kind in KINDS
        }

    def to_json(self) -> dict[str, Any]:
        """Return what `crftag eval --json` prints."""
        plain = ("sentences", "tokens", "scheme", "mode", "metric", "score", "accuracy")
        plain_too = ("sentence_accuracy", "precision", "recall", "f1", "resamples", "seed")
        return {
            **{key: getattr(self, key) for key in (*plain, *plain_too)},
            **({"texts": self.sentences} if self.unit == "text" else {}),
            "layer": self.layer,
            "layers": {name: each._asdict() for name, each in self.layers.items()},
            "intervals": {name: list(interval) for name, interval in self.intervals.items()},
            "labels": {name: counts.to_json() for name, counts in self.labels.items()},
            "types": {name: counts.to_json() for name, counts in self.types.items()},
            "label_averages": _averages_json(self.labels),
            "type_averages": None if self.f1 is None else _averages_json(self.types),
            "known": self.known and self.known.to_json(),
            "unknown": self.unknown and self.unknown.to_json(),
            "errors": self.errors,
            "label_confusions": [each._asdict() for each in self.label_confusions],
            "type_confusions": [each._asdict() for each in self.type_confusions],
            "examples": [example.to_json() for example in self.examples],
            "warnings": list(self.warnings),
        }


def _averages_json(classes: Mapping[str, Counts]) -> dict[str, dict[str, float]]:
    return {name: rates._asdict() for name, rates in averages(classes.values()).items()}
