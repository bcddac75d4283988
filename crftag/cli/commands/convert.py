"""`crftag convert`."""

from __future__ import annotations

import os
import sys
from contextlib import nullcontext

import click

from crftag import files
from crftag.cli import options
from crftag.cli.messages import announced, say
from crftag.cli.options import reading_options
from crftag.corpus.formats.table import CONVERT_FORMATS, FORMATS
from crftag.corpus.layout import ReadOptions, column_of
from crftag.display import counted

_SCHEMES = ("iob1", "iob2", "ioe1", "ioe2", "iobes", "bilou", "bmes")
_EXTENSIONS = {entry.output_extension: name for name, entry in FORMATS.items()}


@click.command()
@click.argument("paths", metavar="[FILE]...", nargs=-1)
@click.option(
    "--to",
    "--output-format",
    "target",
    type=click.Choice(CONVERT_FORMATS),
    help="The format to write.  [default: by the output's extension, else the input's]",
)
@click.option(
    "--scheme", type=click.Choice(_SCHEMES, case_sensitive=False), help="The label scheme to write."
)
@click.option(
    "--keep",
    metavar="COLUMNS",
    help="The columns to keep besides words and labels, with commas, or `none`.  [default: all]",
)
@options.output
@reading_options
@options.quiet
def command(
    paths: tuple[str, ...],
    target: str | None,
    scheme: str | None,
    keep: str | None,
    output: str | None,
    reading: ReadOptions,
) -> None:
    """Change the format or the label scheme of a corpus.

    Within one format, only the labels change. Between formats, every column is carried over,
    and a token that the new format cannot hold is an error.
    """
    from crftag.corpus.converting import Converter
    from crftag.corpus.reading import read

    paths = paths or ("-",)
    if output is not None:
        files.check_output(output, paths)
        target = target or _EXTENSIONS.get(os.path.splitext(output)[1].lower())
    names = [] if keep in (None, "none") else str(keep).split(",")
    kept = None if keep is None else [column_of(name.strip(), "keep") for name in names]
    converter = Converter(target, scheme, kept)
    blocks = announced(read(paths, reading, labels="optional" if reading.raw else "required"))
    with nullcontext(sys.stdout.buffer) if output is None else files.replacing(output) as file:
        for text in converter.convert(blocks):
            file.write(text)
    if converter.repaired:
        faults = counted(converter.repaired, "illegal transition")
        scheme = converter.source_scheme.upper()
        say(f"Repaired {faults} between {scheme} labels; `crftag check` lists them.")
    if converter.dropped:
        say(f"Left out what this format cannot hold: {', '.join(converter.dropped)}.")
