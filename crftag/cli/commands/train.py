"""`crftag train`: train a model on annotated corpora."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from crftag.cli import options
from crftag.cli.messages import mention_slow_kernels, print_error, print_json, say
from crftag.cli.options import reading_options, scheduler_option
from crftag.cli.training_options import (
    check_paths,
    job_for,
    read_corpus,
    read_dev,
    training_options,
)
from crftag.corpus.layout import ReadOptions
from crftag.display import counted
from crftag.errors import OutputError
from crftag.files import resolved

if TYPE_CHECKING:
    from crftag.training.job import Job
    from crftag.training.layers import Corpus


@click.command("train")
@options.files("corpora", required=True, metavar="CORPUS...")
@options.new_model
@click.option("--l1", type=float, metavar="X", help="The L1 penalty, on Σ|θ|.  [default: 0]")
@click.option(
    "--l2",
    type=float,
    metavar="X",
    help="The L2 penalty, on Σθ².  [default: the template's, else 0.1]",
)
@training_options
@click.option(
    "--compact",
    is_flag=True,
    help="Write the smallest model that tags as well, with fewer and coarser weights.",
)
@click.option(
    "--dev", metavar="FILE", help="Score this corpus, stop early and keep the best model."
)
@click.option(
    "--patience",
    type=int,
    metavar="N",
    help="Stop after N iterations without a better dev score.  [default: 10]",
)
@click.option("--init", "init_path", metavar="MODEL", help="Continue from this model.")
@click.option("--log", "log_path", metavar="FILE", help="Write each iteration as a line of JSON.")
@reading_options
@options.threads
@scheduler_option
@options.as_json
@options.quiet
def command(
    corpora: tuple[str, ...],
    model_path: str,
    compact: bool,
    dev: str | None,
    init_path: str | None,
    log_path: str | None,
    reading: ReadOptions,
    scheduler: str | None,
    as_json: bool,
    **flags: Any,
) -> int:
    """Train a model on each CORPUS together. `-` is standard input."""
    began = time.perf_counter()
    from crftag.cli.views.progress import Monitor, summary
    from crftag.model import model_file
    from crftag.training import recall_bias
    from crftag.training.layers import train

    job = job_for(flags, reading, None if init_path is None else model_file.load(init_path))
    if scheduler is not None and job.template.layers and flags["optimizer"] is None:
        job = replace(job, given={**job.given, "optimizer": "lbfgs"})  # the one that workers run
        job = replace(job, settings=replace(job.settings, optimizer="lbfgs"))
    inputs = [*corpora, *([] if dev is None else [dev]), *job.template.files]
    _check_files(inputs, init_path, model_path, log_path)
    mention_slow_kernels()

    partial_path = f"{model_path}.partial"
    with Monitor(partial_path, log_path) as monitor:
        job = replace(job, progress=monitor, interrupted=monitor.interrupted, compact=compact)
        held_out = None if dev is None else read_dev(dev, job)
        with _training_data(corpora, job, scheduler) as data:
            model = train(data, job, held_out)
        monitor.close_bar()
        results = {name: each.training["result"] for name, each in model.by_layer().items()}
        *_, result = results.values()
        interrupted = result["stop_reason"] == "interrupted"
        size = model_file.save(model, partial_path if interrupted else model_path)
        if not interrupted:
            monitor.discard_checkpoint()

    seconds = time.perf_counter() - began
    if interrupted:
        print_error(
            f"{summary(result, seconds)} Saved the best model so far as {partial_path}, and left "
            f"{model_path} alone. To continue, add --init {partial_path}."
        )
    elif model.later:
        weights = counted(sum(each["weights"] for each in results.values()), "weight")
        say(f"Saved {len(results)} layers, with {weights}, in {model_path} ({seconds:.1f} s).")
    else:
        if recall_bias.is_wanted(job.settings, model.labels):
            say(_bias_summary(model.recall_bias, dev is not None))
        weights = counted(result["weights"], "weight")
        say(f"{summary(result, seconds)} Saved {weights} in {model_path}.")
    if compact and not interrupted:
        say(_compact_summary(list(results.values()), size))
    if as_json:
        layers = {"layers": results} if model.layer else {}
        stop = {"stop_reason": "interrupted"} if interrupted else {}
        print_json({**model.training["result"], **stop, **layers, "seconds": seconds})
    return 130 if interrupted else 0


def _training_data(
    paths: Sequence[str], job: Job, scheduler: str | None
) -> AbstractContextManager[Corpus]:
    if scheduler is not None:
        from crftag.cluster.training_data import on_cluster

        return on_cluster(scheduler, paths, job.reading, job)
    from crftag.training.layers import LocalSentences

    return nullcontext(LocalSentences(read_corpus(paths, job)))


def _check_files(inputs: Sequence[str], init: str | None, model: str, log: str | None) -> None:
    from crftag.cli.overwriting import check_replaceable

    kept = [*inputs, *([] if init is None else [init])]
    check_paths(kept, model)
    if os.path.isfile(f"{model}.partial"):
        check_replaceable(f"{model}.partial", "model", "-m", inputs)
    if log is not None and log != "-":
        check_replaceable(log, "log", "--log", [*kept, model])
        if resolved(log) in map(resolved, (model, f"{model}.partial")):
            raise OutputError("the log is also the model", "Choose another name for it.", log)


def _compact_summary(results: Sequence[Mapping[str, Any]], size: int) -> str:
    kept = sum(each["weights"] for each in results)
    before = [each["before_compacting"] for each in results]
    text = (
        f"--compact kept {kept:,} of {counted(sum(each['weights'] for each in before), 'weight')}"
        f" and rounded them: the model takes {size / 1000:,.0f} kB."
    )
    if len(results) == 1 and "dev_score" in before[0]:
        old, new = before[0]["dev_score"], results[0]["dev_score"]
        text += f" Its dev score went from {100 * old:.2f} to {100 * new:.2f}."
    return text


def _bias_summary(bias: float, on_dev: bool) -> str:
    sentences = "the dev set" if on_dev else "held-out training sentences"
    if bias:
        return f"Chose a recall bias of {bias:g} on {sentences}."
    return f"Chose a recall bias of 0: no other was clearly better on {sentences}."
