"""`crftag compare`: test whether two taggers differ significantly."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from crftag.cli import options
from crftag.cli.messages import mention_slow_kernels, print_json, say
from crftag.cli.options import reading_options
from crftag.corpus.layout import ReadOptions
from crftag.errors import SettingsError

if TYPE_CHECKING:
    from crftag.corpus.block import Block
    from crftag.evaluation.labelled import Labelled


@click.command("compare")
@click.argument("gold")
@click.argument("a")
@click.argument("b")
@options.encoder_copy
@options.recall_bias
@options.scheme
@options.strict
@options.as_json
@options.markdown
@options.resamples(least=100)
@options.seed
@reading_options
@options.threads
@options.quiet
def command(
    gold: str,
    a: str,
    b: str,
    encoder: str | None,
    recall_bias: float | None,
    scheme: str | None,
    strict: bool,
    as_json: bool,
    markdown: bool,
    resamples: int,
    seed: int,
    reading: ReadOptions,
    threads: int | None,
) -> None:
    """Test whether tagger A or B is better on GOLD. Each is a model or a file of predictions."""
    from crftag.evaluation.alignment import side_by_side
    from crftag.evaluation.comparison import compare
    from crftag.evaluation.scoring import Scoring

    options.one_output_format(json=as_json, markdown=markdown)
    options.one_stdin((gold, a, b))
    settings = Scoring(scheme, strict, resamples, seed)
    streams, model_schemes = _streams(gold, (a, b), encoder, recall_bias, reading, threads)
    for model_scheme in model_schemes:
        settings = settings.for_model(model_scheme)
    comparison = compare(side_by_side(*streams), settings)
    for letter, scores in (("A", comparison.a), ("B", comparison.b)):
        for warning in scores.warnings:
            say(f"{letter}: {warning}")
    if as_json:
        print_json(comparison.to_json())
    else:
        from crftag.evaluation.reports import markdown as as_markdown
        from crftag.evaluation.reports import terminal

        click.echo((as_markdown if markdown else terminal).of_comparison(comparison, (a, b)))


def _streams(
    gold: str,
    taggers: tuple[str, str],
    encoder: str | None,
    recall_bias: float | None,
    reading: ReadOptions,
    threads: int | None,
) -> tuple[list[Iterator[Labelled]], list[str]]:
    """Return the two taggers' labels, and the schemes of those that are models."""
    from crftag.cli import predictions

    if not any(map(predictions.is_model, taggers)):
        options.refuse_without_model(encoder, recall_bias)
        layout, blocks = predictions.read_gold(gold, reading)
        copies = zip(_tee(blocks), taggers, strict=True)
        return [predictions.from_files(layout, copy, path, reading) for copy, path in copies], []
    if gold == "-" or (os.path.exists(gold) and not (os.path.isfile(gold) or os.path.isdir(gold))):
        raise SettingsError(
            "each model reads the gold file in its own way, so it cannot be a pipe",
            "Save it to a file first.",
        )
    from crftag.tagging.tagger import Tagger

    def load(path: str) -> Tagger:
        # Often only one of the two has an encoder.
        place = encoder if encoder and Tagger.load(path).template.encoders else None
        tagger = Tagger.load(path, encoder=place, recall_bias=recall_bias)
        return predictions.with_layer(tagger, None, reading)

    mention_slow_kernels()
    models = {path: load(path) for path in taggers if predictions.is_model(path)}
    streams = [
        predictions.from_model(models[path], gold, reading, threads)
        if path in models
        else predictions.from_files(*predictions.read_gold(gold, reading), path, reading)
        for path in taggers
    ]
    return streams, [model.scheme for model in models.values()]


def _tee(blocks: Iterator[Block]) -> list[Iterator[Block]]:
    """Like `itertools.tee`, which would keep dozens of blocks that both copies have passed."""
    queues: tuple[deque[Block], ...] = deque(), deque()

    def copy(own: deque[Block]) -> Iterator[Block]:
        while True:
            if not own:
                if (block := next(blocks, None)) is None:
                    return
                for queue in queues:
                    queue.append(block)
            yield own.popleft()

    return list(map(copy, queues))
