"""`crftag predict`: tag sentences with a model."""

from __future__ import annotations

import sys

import click

from crftag.cli import options
from crftag.cli.messages import mention_slow_kernels, mention_typing, print_error
from crftag.cli.options import given_column, reading_options, scheduler_option
from crftag.cli.output import check_destination, write_output
from crftag.corpus.formats import output_names
from crftag.corpus.formats.table import FORMATS, PREDICT_FORMATS
from crftag.corpus.layout import ReadOptions
from crftag.display import is_terminal
from crftag.errors import LimitError, SettingsError

MAX_NBEST_COLUMNS = 65_536


@click.command("predict")
@options.files("files", metavar="[FILE]...")
@options.model
@options.encoder_copy
@options.recall_bias
@options.beam
@options.output
@click.option(
    "--output-dir",
    metavar="DIR",
    help="Write an output file for each FILE in this folder. Existing outputs are skipped.",
)
@click.option(
    "--output-format",
    type=click.Choice(("same", *PREDICT_FORMATS)),
    help="The format to write. `same` is the input with labels added.  [default: same]",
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
@click.option(
    "--layer",
    metavar="NAME",
    help="The layer for probabilities, given labels, and formats that hold only one.  "
    "[default: the first]",
)
@options.unconstrained
@given_column
@click.option(
    "--least-confident",
    type=click.IntRange(min=1),
    metavar="N",
    help="Print only the N sentences or texts whose labels are least probable.",
)
@reading_options
@click.option(
    "--mmap", is_flag=True, help="Map the model file, so that several processes share one copy."
)
@options.threads
@scheduler_option
@options.quiet
def command(
    files: tuple[str, ...],
    model_path: str,
    encoder: str | None,
    recall_bias: float | None,
    beam: int | None,
    output: str | None,
    output_dir: str | None,
    output_format: str | None,
    confidence: bool,
    marginals: bool,
    nbest: int | None,
    decode: str,
    layer: str | None,
    unconstrained: bool,
    least_confident: int | None,
    reading: ReadOptions,
    mmap: bool,
    threads: int | None,
    scheduler: str | None,
) -> int:
    """Tag the sentences in the FILEs, or on standard input.

    For raw text, give --format text. For a table with a text in each row, give --text-column.
    """
    from crftag.prediction import stream
    from crftag.prediction.writer import Writer
    from crftag.tagging.decoder import DecodeOptions
    from crftag.tagging.tagger import Tagger

    paths = files or ("-",)
    chosen = FORMATS.get(output_format or "same")
    if chosen and not chosen.writes_probabilities and (confidence or marginals or nbest):
        raise SettingsError(
            f"{chosen.title} cannot hold probabilities", "Give --output-format jsonl."
        )
    if scheduler is not None and output_dir is None:
        raise SettingsError("with --scheduler the workers write the output", "Give --output-dir.")
    if output_dir is not None and (output is not None or least_confident):
        other = "--least-confident" if least_confident else "-o"
        raise SettingsError(f"{other} and --output-dir cannot be combined", "Choose one of them.")
    if (nbest or 0) > MAX_NBEST_COLUMNS and output_format != "jsonl":
        raise LimitError(
            f"--nbest {nbest} would add more than the limit of {MAX_NBEST_COLUMNS:,} columns",
            "Give a smaller --nbest, or --output-format jsonl.",
        )
    check_destination(output, [model_path, *paths])
    tagger = Tagger.load(
        model_path,
        constrained=not unconstrained,
        encoder=encoder,
        recall_bias=recall_bias,
        mmap=mmap,
        beam=beam,
        layer=layer,
    )
    if layer is None and chosen and chosen.write_text and not chosen.line_per_token:
        tagger = tagger.for_spans()
    mention_slow_kernels()
    mention_typing(files)

    decoding = DecodeOptions(decode == "posterior", False, confidence, marginals, nbest or 0)
    if output_dir is not None:
        from crftag.cli.output_folder import tag_into
        from crftag.prediction.folder import PredictOptions

        settings = PredictOptions(
            reading, output_format or "same", decoding, not unconstrained, tagger.layer
        )
        return tag_into(output_dir, paths, model_path, tagger, settings, scheduler, threads)
    writer = Writer(tagger, output_format or "same", decoding, output)
    on_terminal = output is None and is_terminal(sys.stdout)
    if on_terminal:
        from crftag.cli.views.spans import TerminalWriter

        writer = TerminalWriter(tagger, output_format, decoding)
    if least_confident:
        texts = stream.least_confident(least_confident, tagger, paths, reading, writer, threads)
    else:
        texts = stream.predict(tagger, paths, reading, writer, threads)
    write_output(texts, output, escape=not on_terminal)  # That writer escapes, and adds colours.
    if writer.written and (warning := output_names.mismatch(output, writer.written)):
        print_error(f"{warning} Choose a format with --output-format.")
    return 0
