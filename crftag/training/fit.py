"""The training sequence, which the commands, the API, the estimator and tuning all call."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module

import numpy as np

from crftag.corpus.layout import Layout
from crftag.corpus.sentences import Sentences
from crftag.features.coverage import coverage_of
from crftag.labels.corpus_scheme import training_notes
from crftag.model.parameters import checked_bias
from crftag.training import recall_bias
from crftag.training.compaction import shrunk
from crftag.training.events import FoldStarted, TrainingStarted
from crftag.training.held_out import HeldOut
from crftag.training.job import Job
from crftag.training.loop import Fitted, run_steps
from crftag.training.optimizers.interface import Run, Step, Steps
from crftag.training.optimizers.objective import Objective
from crftag.training.problem import Problem, TrainingData


def fit(
    data: TrainingData,
    job: Job,
    held_out: Iterable[Sentences] | None = None,
    *,
    weight_filter: Callable[[Problem], None] | None = None,
    stopping_rule: Callable[[Steps, Problem], Steps] | None = None,
    to_save: bool = False,
) -> Fitted:
    """Learn the weights. The result does not keep the corpus, and its `model()` builds the model.

    held_out: a dev set, for early stopping and for choosing the best iteration and the bias.
    weight_filter: may clear entries of `structure.trainable` before the optimiser starts.
    stopping_rule: passes the optimiser's steps on, and ends the run by setting a `stop_reason`.
    to_save: the model is one to keep, and so is made small.
    """
    problem, dev = data.prepare(job), None
    structure = problem.structure
    if structure.beam and problem.examples is not None:
        job = replace(job, settings=job.settings.when_pruned())
    if isinstance(job.settings.recall_bias, float):
        checked_bias(job.settings.recall_bias, structure.labels)
    if weight_filter is not None:
        weight_filter(problem)
    if held_out is not None:
        dev = HeldOut.read(
            structure, held_out, job.settings.unknown_label, job.resources.threads, job.lemmas
        )
        dev.check_labels()
    if job.progress is not None:
        job.progress(_started(problem, job))
    objective = structure.objective(problem.loss, job.settings)
    steps = _optimize(problem, objective, job)
    if stopping_rule is not None:
        steps = stopping_rule(steps, problem)
    fitted = run_steps(steps, objective, structure, job, dev)
    if dev is None and recall_bias.is_wanted(job.settings, structure.labels):
        fitted = _with_cross_validated_bias(fitted, problem, job)
    if to_save and fitted.training["result"]["stop_reason"] != "interrupted":
        fitted = shrunk(fitted, problem, job, dev)
    return fitted


def _with_cross_validated_bias(fitted: Fitted, problem: Problem, job: Job) -> Fitted:
    """Choose the bias by short runs that each hold out a part of the corpus."""
    folds, settings = recall_bias.plan(
        problem, job.settings, fitted.training["result"]["iterations"]
    )
    # A model that is continued may have learnt the held-out sentences, so it is used only if it
    # affects the result.
    start = None if job.settings.runs_to_convergence else problem.start
    quick = replace(job, settings=settings, progress=None)
    counters: list[recall_bias.SpanCounts] = []
    for sentences in folds:
        if job.interrupted():
            break
        if job.progress is not None:
            job.progress(FoldStarted(len(counters) + 1, len(folds)))
        loss, examples, counts, _ = problem.split(sentences)
        rest = replace(problem, loss=loss, examples=examples, start=start)
        counters.append(partial(counts, fit(rest, quick).values))
    if job.interrupted():
        return fitted.with_result(stop_reason="interrupted")
    if not counters:
        return fitted
    bias = recall_bias.choose(lambda bias: np.concatenate([each(bias) for each in counters]))
    return fitted.with_result(recall_bias=bias)


def _optimize(problem: Problem, objective: Objective, job: Job) -> Steps:
    """Yield the initial weights, and then the steps of the job's optimiser."""
    settings, values, warm = job.settings, objective.shape.zeros(), problem.start is not None
    if problem.start is not None:
        np.multiply(problem.start, objective.trainable, out=values)
    yield Step(values, settings.optimizer)
    optimizer = import_module(f"crftag.training.optimizers.{settings.optimizer}")
    run = Run(
        problem.examples,
        warm,
        settings.passes,
        settings.seed,
        settings.tolerance,
        job.history,
        job.margin,
    )
    yield from optimizer.optimize(objective, values, run)


def _started(problem: Problem, job: Job) -> TrainingStarted:
    structure, shape, settings = problem.structure, problem.structure.shape, job.settings
    labels = structure.labels
    return TrainingStarted(
        sentences=len(problem.offsets) - 1,
        tokens=int(problem.offsets[-1]),
        labels=labels,
        layouts=tuple(dict.fromkeys(layout.describe() for layout in problem.layouts)),
        features=shape.state_rows + shape.transition_rows + shape.vector_rows,
        weights=int(np.count_nonzero(structure.trainable)),
        passes=None if settings.runs_to_convergence else settings.passes,
        collision_rate=structure.state.collision_rate,
        coverage=coverage_of(structure.template, problem.sample),
        beam=structure.beam,
        tokenizer=structure.tokenizer if structure.template.reads_text else None,
        notes=(*problem.notes, *label_warnings(labels.corpus, labels.scheme, problem.layouts, job)),
    )


def label_warnings(
    names: Sequence[str], scheme: str, layouts: Iterable[Layout], job: Job
) -> list[str]:
    """Return what may be wrong with a corpus's labels, or with the columns that were read."""
    return list(dict.fromkeys(_warnings(names, scheme, layouts, job)))


def _warnings(
    names: Sequence[str], scheme: str, layouts: Iterable[Layout], job: Job
) -> Iterator[str]:
    if job.settings.scheme != "none":
        yield from training_notes(names, scheme, job.learns_spans)
    for layout in layouts:
        if layout.label_doubt:
            yield f"The labels may be the wrong ones: {layout.label_doubt}."
        skipped = layout.format == "columns" and layout.number == 0 and 0 not in layout.inputs
        if skipped and job.template.dialect in ("crfpp", "wapiti"):
            yield (
                "Column 1 numbers the tokens, so %x[0,0] is the column after it. "
                "To count as CRF++ and Wapiti do, give --word-column 1."
            )
