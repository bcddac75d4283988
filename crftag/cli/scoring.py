"""What `eval` and `compare` share: their options, and where predictions come from."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import click

from crftag.cli.messages import say
from crftag.corpus.layout import ReadOptions
from crftag.errors import SettingsError

if TYPE_CHECKING:
    from crftag.corpus.block import Block
    from crftag.corpus.layout import Layout
    from crftag.evaluation.calibration import Calibration
    from crftag.evaluation.labelled import Labelled
    from crftag.tagging.tagger import Tagger

# Those of `crftag.schemes`, which would bring NumPy into --help.
SCHEMES = ("iob1", "iob2", "ioe1", "ioe2", "iobes", "bilou", "bmes", "none")

scheme = click.option(
    "--scheme",
    type=click.Choice(("auto", *SCHEMES), case_sensitive=False),
    default="auto",
    callback=lambda _context, _option, value: None if value == "auto" else value,
    help="The label scheme; none scores tokens only.  [default: that of the gold labels]",
)
strict = click.option(
    "--strict", is_flag=True, help="Count only spans that are well formed in the scheme."
)
seed = click.option(
    "--seed", type=click.IntRange(min=0), default=0, metavar="N", help="Seed of the resampling."
)
markdown = click.option("--markdown", is_flag=True, help="Print Markdown tables.")


def resamples(least: int) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return click.option(
        "--resamples",
        type=click.IntRange(min=least),
        default=1000,
        metavar="N",
        help="How often to resample the sentences.  [default: 1000]",
    )


def one_layout(**flags: bool) -> None:
    """Refuse more than one way to print the result."""
    given = [f"--{name}" for name, wanted in flags.items() if wanted]
    if len(given) > 1:
        raise SettingsError(f"{' and '.join(given)} cannot be combined", "Choose one of them.")


def announced(blocks: Iterator[Block]) -> tuple[Layout, Iterator[Block]]:
    """Say how a file is read, unless that has been said. Return its layout and its blocks."""
    from itertools import chain

    first = next(blocks)
    line = f"{first.sentences.source}: {first.layout.describe()}"
    said = click.get_current_context().meta.setdefault("crftag.announced", set())
    if line not in said:
        said.add(line)
        say(line)
    # A list's iterator lets go of the block once it is passed, and the list would not.
    return first.layout, chain(iter([first]), blocks)


def from_file(path: str, reading: ReadOptions) -> Iterator[Labelled]:
    from crftag.evaluation import sources

    return map(sources.labelled, announced(sources.read_scored(path, reading))[1])


def from_files(
    layout: Layout, gold: Iterator[Block], predicted: str, reading: ReadOptions
) -> Iterator[Labelled]:
    from crftag.evaluation import sources

    return sources.paired(gold, announced(sources.read_predicted(predicted, reading, layout))[1])


def is_model(path: str) -> bool:
    from crftag.model.container import MAGIC

    if path == "-" or not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def load_tagger(path: str) -> Tagger:
    from crftag.model import model_file
    from crftag.tagging.tagger import Tagger

    return Tagger(model_file.load(path))


def from_model(
    tagger: Tagger,
    gold: str,
    reading: ReadOptions,
    threads: int | None,
    calibration: Calibration | None = None,
) -> Iterator[Labelled]:
    from crftag.analysis import evaluate

    _, blocks = announced(evaluate.read_gold(tagger, gold, reading))
    return evaluate.tagged(tagger, (block.sentences for block in blocks), threads, calibration)
