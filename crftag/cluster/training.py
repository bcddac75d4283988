"""Training with the corpus on the workers, and the optimiser here."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import methodcaller

import numpy as np

from crftag.cluster import partition, worker
from crftag.cluster.connection import Cluster, connected
from crftag.cluster.corpus import ShardedFeatures, ShardedLoss, merge
from crftag.cluster.paths import SharedPath
from crftag.cluster.worker_state import Residents
from crftag.corpus.layout import Layout, ReadOptions
from crftag.errors import SettingsError
from crftag.kernels.arrays import Floats, Hashes, Offsets, offsets_of
from crftag.model.parameters import Parameters
from crftag.training import fit, loop
from crftag.training.data import min_count
from crftag.training.data.corpus import no_sentences
from crftag.training.data.disk_arrays import Store
from crftag.training.events import Reading
from crftag.training.held_out import DevSet
from crftag.training.optimizers import lbfgs
from crftag.training.optimizers.objective import Objective, Step, Steps
from crftag.training.settings import Resources
from crftag.training.structure.build import settle
from crftag.training.structure.structure import Structure


@dataclass(frozen=True, eq=False)
class ShardedProblem:
    """offsets: of the sentences. layouts: of the files. start: the weights of a continued model."""

    design: Structure
    objective: Objective
    offsets: Offsets
    layouts: list[Layout]
    start: Floats | None


def train(
    scheduler: str,
    paths: Sequence[str],
    reading: ReadOptions,
    job: fit.Job,
    dev: fit.Corpus | None = None,
    descriptions: list[str] | None = None,
) -> Parameters:
    """Do as `trainer.train` does. `descriptions` gets each way in which files were read."""
    settings, resources = job.settings, job.resources
    if settings.optimizer != "lbfgs":
        raise SettingsError(
            f"--optimizer {settings.optimizer} is serial, and cannot use --scheduler",
            "Give --optimizer lbfgs, or train on one machine.",
        )
    shared = [SharedPath.of(path) for path in paths]
    with connected(scheduler, resources.threads, resources.temp_dir) as cluster:
        problem = read(cluster, shared, reading, job)
        design, held_out = problem.design, None
        if dev is not None:
            held_out = DevSet.read(design, dev, settings.unknown_label)
        if descriptions is not None:
            descriptions.extend(dict.fromkeys(each.describe() for each in problem.layouts))
        fit.announce(design, len(problem.offsets) - 1, int(problem.offsets[-1]), job)
        steps = _optimize(problem, settings.tolerance)
        outcome = loop.follow(steps, problem.objective, design, settings, held_out, job.watchers)
    return design.model(outcome.values, outcome.training)


def read(
    cluster: Cluster, paths: Sequence[SharedPath], reading: ReadOptions, job: fit.Job
) -> ShardedProblem:
    """Have the workers read a shard each, and settle the design that one machine would."""
    template, settings = job.template, job.settings
    surveys: list[partition.Survey] = cluster.gather(
        [cluster.submit(partial(partition.survey, path, reading, template)) for path in paths]
    )
    layouts = [each.layout for each in surveys if each.layout is not None]
    if not layouts:
        raise no_sentences(paths[-1].name)
    offsets = offsets_of(np.concatenate([each.lengths for each in surveys]))
    if job.watchers.progress:
        job.watchers.progress(Reading(len(offsets) - 1, int(offsets[-1])))

    portions = partition.cut(surveys, offsets, len(cluster.workers()), reading, template)
    store, resources = Store.within(job.resources), _of_a_worker(cluster, job.resources, portions)
    admitted = None
    if min_count.applies(settings) and min_count.pays(template, int(offsets[-1]), store):
        admitted = _admitted(cluster, portions, resources, job)
    shards = Residents(
        cluster, [partial(worker.Shard, each, settings, resources, admitted) for each in portions]
    )
    features = ShardedFeatures(shards)
    design, start = settle(
        merge(shards, offsets, settings.hash_bits, store),
        features,
        template,
        settings,
        layout=layouts[0],
        switches=job.switches,
        init=job.init,
    )
    shards.tell(methodcaller("begin", design.shape))
    loss = ShardedLoss(shards)
    objective = design.objective(loss, settings)
    return ShardedProblem(design, objective, offsets, layouts, start)


def _of_a_worker(
    cluster: Cluster, resources: Resources, portions: Sequence[partition.Portion]
) -> Resources:
    """The workers of a local cluster share the cores and the memory of one run."""
    folder = resources.temp_dir and os.path.abspath(resources.temp_dir)
    if cluster.address == "local":
        return Resources(1, Store.within(resources).budget // len(portions), folder)
    return replace(resources, temp_dir=folder)


def _admitted(
    cluster: Cluster, portions: Sequence[partition.Portion], resources: Resources, job: fit.Job
) -> Hashes:
    tallies = Residents(cluster, [partial(worker.tally, each, resources) for each in portions])
    return min_count.admitted(
        lambda first, last: tallies.ask(methodcaller("between", first, last)),
        sum(tallies.ask(len)),
        job.settings.min_count,
        job.init,
    )


def _optimize(problem: ShardedProblem, tolerance: float) -> Steps:
    """L-BFGS, without the passes of SGD that start it on one machine: those are serial."""
    objective, values = problem.objective, problem.design.shape.zeros()
    if problem.start is not None:
        np.multiply(problem.start, objective.trainable, out=values)
    yield Step(values, "lbfgs")
    yield from lbfgs.minimize(objective, values, tolerance)
