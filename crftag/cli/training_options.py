"""The options that `train` and `tune` share, and what they make of them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from crftag.cli.messages import say
from crftag.corpus.layout import ReadOptions
from crftag.errors import SettingsError
from crftag.training.settings import LEARNT_SCHEMES, OPTIMIZERS, PAIRS

if TYPE_CHECKING:
    from crftag.corpus.sentences import Sentences
    from crftag.features.template.template import Template
    from crftag.model.parameters import Parameters


def _bytes(_: click.Context, __: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    match = re.fullmatch(r"(\d{1,18}(?:\.\d+)?) ?([kmgt]?)(?:i?b)?", text.strip().lower())
    if not match:
        raise click.BadParameter(f"{text!r} is not a size such as 500M or 4G.")
    return int(float(match[1]) * 1024 ** " kmgt".index(match[2] or " "))


_OPTIONS = (
    click.option(
        "-t",
        "--template",
        "template_name",
        metavar="TEMPLATE",
        help="A YAML, CRF++ or Wapiti template, or a shipped one's name.  [default: default]",
    ),
    click.option(
        "--optimizer", type=click.Choice(OPTIMIZERS), help="How to learn.  [default: lbfgs]"
    ),
    click.option(
        "--max-iter",
        type=int,
        metavar="N",
        help="The most passes over the corpus.  [default: lbfgs to convergence, sgd 50, "
        "perceptron 20]",
    ),
    click.option(
        "--tolerance",
        type=float,
        metavar="X",
        help="Stop L-BFGS within about this share of the minimum.  [default: 0.0005]",
    ),
    click.option(
        "--pairs",
        type=click.Choice(PAIRS),
        help="Which labels a feature has weights for.  [default: auto]",
    ),
    click.option(
        "--min-count", type=int, metavar="N", help="Drop features that occur less than N times."
    ),
    click.option("--hash-bits", type=int, metavar="N", help="Fold the features into 2^N rows."),
    click.option(
        "--learn-scheme",
        type=click.Choice(LEARNT_SCHEMES),
        metavar="SCHEME",
        help="Learn spans in this scheme, such as iobes; output keeps the corpus's.  "
        "[default: the template's, else corpus]",
    ),
    click.option("--unknown-label", metavar="LABEL", help="The label of an unlabelled token."),
    click.option("--seed", type=int, metavar="N", help="Seeds the order of SGD.  [default: 0]"),
    click.option(
        "--max-memory",
        metavar="SIZE",
        callback=_bytes,
        help="Keep features past this size, such as 500M, on disk.  [default: a quarter of RAM]",
    ),
    click.option(
        "--temp-dir",
        type=click.Path(exists=True, file_okay=False, writable=True),
        metavar="FOLDER",
        help="Where to keep them.  [default: the system's temporary folder]",
    ),
)


def training_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_OPTIONS):
        option(command)
    return command


def template_for(
    name: str | None, reading: ReadOptions, init: Parameters | None = None
) -> Template:
    from crftag.training.fit import choose_template

    template = choose_template(name, reading, init)
    for note in template.notes:
        say(note)
    return template


def described(
    paths: Sequence[str], reading: ReadOptions, template: Template, lines: list[str]
) -> Iterator[Sentences]:
    """Read a training corpus, noting in `lines` each different way in which its files were read."""
    from crftag.corpus.reading import read
    from crftag.training.data.corpus import no_sentences

    for block in read(paths, reading, template.columns):
        if len(block.sentences) and (line := block.layout.describe()) not in lines:
            lines.append(line)
        yield block.sentences
    if not lines:
        raise no_sentences(", ".join("<stdin>" if path == "-" else path for path in paths))


def check_paths(inputs: Sequence[str], model: str | None) -> None:
    from crftag.cli.overwriting import check_replaceable

    if inputs.count("-") > 1:
        raise SettingsError("standard input can be read only once", "Give `-` once.")
    if model == "-":
        raise SettingsError("a model cannot go to standard output", "Give -m the name of a file.")
    if model is not None:
        check_replaceable(model, "model", "-m", inputs)
