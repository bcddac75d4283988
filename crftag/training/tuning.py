"""Searching the penalties and ablating template lines, by scores on held-out sentences."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np

from crftag.corpus.sentences import Sentences
from crftag.corpus.splitting import split_again
from crftag.errors import CorpusError
from crftag.evaluation import resampling
from crftag.evaluation.scores import Interval
from crftag.features.spec import Line
from crftag.kernels.arrays import Array
from crftag.training import recall_bias
from crftag.training.data.indexing import no_sentences
from crftag.training.data.survey import Survey
from crftag.training.fit import fit, label_warnings
from crftag.training.folds import ExtractedCorpus, Fold, FoldData, cut_corpus
from crftag.training.held_out import empty_dev_set, metric_for
from crftag.training.job import Job
from crftag.training.settings import Settings

L1_GRID = (1.0, 0.3, 0.1, 0.03, 0.0)
L2_FACTORS = (10, 3, 1, 0.3, 0.1)
RESAMPLES = 1000


def l2_grid(settings: Settings) -> list[float]:
    """Return values around the settings' own, which is one of them."""
    centre = settings.l2 or Settings.l2
    return [settings.l2, *(float(f"{centre * factor:.12g}") for factor in L2_FACTORS)]


def candidates(settings: Settings, l1: Sequence[float], l2: Sequence[float]) -> list[Settings]:
    """Return every pair of penalties, from the strongest, each a neighbour of the one before."""
    return [
        replace(settings, l1=first, l2=second)
        for row, first in enumerate(sorted(set(l1), reverse=True))
        for second in sorted(set(l2), reverse=row % 2 == 0)
    ]


@dataclass(frozen=True, eq=False)
class Trial:
    """The result of some settings, over one fold or several.

    metric: `f1` over spans, or `accuracy`.
    counts: (S, 3) each held-out sentence's gold, predicted and correct spans, or tokens.
    weights: how many are not zero, as a mean over the folds. iterations: their sum over the folds.
    without: the line that was removed from the template.
    recall_bias: with which the sentences were tagged, if the settings ask for one.
    """

    settings: Settings
    metric: str
    counts: Array
    weights: int
    iterations: int
    without: Line | None = None
    recall_bias: float | None = None

    @property
    def score(self) -> float:
        # Where the counts are of tokens, gold and predicted are equal and F1 is accuracy.
        return float(resampling.rates(self.counts.sum(axis=0))["f1"])

    def change_from(self, other: Trial) -> Interval:
        """Return the 95% interval of this score minus the other's, by a paired bootstrap."""
        pairs = Counter(map(tuple, np.hstack([other.counts, self.counts]).tolist()))
        sums = resampling.bootstrap(pairs, RESAMPLES, self.settings.seed)
        return resampling.interval(resampling.gain(sums))


_Scored: TypeAlias = tuple[Trial, dict[float, Array]]  # one fold, and its counts at each bias


def best_of(trials: Sequence[Trial]) -> Trial:
    """Of equal scores, prefer the stronger penalty."""
    return max(trials, key=lambda trial: (trial.score, trial.settings.l1, trial.settings.l2))


class TrialDone(NamedTuple):
    """One model has been trained and scored, on the fold of this number, counted from 1."""

    fold: int
    folds: int
    trial: Trial


