"""Labels for a training corpus with the mistakes that a model makes on new text.

A layer that was trained on the gold labels of an earlier one would trust them too far.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from crftag.kernels.arrays import Ids
from crftag.training.events import FoldStarted
from crftag.training.fit import fit
from crftag.training.folds import cut
from crftag.training.job import Job
from crftag.training.loop import Fitted
from crftag.training.problem import Problem

FOLDS = 4
SGD_PASSES, LBFGS_PASSES = 3, 25


def jackknifed(problem: Problem, job: Job, fitted: Fitted) -> Ids | None:
    """Tag each fold after a short run on the others. Return None if the job is interrupted."""
    sentences, result = len(problem.offsets) - 1, fitted.training["result"]
    bias, optimizer = result.get("recall_bias", 0.0), job.settings.optimizer
    if sentences == 1:
        return problem.split(range(1)).labels(fitted.values, bias)
    if optimizer == "lbfgs" and problem.examples is not None:
        optimizer = "sgd"  # as L-BFGS itself starts
    passes = LBFGS_PASSES if optimizer == "lbfgs" else SGD_PASSES
    settings = replace(job.settings, optimizer=optimizer, max_iter=passes, recall_bias=None)
    quick, folds = (
        replace(job, settings=settings, progress=None),
        cut(sentences, min(FOLDS, sentences)),
    )
    found = []
    for number, fold in enumerate(folds, 1):
        if job.progress is not None:
            job.progress(FoldStarted(number, len(folds), "labels for later layers"))
        split = problem.split(fold.held_out)
        # A model that is continued has probably learnt the held-out sentences.
        rest = replace(problem, loss=split.loss, examples=split.examples, start=None)
        values = fit(rest, quick).values
        if job.interrupted():
            return None
        found.append(split.labels(values, bias))
    return np.concatenate(found)
