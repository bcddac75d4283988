"""`crftag predict`: tag sentences with a model."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from typing import BinaryIO

import click

from crftag.cli import options
from crftag.cli.messages import mention_slow_kernels, say
from crftag.cli.options import given_column, reading_options, scheduler_option
from crftag.corpus.layout import ReadOptions
from crftag.errors import SettingsError

unconstrained = click.option(
    "--unconstrained",
    is_flag=True,
    help="Allow any sequence of the labels that the model learnt, even ill-formed spans.",
)


@click.command("predict")
@click.argument("files", nargs=-1, metavar="[FILE]...")
@options.model
@click.option("-o", "--output", metavar="FILE", help="Write here.  [default: standard output]")
@click.option(
    "--output-dir",
    metavar="DIR",
    help="Write each FILE's output to its name in this folder, skipping those already there.",
)
@click.option(
    "--output-format",
    type=click.Choice(("same", "labels", "jsonl", "slash")),
    help="The input with labels added, labels alone, JSON Lines or word/TAG.  [default: same]",
)
@click.option(
    "--confidence", is_flag=True, help="Add the probability of each path, label and span."
)
@click.option("--marginals", is_flag=True, help="Add each token's probability of every label.")
@click.option(
    "--nbest", type=click.IntRange(min=1), metavar="N", help="Add the N most probable paths."
)
@click.option(
    "--decode",
    type=click.Choice(("viterbi", "posterior")),
    default="viterbi",
    help="Choose the most probable path, or the most probable labels.  [default: viterbi]",
)
@unconstrained
@given_column
@click.option(
    "--least-confident",
    type=click.IntRange(min=1),
    metavar="N",
    help="Print only the N sentences whose labels are least probable.",
)
@reading_options
@options.threads
@scheduler_option
@options.quiet
def command(
    files: tuple[str, ...],
    model_path: str,
    output: str | None,
    output_dir: str | None,
    output_format: str | None,
    confidence: bool,
    marginals: bool,
    nbest: int | None,
    decode: str,
    unconstrained: bool,
    least_confident: int | None,
    reading: ReadOptions,
    threads: int | None,
    scheduler: str | None,
) -> int:
    """Tag the sentences in the FILEs, or on standard input."""
    from crftag.files import check_output, replacing
    from crftag.model import model_file
    from crftag.prediction import stream
    from crftag.prediction.writer import Writer
    from crftag.tagging.decoder import DecodeOptions
    from crftag.tagging.tagger import Tagger

    paths, output = files or ("-",), None if output == "-" else output
    if output_format == "slash" and (confidence or marginals or nbest):
        raise SettingsError(
            "word/TAG lines have no place for probabilities", "Give --output-format jsonl."
        )
    if scheduler is not None and output_dir is None:
        raise SettingsError("with --scheduler the workers write the output", "Give --output-dir.")
    if output_dir is not None and (output is not None or least_confident):
        other = "--least-confident" if least_confident else "-o"
        raise SettingsError(f"{other} gives one output, and --output-dir many", "Leave one out.")
    if output is not None:
        check_output(output, [model_path, *paths])
    tagger = Tagger(model_file.load(model_path), constrained=not unconstrained)
    mention_slow_kernels()
    mention_typing(files)

    request = DecodeOptions(decode == "posterior", False, confidence, marginals, nbest or 0)
    if output_dir is not None:
        from crftag.cli.output_folder import tag_into
        from crftag.prediction.folder import PredictOptions

        manner = PredictOptions(reading, output_format or "same", request, not unconstrained)
        return tag_into(output_dir, paths, model_path, tagger, manner, scheduler, threads)
    writer = Writer(tagger, output_format or "same", request)
    if output is None and sys.stdout.isatty():
        from crftag.cli.views.spans import TerminalWriter

        writer = TerminalWriter(tagger, output_format, request)
    if least_confident:
        texts = stream.least_confident(least_confident, tagger, paths, reading, writer, threads)
    else:
        texts = stream.predict(tagger, paths, reading, writer, threads)
    if output is None:
        _send(texts, sys.stdout.buffer)
    else:
        with replacing(output) as file:
            _send(texts, file)
    return 0


def mention_typing(files: Sequence[str]) -> None:
    """Someone who forgot to name a file would otherwise think that the command hangs."""
    if not files and sys.stdin is not None and sys.stdin.isatty():
        say("Reading what you type, since no FILE was named. End with Ctrl-D.")


def _send(texts: Iterable[bytes], file: BinaryIO) -> None:
    """Flush each block, since whoever feeds the input may be waiting for it."""
    for text in texts:
        # Under `python -u` the stream is raw, and may take only a part.
        rest = memoryview(text)
        while rest:
            rest = rest[file.write(rest) :]
        file.flush()