class Tuner:
    """Scores on the dev set, or without one, by cross-validation.

    notes: what reading the corpus left out or repaired, and what may be wrong with its labels.
    """

    def __init__(
        self,
        corpus: Sequence[Sentences],
        job: Job,
        dev: Sequence[Sentences] | None,
        folds: int,
        progress: Callable[[TrialDone], object] = lambda _: None,
    ) -> None:
        self._corpus, self._job, self._progress = corpus, job, progress
        size, survey = _size(corpus, no_sentences), Survey()
        for batch in corpus:
            survey.add(batch)
        tokenizer = survey.tokenizer(job.reading)
        self._dev = [split_again(batch, tokenizer, joining=False) for batch in dev or ()]
        if dev is None:
            self._folds = cut_corpus(corpus, folds)
        else:
            end = size + _size(self._dev, empty_dev_set)
            self._folds = [Fold((range(size),), range(size, end))]
        self._extraction: ExtractedCorpus | None = ExtractedCorpus(corpus, self._dev, job)
        names, scheme = self._extraction.label_names, self._extraction.scheme
        layouts = filter(None, (batch.layout for batch in corpus))
        self.notes = (*survey.notes(), *label_warnings(names, scheme, layouts, job))

    def search(self, choices: Sequence[Settings]) -> list[Trial]:
        """Try settings that differ from the job's in their penalties alone."""
        return self._trials(self._job, choices)

    def ablate(self, settings: Settings) -> list[Trial]:
        """Try the template without each of its lines.

        Features are extracted again each time, since other lines may give some of the same ones.
        """
        template, trials = self._job.template, []
        for number, line in enumerate(template.lines):
            rest = replace(template, lines=template.lines[:number] + template.lines[number + 1 :])
            trials += self._trials(replace(self._job, template=rest), [settings], line)
        return trials

    def _trials(
        self, job: Job, choices: Sequence[Settings], without: Line | None = None
    ) -> list[Trial]:
        # The job's own features are used once, so that those of only one template are in memory.
        extraction, self._extraction = self._extraction if without is None else None, None
        extraction = extraction or ExtractedCorpus(self._corpus, self._dev, job)
        extraction.require_labelled(self._folds)
        found: list[list[_Scored]] = [[] for _ in choices]
        for number, fold in enumerate(self._folds, 1):
            fits = _fit_each(FoldData(extraction, fold), job, choices, extraction.scheme)
            for parts, (trial, counts) in zip(found, fits, strict=True):
                parts.append((replace(trial, without=without), counts))
                self._progress(TrialDone(number, len(self._folds), _pooled(parts[-1:])))
        return [_pooled(parts) for parts in found]


def _size(stream: Sequence[Sentences], if_empty: Callable[[str | None], CorpusError]) -> int:
    if size := sum(map(len, stream)):
        return size
    raise if_empty(stream[-1].source if stream else None)


def _fit_each(
    data: FoldData, job: Job, choices: Sequence[Settings], scheme: str
) -> Iterator[_Scored]:
    for settings in choices:
        asked = settings.recall_bias
        biases: Sequence[float] = [asked if isinstance(asked, float) else 0.0]
        fitted = fit(data, replace(job, settings=replace(settings, recall_bias=biases[0])))
        # A run that ends at the minimum may start anywhere. Any other must start as `train` does.
        if (settings.when_pruned() if fitted.structure.beam else settings).runs_to_convergence:
            data.start = fitted.values
        if recall_bias.is_wanted(settings, fitted.structure.labels):
            biases = recall_bias.GRID
        counts = {bias: data.held_out.counts(fitted.values, bias, scheme) for bias in biases}
        trial = Trial(
            settings,
            metric_for(scheme),
            counts[biases[0]],
            int(np.count_nonzero(fitted.values)),
            fitted.training["result"]["iterations"],
        )
        yield trial, counts


def _pooled(parts: Sequence[_Scored]) -> Trial:
    """Return the trial of all these folds together, with one bias for all."""

    def counts(bias: float) -> Array:
        # A fold without spans to learn has been scored only once.
        return np.concatenate([by_bias.get(bias, trial.counts) for trial, by_bias in parts])

    trials = [trial for trial, _ in parts]
    asked = trials[0].settings.recall_bias
    bias = recall_bias.choose(counts) if isinstance(asked, str) else asked
    return replace(
        trials[0],
        counts=counts(bias or 0.0),
        weights=round(sum(trial.weights for trial in trials) / len(trials)),
        iterations=sum(trial.iterations for trial in trials),
        recall_bias=bias,
    )
