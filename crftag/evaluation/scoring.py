"""Scoring a stream of labelled sentences in one pass, detecting the label scheme at the end."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from crftag.corpus.layout import names_lemmas
from crftag.display import counted, quoted
from crftag.errors import CorpusError, LimitError, SettingsError
from crftag.evaluation import resampling
from crftag.evaluation.counts import ClassCounter, SpanCounter, TokenCounter, Triples
from crftag.evaluation.labelled import LabelIds, Labelled
from crftag.evaluation.scores import Interval, LayerScore, Scores, Share, ratio, total
from crftag.kernels.arrays import Ids
from crftag.labels import corpus_scheme, schemes

MAX_LABELS = 20_000
MAX_RESAMPLES = 1_000_000


@dataclass(frozen=True)
class Scoring:
    """How to score.

    scheme: None detects it. strict: ill-formed spans do not count.
    resamples, seed: of the bootstrap; 0 resamples gives no intervals.
    examples: how many of the first mistakes to quote.
    sample: the same for the web page, which also gets a few of every confusion, and wrong labels
        in their whole sentences.
    """

    scheme: str | None = None
    strict: bool = False
    resamples: int = 1000
    seed: int = 0
    examples: int = 0
    sample: int = 0

    def __post_init__(self) -> None:
        if self.scheme is not None and self.scheme not in schemes.SCHEMES:
            raise SettingsError(
                f"unknown scheme {quoted(str(self.scheme))}",
                f"Choose from {', '.join(schemes.SCHEMES)}.",
            )
        if min(self.resamples, self.seed, self.examples) < 0 or self.resamples > MAX_RESAMPLES:
            raise SettingsError(
                "the seed or the number of resamples or examples is out of range",
                f"Give numbers from 0, and at most {MAX_RESAMPLES:,} resamples.",
            )

    def for_model(self, scheme: str) -> Scoring:
        """Return the settings for a model of this scheme, which gold labels may not show."""
        undetectable = self.scheme is None and scheme in schemes.WITHOUT_LETTERS
        return replace(self, scheme=scheme) if undetectable else self


def score(stream: Iterable[Labelled], settings: Scoring | None = None) -> Scores:
    """Return the scores of a stream, which do not depend on how it is split into batches."""
    scorer = Scorer(settings or Scoring())
    for labelled in stream:
        scorer.add(labelled)
    return scorer.scores(scorer.scheme())


class _LayerScorer:
    """Scores a layer other than the chosen one. Lemmas are too many to count one by one."""

    def __init__(self, name: str, strict: bool) -> None:
        self._scorer = None if names_lemmas(name) else Scorer(Scoring(None, strict, 0))
        self._tokens = self._correct = 0
        self.blank = True  # Neither side has a label, as in an unused column of CoNLL-U.

    def add(self, labelled: Labelled) -> None:
        self.blank &= {*labelled.gold.names, *labelled.predicted.names} <= {"_"}
        self._tokens += labelled.sentences.tokens
        self._correct += int(labelled.gold.matches(labelled.predicted).sum())
        if self._scorer:
            self._scorer.add(labelled)

    def score(self) -> LayerScore:
        f1 = self._scorer.scores(self._scorer.scheme()).f1 if self._scorer else None
        return LayerScore(ratio(self._correct, self._tokens), f1)


class Scorer:
    """Counts spans in every way that the scheme, which is known only at the end, may require."""

    def __init__(self, settings: Scoring) -> None:
        self._settings = settings
        self._ids: dict[str, int] = {}
        self._source: str | None = None
        self._steps = np.zeros((2, schemes.STEPS), np.int64)
        self._known: Share | None = None
        self._by_character = False
        self._layer: str | None = None
        self._layers: dict[str, _LayerScorer | None] = {}  # None for the one scored in full
        self._tokens = TokenCounter(settings.examples, settings.sample)
        possible = [settings.scheme] if settings.scheme else set(schemes.SCHEMES) - {"io"}
        self._spans = {
            span_scheme: SpanCounter(
                settings.examples, settings.sample, span_scheme, settings.strict
            )
            for span_scheme in {self.span_scheme(scheme) for scheme in possible} - {"none"}
        }

    def span_scheme(self, scheme: str) -> str:
        """Return one representative of all the schemes that extract the same spans."""
        differs = scheme in ("none", *schemes.WITHOUT_LETTERS) or (
            self._settings.strict and scheme[-1] in "12"
        )
        return scheme if differs else "iobes"

    def add(self, labelled: Labelled) -> dict[str, Triples]:
        """Count sentences. Return each one's (gold, predicted, correct), by `span_scheme`."""
        self._source = labelled.sentences.source
        self._add_layers(labelled)
        self._by_character |= labelled.sentences.whole is not None
        gold, predicted = self._renumber(labelled.gold), self._renumber(labelled.predicted)
        names = tuple(self._ids)
        labelled = replace(
            labelled, gold=LabelIds(names, gold), predicted=LabelIds(names, predicted)
        )
        if self._spans:
            self._steps += [
                schemes.count_steps(names, ids, labelled.sentences.offsets)
                for ids in (gold, predicted)
            ]
        if labelled.known is not None:
            tokens, correct = self._known or (0, 0)
            matches = (gold == predicted)[labelled.known]
            self._known = Share(tokens + len(matches), correct + int(matches.sum()))
        triples = {
            span_scheme: counter.add(labelled) for span_scheme, counter in self._spans.items()
        }
        return {"none": self._tokens.add(labelled), **triples}

    def _add_layers(self, labelled: Labelled) -> None:
        self._layer, strict = labelled.layer, self._settings.strict
        for name, (gold, predicted) in labelled.layers.items():
            if name not in self._layers:
                self._layers[name] = None if name == self._layer else _LayerScorer(name, strict)
            if other := self._layers[name]:
                other.add(Labelled(labelled.sentences, gold, predicted))

    def _renumber(self, labels: LabelIds) -> Ids:
        known = self._ids
        ids = np.array([known.setdefault(name, len(known)) for name in labels.names], np.int32)
        if len(known) > MAX_LABELS:
            raise LimitError(
                f"more than {MAX_LABELS:,} different labels",
                "Check that gold and predicted labels are read from the correct columns.",
                self._source,
            )
        return ids.take(labels.ids)

    def _names(self) -> tuple[list[str], list[str]]:
        labels = self._tokens.classes().items()
        gold = [name for name, counts in labels if counts.support]
        return gold, [name for name, counts in labels if counts.predicted]

    def scheme(self) -> str:
        """Return the given scheme, or detect it from gold, and if need be the predictions."""
        if self._settings.scheme:
            return self._settings.scheme
        gold, predicted = self._names()
        scheme = schemes.choose(gold, self._steps[0], tolerant=True)
        if scheme == "none" and self._by_character:
            return "iob2"
        if scheme == "none" and set(gold) <= {"O", "o", "B", "S", "<other>"}:
            return schemes.choose(sorted({*gold, *predicted}), self._steps.sum(0), tolerant=True)
        return scheme

    def scores(self, scheme: str) -> Scores:
        tokens, settings = self._tokens, self._settings
        if not tokens.sentences:
            raise CorpusError("no sentences to score", "Give a labelled file.", self._source)
        spans = self._spans.get(self.span_scheme(scheme))
        labels, types = tokens.classes(), spans.classes() if spans else {}
        overall, rates = total(labels.values()), total(types.values()).rates
        units = (spans if spans and self._by_character else tokens).sentences
        perfect = sum(times for triple, times in units.items() if len(set(triple)) == 1)
        known, own = self._known, LayerScore(overall.recall, rates.f1 if spans else None)
        layers = {
            name: other.score() if other else own
            for name, other in self._layers.items()
            if not (other and other.blank)
        }
        return Scores(
            sentences=tokens.sentences.total(),
            tokens=overall.support,
            scheme=scheme,
            mode="strict" if settings.strict else "lenient",
            accuracy=overall.recall,
            sentence_accuracy=ratio(perfect, tokens.sentences.total()),
            precision=rates.precision if spans else None,
            recall=rates.recall if spans else None,
            f1=own.f1,
            labels=labels,
            types=types,
            label_confusions=tokens.confusions(),
            type_confusions=spans.confusions() if spans else (),
            intervals=self._intervals(spans),
            resamples=settings.resamples,
            seed=settings.seed,
            known=known,
            unknown=known
            and Share(overall.support - known.tokens, overall.correct - known.correct),
            examples=tuple((spans or tokens).examples),
            sample=tuple((spans or tokens).sample),
            warnings=tuple(self._warnings(scheme)),
            unit="text" if self._by_character else "sentence",
            layers=layers or ({self._layer: own} if self._layer else {}),
            layer=self._layer,
        )

    def _intervals(self, spans: ClassCounter | None) -> dict[str, Interval]:
        def resampled(counter: ClassCounter) -> dict[str, Interval]:
            sums = resampling.bootstrap(counter.sentences, settings.resamples, settings.seed)
            return {
                name: resampling.interval(each) for name, each in resampling.rates(sums).items()
            }

        settings = self._settings
        if not settings.resamples:
            return {}
        return {
            "accuracy": resampled(self._tokens)["recall"],
            **(resampled(spans) if spans else {}),
        }

    def _warnings(self, scheme: str) -> Iterator[str]:
        gold, predicted = self._names()
        if not set(gold) & set(predicted):
            yield (
                f"No label is both gold ({_listed(gold)}) and predicted ({_listed(predicted)}). "
                "Check which columns were read."
            )
        if scheme == "none":
            if self._settings.scheme is None:
                yield from corpus_scheme.reading_notes(gold, scheme)
            return
        own = schemes.choose(predicted, self._steps[1], tolerant=True)
        faults = [schemes.count_faults(steps, scheme) for steps in self._steps]
        # Tagging errors cause a few violations. Another scheme causes them in most spans.
        spans = total(self._spans[self.span_scheme(scheme)].classes().values())
        better = own != "none" and schemes.count_faults(self._steps[1], own) < faults[1] / 4
        if better and faults[1] > spans.predicted / 2 and faults[1] > 2 * faults[0]:
            yield (
                f"The predictions look like {own}, not {scheme}, which lowers token accuracy"
                f"{' and strict scores' if self._settings.strict else ''}. "
                "`crftag convert` changes the scheme."
            )
        yield from corpus_scheme.reading_notes(sorted({*gold, *predicted}), scheme)
        if self._settings.strict and faults[0]:
            yield (
                f"The gold labels break the rules of {scheme} in {counted(faults[0], 'place')}. "
                "Strict scores leave those spans out."
            )


def _listed(names: Sequence[str]) -> str:
    return ", ".join([*(quoted(name, 20) for name in names[:3]), *(["..."] * (len(names) > 3))])
