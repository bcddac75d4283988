"""Options that several commands share."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import click

from crftag import notices
from crftag.corpus.formats.table import INPUT_FORMATS, TOKENIZERS
from crftag.corpus.layout import COLUMN_OPTIONS, ReadOptions, label_names_of
from crftag.errors import SettingsError

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def files(name: str, metavar: str, required: bool = False) -> Decorator:
    """Any number of paths. The shells of Windows leave their wildcards to the program."""

    def expanded(_: click.Context, __: click.Parameter, paths: tuple[str, ...]) -> tuple[str, ...]:
        if sys.platform != "win32":
            return paths
        return tuple(match for path in paths for match in _matches(path) or [path])

    return click.argument(name, nargs=-1, metavar=metavar, required=required, callback=expanded)


def _matches(pattern: str) -> list[str]:
    """Only * and ? are wildcards, since a name on Windows may have brackets."""
    from glob import glob

    drive, path = os.path.splitdrive(pattern)
    return sorted(glob(drive + path.replace("[", "[[]"), recursive=True))


def _note_quiet(context: click.Context, _: click.Parameter, value: bool) -> None:
    notices.quiet = value
    context.call_on_close(lambda: setattr(notices, "quiet", False))


quiet = click.option(
    "-q",
    "--quiet",
    is_flag=True,
    expose_value=False,
    callback=_note_quiet,
    help="Print no progress or messages, only errors.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
model = click.option(
    "-m", "--model", "model_path", metavar="MODEL", required=True, help="The model file."
)
new_model = click.option(
    "-m", "-o", "--model", "model_path", metavar="MODEL", required=True, help="The file to write."
)
template = click.option(
    "-t",
    "--template",
    "template_name",
    metavar="TEMPLATE",
    help="A YAML, CRF++ or Wapiti template, or a shipped one's name.  [default: default]",
)
encoder_copy = click.option(
    "--encoder",
    metavar="NAME",
    help="A copy of the model's encoder: a folder, or a name on the Hugging Face hub.",
)
recall_bias = click.option(
    "--recall-bias",
    type=float,
    metavar="X",
    help="Find more spans: take X from the score of the outside label.  [default: the model's]",
)
beam = click.option(
    "--beam",
    type=int,
    metavar="N",
    help="Consider only N labels for each token; 0 is exact.  [default: the model's]",
)
layer = click.option(
    "--layer", metavar="NAME", help="Which of a model's layers.  [default: the first]"
)
threads = click.option(
    "--threads",
    type=click.IntRange(min=1),
    metavar="N",
    help="Threads to use; results do not depend on it.  [default: the cores available]",
)
scheduler_option = click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Run on the Dask cluster at tcp://HOST:PORT. `local` starts one, of --threads processes.",
)
output = click.option(
    "-o",
    "--output",
    metavar="FILE",
    callback=lambda _context, _option, value: None if value == "-" else value,
    help="The file to write.  [default: standard output]",
)
unconstrained = click.option(
    "--unconstrained",
    is_flag=True,
    help="Allow any sequence of the labels that the model learnt, even ill-formed spans.",
)

_READING_OPTIONS = (
    click.option(
        "--format",
        type=click.Choice(("auto", *INPUT_FORMATS)),
        default="auto",
        help="The format of the input.  [default: auto]",
    ),
    click.option(
        "--encoding",
        metavar="NAME",
        help="The encoding of the input.  [default: UTF-8, or what a byte order mark says]",
    ),
    click.option(
        "--word-column",
        metavar="COLUMN",
        help="The word column: a number from 1, or a name.  [default: the first; FORM]",
    ),
    click.option(
        "--label-column",
        metavar="COLUMN",
        help="The label column: a number from 1, a name, or a key as in misc:name. Several, with "
        "commas, are layers.  [default: the last; UPOS]",
    ),
    click.option(
        "--label-names",
        metavar="NAMES",
        callback=lambda _context, _option, value: () if value is None else label_names_of(value),
        help="The names of the class ids 0, 1, 2 and so on, with commas.",
    ),
    click.option(
        "--weight-column", metavar="COLUMN", help="A column with the weight of each sentence."
    ),
    click.option(
        "--text-column",
        metavar="NAME",
        help="The column of a CSV or TSV file, or the key of JSON, that holds raw text.",
    ),
    click.option(
        "--tokenize",
        type=click.Choice(TOKENIZERS),
        help="How to split raw text.  [default: the model's; in training, the best fit]",
    ),
)

# For a command that tags. `reading_options` gathers its value with the others.
given_column = click.option(
    "--given-column",
    metavar="COLUMN",
    help="A column of labels to keep: ? for unknown, A|B for a choice.",
)


def reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the flags that say how to read a corpus, and pass them as `reading: ReadOptions`."""

    @wraps(command)
    def gathered(*arguments: Any, **values: Any) -> Any:
        names = ("format", "encoding", "tokenize", "text_column", "label_names", *COLUMN_OPTIONS)
        reading = ReadOptions(**{name: values.pop(name) for name in names if name in values})
        return command(*arguments, reading=reading, **values)

    for option in reversed(_READING_OPTIONS):
        option(gathered)
    return gathered


# As in `crftag.labels.schemes`, whose import would bring NumPy into --help.
SCHEMES = ("iob1", "iob2", "ioe1", "ioe2", "iobes", "bilou", "bmes", "io", "grobid", "none")

scheme = click.option(
    "--scheme",
    type=click.Choice(("auto", *SCHEMES), case_sensitive=False),
    default="auto",
    callback=lambda _context, _option, value: None if value == "auto" else value,
    help="How to read the labels; io for spans with no prefix, none for no spans.  "
    "[default: detected]",
)
strict = click.option(
    "--strict", is_flag=True, help="Count only spans that are well formed in the scheme."
)
seed = click.option(
    "--seed", type=click.IntRange(min=0), default=0, metavar="N", help="Seed of the resampling."
)
markdown = click.option("--markdown", is_flag=True, help="Print Markdown tables.")


def optional_model(help: str) -> Decorator:
    return click.option("-m", "--model", "model_path", metavar="MODEL", help=help)


def resamples(least: int) -> Decorator:
    return click.option(
        "--resamples",
        type=click.IntRange(min=least),
        default=1000,
        metavar="N",
        help="The number of bootstrap resamples.  [default: 1000]",
    )


def one_output_format(**flags: bool) -> None:
    """Refuse more than one way to print the result."""
    given = [f"--{name}" for name, wanted in flags.items() if wanted]
    if len(given) > 1:
        raise SettingsError(f"{' and '.join(given)} cannot be combined", "Choose one of them.")


def refuse_without_model(
    encoder: str | None, recall_bias: float | None = None, beam: int | None = None
) -> None:
    """Refuse the flags that need a model, in a command that was given none."""
    if encoder is not None:
        raise SettingsError("--encoder says where a model's encoder is", "Give the model too.")
    for flag, value in (("--recall-bias", recall_bias), ("--beam", beam)):
        if value is not None:
            raise SettingsError(f"{flag} changes how a model tags", "Give the model too.")


def one_stdin(paths: Sequence[str]) -> None:
    if paths.count("-") > 1:
        raise SettingsError("standard input can be read only once", "Give `-` once.")
