"""`crftag convert`."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import click

from crftag.cli import options
from crftag.cli.messages import announced, print_error, say
from crftag.cli.options import reading_options
from crftag.cli.output import check_destination, write_output
from crftag.corpus.formats import output_names
from crftag.corpus.formats.table import CONVERT_FORMATS, FORMATS
from crftag.corpus.layout import ReadOptions, column_of
from crftag.display import counted
from crftag.errors import SettingsError

if TYPE_CHECKING:
    from crftag.corpus.converting import Converter

_SCHEMES = [name for name in options.SCHEMES if name != "none"]


@click.command()
@options.files("paths", metavar="[FILE]...")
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
    "--from-scheme",
    type=click.Choice(_SCHEMES, case_sensitive=False),
    metavar="SCHEME",
    help="The label scheme to read, such as io for bare types with no O.  [default: detected]",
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
    from_scheme: str | None,
    keep: str | None,
    output: str | None,
    reading: ReadOptions,
) -> None:
    """Change the format or the label scheme of a corpus.

    Within one format, only the labels change. Between formats, every column is carried over,
    and a token that the new format cannot hold is an error. Texts with offsets become labelled
    tokens, and labelled tokens become texts with offsets.
    """
    from crftag.corpus.converting import Converter
    from crftag.corpus.reading import read

    paths = paths or ("-",)
    chosen = FORMATS[target] if target else output_names.named_by(output)
    to_folder = chosen is not None and chosen.files is not None
    if to_folder and output is None:
        raise SettingsError(f"the {target} format has files for each text", "Give -o FOLDER.")
    if not to_folder:
        check_destination(output, paths)
    names = [] if keep in (None, "none") else str(keep).split(",")
    kept = None if keep is None else [column_of(name.strip(), "keep") for name in names]
    converter = Converter(chosen and chosen.name, scheme, kept, from_scheme=from_scheme)
    blocks = announced(read(paths, replace(reading, unlabelled=True)))
    if to_folder:
        from crftag.corpus.text_folder import write_folder

        assert chosen is not None and output is not None
        write_folder(
            output, chosen, (text for _, texts in converter.texts(blocks) for text in texts)
        )
    else:
        write_output(converter.convert(blocks), output)
        if converter.target and (warning := output_names.mismatch(output, converter.target)):
            print_error(f"{warning} Choose a format with --to.")
    _report(converter)


def _report(converter: Converter) -> None:
    from crftag.corpus.gold_spans import left_out_note, repairs_note

    if converter.repaired:
        faults = counted(converter.repaired, "illegal transition")
        scheme = converter.source_scheme.upper()
        say(f"Repaired {faults} between {scheme} labels; `crftag check` lists them.")
    if converter.merged:
        spans = counted(converter.merged, "span")
        say(f"Joined {spans} to the one before: io cannot separate them.")
    if converter.dropped:
        say(f"Left out what this format cannot hold: {', '.join(converter.dropped)}.")
    for note in filter(
        None, [left_out_note(converter.left_out), repairs_note(converter.span_repairs)]
    ):
        say(note)
