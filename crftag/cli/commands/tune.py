"""`crftag tune`: search the penalties, or ablate each line of a template."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from crftag.cli import options
from crftag.cli.messages import mention_slow_kernels, print_json, say
from crftag.cli.options import reading_options
from crftag.cli.training_options import (
    check_paths,
    job_for,
    read_corpus,
    read_dev,
    training_options,
)
from crftag.corpus.layout import Layout, ReadOptions, layer_named
from crftag.display import counted, printable
from crftag.errors import SettingsError
from crftag.training.optimizers import UNPENALIZED

if TYPE_CHECKING:
    from crftag.corpus.sentences import Sentences
    from crftag.training.job import Job
    from crftag.training.layers import LayerTrainer
    from crftag.training.settings import Settings

DEFAULT_FOLDS = 5
Values = Sequence[float] | None  # An empty list stands for `auto`.


def _values(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> Values:
    if not texts:
        return None
    if texts == ("auto",):
        return []
    text = ",".join(texts)
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise click.BadParameter(f"{text!r} is not auto or a list such as 0.01,0.1,1.") from None


@click.command("tune")
@options.files("corpora", required=True, metavar="CORPUS...")
@click.option("--dev", metavar="FILE", help="Score on this corpus.")
@click.option(
    "--folds",
    type=click.IntRange(min=2),
    metavar="K",
    help=f"Score by K-fold cross-validation.  [default: {DEFAULT_FOLDS}, without --dev]",
)
@click.option(
    "--l1",
    multiple=True,
    callback=_values,
    metavar="X,...|auto",
    help="The L1 penalties to try.  [default: the template's, else 0]",
)
@click.option(
    "--l2",
    multiple=True,
    callback=_values,
    metavar="X,...|auto",
    help="The L2 penalties to try.  [default: auto; with --ablate, the template's]",
)
@click.option("--ablate", is_flag=True, help="Score the template without each of its lines.")
@click.option(
    "-m",
    "-o",
    "--model",
    "model_path",
    metavar="MODEL",
    help="Then train on all of each CORPUS with the best settings, and write this file.",
)
@click.option(
    "--layer",
    metavar="NAME",
    help="The layer to tune, once the earlier ones are trained.  [default: the first]",
)
@training_options
@reading_options
@options.threads
@options.as_json
@options.quiet
def command(
    corpora: tuple[str, ...],
    dev: str | None,
    folds: int | None,
    l1: Values,
    l2: Values,
    ablate: bool,
    layer: str | None,
    model_path: str | None,
    reading: ReadOptions,
    as_json: bool,
    **flags: Any,
) -> None:
    """Find the best penalties for training on each CORPUS together. `-` is standard input."""
    began = time.perf_counter()
    from crftag.cli.views import trials as report
    from crftag.cli.views.progress import say_coverage
    from crftag.features.coverage import add_to_sample, coverage_of
    from crftag.features.pretrained.sentence_cache import encoding_once
    from crftag.training import tuning
    from crftag.training.layers import LayerTrainer, LocalSentences, no_columns, with_tokenizer

    if dev is not None and folds is not None:
        raise SettingsError("--dev and --folds are two ways to score", "Give one of them.")
    folds = (folds or DEFAULT_FOLDS) if dev is None else None
    job = job_for(flags, reading)
    template, choices = job.template, _choices(job.settings, l1, l2, ablate)
    if ablate and template.dialect == "attributes":
        raise SettingsError("CRFsuite's format has no template to ablate", "Leave out --ablate.")
    check_paths([*corpora, *([] if dev is None else [dev]), *template.files], model_path)
    mention_slow_kernels()
    source = LocalSentences(list(read_corpus(corpora, job)))
    held_out = None if dev is None else list(read_dev(dev, job))
    if model_path is not None:
        job = with_tokenizer(source, job)
    counts, trainer = source.count_layers(job), None
    if ablate or model_path is not None or counts is not None:
        click.get_current_context().with_resource(encoding_once(job.resources.temp_dir))

    if counts is None:
        corpus = list(source.stream)
        layer_named(layer, [(corpus[0].layout or Layout()).layer_name])
        if template.layers:
            raise no_columns()
    else:
        trainer = LayerTrainer(source, counts, job, held_out)
        name = layer_named(layer, trainer.names)
        if earlier := trainer.names[: trainer.names.index(name)]:
            say(f"Training {printable(', '.join(earlier))} first.")
        trainer.train_until(name)
        job = trainer.next_job()
        corpus, own_dev = list(trainer.view(job).of(source.stream)), trainer.dev(job)
        held_out = None if own_dev is None else list(own_dev)
        template, choices = job.template, _choices(job.settings, l1, l2, ablate)
    sample = Counter[str]()
    for sentences in filter(len, corpus):
        add_to_sample(sample, template, sentences)
    say_coverage(coverage_of(template, sample))
    layouts = dict.fromkeys(each.layout.describe() for each in corpus if each.layout)
    tuner = tuning.Tuner(corpus, job, held_out, folds or 1, lambda e: say(report.progress_line(e)))
    fits = (len(choices) + ablate * len(template.lines)) * (folds or 1)
    say(
        f"Read {counted(sum(map(len, corpus)), 'sentence')} ({' | '.join(layouts)}). "
        f"Training {counted(fits, 'model')}."
    )
    for note in tuner.notes:
        say(note)
    trials = tuner.search(choices)
    winner = tuning.best_of(trials)
    best = winner.settings
    lines = tuner.ablate(best) if ablate else []

    if as_json:
        print_json({**report.to_json(trials, lines, folds), "seconds": time.perf_counter() - began})
    else:
        click.echo(report.to_text(trials, lines, folds, template.dialect == "yaml"))
    if model_path is not None:
        job = replace(job, settings=replace(best, recall_bias=winner.recall_bias))
        _save(corpus, job, trainer, model_path)


def _choices(settings: Settings, l1: Values, l2: Values, ablate: bool) -> list[Settings]:
    from crftag.training import tuning

    if settings.optimizer in UNPENALIZED and not ablate:
        raise SettingsError(
            f"the {settings.optimizer} has no penalty to search",
            "Add --ablate, or use another optimizer.",
        )
    return tuning.candidates(
        settings,
        [settings.l1] if l1 is None else l1 or tuning.L1_GRID,
        [settings.l2] if l2 is None and ablate else l2 or tuning.l2_grid(settings),
    )


def _save(corpus: Sequence[Sentences], job: Job, trainer: LayerTrainer | None, path: str) -> None:
    from crftag.model import model_file
    from crftag.training.fit import fit
    from crftag.training.problem import LocalData

    say("Training on the whole corpus.")
    if trainer:
        model = trainer.finish(job.settings)
    else:
        model = fit(LocalData(corpus), job, to_save=True).model()
    model_file.save(model, path)
    weights = sum(each.training["result"]["weights"] for each in model.by_layer().values())
    say(f"Saved {counted(weights, 'weight')} in {path}.")
