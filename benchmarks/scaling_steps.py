"""Measure the cost of one L-BFGS step, in one process and on two local workers.

This uses crftag's internals, because no command times the gradient apart from the optimiser.
"""

import time
from statistics import median

import psutil

from crftag.cluster.connection import connected
from crftag.cluster.paths import SharedPath
from crftag.cluster.training_data import ClusterData
from crftag.corpus.layout import ReadOptions
from crftag.corpus.reading import read, sentences_of
from crftag.features.template.loading import load_template
from crftag.training.fit import fit
from crftag.training.job import Job
from crftag.training.optimizers import LBFGS_HISTORY, lbfgs
from crftag.training.optimizers.objective import Objective
from crftag.training.problem import LocalData
from crftag.training.settings import Resources, Settings

STEPS = 20


class Timed:
    """A loss function that records the elapsed and CPU time of each call."""

    def __init__(self, loss):
        self._loss, self.seconds, self.cpu = loss, [], []
        self.map, self.threads = loss.map, loss.threads

    def __call__(self, *arguments):
        start, cpu = time.perf_counter(), time.process_time()
        result = self._loss(*arguments)
        self.seconds.append(time.perf_counter() - start)
        self.cpu.append(time.process_time() - cpu)
        return result


def process_tree_cpu():
    own = psutil.Process()
    return sum(sum(each.cpu_times()[:2]) for each in (own, *own.children(recursive=True)))


def loopback_bytes():
    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


def time_steps(objective):
    """Run STEPS steps. Return the timed loss, and the total CPU time and bytes sent per call."""
    loss = Timed(objective.loss)
    timed = Objective(loss, objective.shape, objective.trainable, objective.l1, objective.l2)
    steps = lbfgs.minimize(timed, objective.shape.zeros(), 0)
    for _ in range(LBFGS_HISTORY + 1):
        next(steps)
    loss.seconds, loss.cpu = [], []
    cpu, sent = process_tree_cpu(), loopback_bytes()
    for _ in range(STEPS):
        next(steps)
    calls = len(loss.cpu)
    return loss, (process_tree_cpu() - cpu) / calls, (loopback_bytes() - sent) / calls


def passes(data, job):
    result = fit(data, job).training["result"]
    return f"{result['iterations']} iterations to {result['objective']:.1f}"


def measure(corpus, template_path):
    template, reading = load_template(template_path), ReadOptions()
    with connected("local", 2) as cluster:
        for pairs in ("seen", "auto"):
            job = Job(template, Settings(pairs=pairs, l2=0.5), Resources(threads=1))
            local = LocalData(list(sentences_of(read(corpus, reading, template.columns))))
            problem = local.prepare(job)
            objective = problem.structure.objective(problem.loss, job.settings)
            size = 4 * objective.shape.size / 1e6
            print(f"--pairs {pairs}: {problem.offsets[-1]:,} tokens, {size:.2f} MB per vector")
            loss, cpu, _ = time_steps(objective)
            print(
                f"  one process: {1e3 * median(loss.cpu):.0f} ms of CPU for the gradient, "
                f"{1e3 * (cpu - sum(loss.cpu) / len(loss.cpu)):.0f} ms for the optimiser; "
                + passes(local, job)
            )
            sharded = ClusterData(cluster, [SharedPath.of(str(corpus))], reading, job.columns)
            problem = sharded.prepare(job)
            objective = problem.structure.objective(problem.loss, job.settings)
            loss, cpu, sent = time_steps(objective)
            print(
                f"  two workers: {1e3 * cpu:.0f} ms of CPU in total, "
                f"{1e3 * median(loss.seconds):.0f} ms elapsed for the gradient, "
                f"{sent / 1e6:.1f} MB over loopback; " + passes(sharded, job)
            )
