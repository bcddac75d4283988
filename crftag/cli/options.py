"""Options that several commands share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from crftag import notices
from crftag.cli.messages import say
from crftag.corpus.layout import COLUMN_OPTIONS, FORMATS, TOKENIZERS, ReadOptions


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
threads = click.option(
    "--threads",
    type=click.IntRange(min=1),
    metavar="N",
    help="Threads to use; results do not depend on it.  [default: the cores available]",
)


if TYPE_CHECKING:
    from crftag.corpus.block import Block

_READING_OPTIONS = (
    click.option(
        "--format",
        type=click.Choice(("auto", *FORMATS)),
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
        help="Where the words are: a number from 1, or a name.  [default: the first; FORM]",
    ),
    click.option(
        "--label-column",
        metavar="COLUMN",
        help="Where the labels are: a number from 1, or a name.  [default: the last; UPOS]",
    ),
    click.option(
        "--weight-column", metavar="COLUMN", help="A column with the weight of each sentence."
    ),
    click.option(
        "--tokenize",
        type=click.Choice(TOKENIZERS),
        help="How to split running text.  [default: words; characters for a model of them]",
    ),
)

# For a command that tags. `reading_options` gathers its value with the others.
given_column = click.option(
    "--given-column",
    metavar="COLUMN",
    help="A column of labels to keep: ? for unknown, A|B for a choice.",
)


def announced(blocks: Iterable[Block]) -> Iterator[Block]:
    """Pass the blocks on, saying once for each file how it is read."""
    source = None
    for block in blocks:
        if block.sentences.source != source and len(block.sentences):
            source = block.sentences.source
            say(f"{source}: {block.layout.describe()}")
        yield block


def reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the flags that say how to read a corpus, and pass them as `reading: ReadOptions`."""

    @wraps(command)
    def gathered(*arguments: Any, **values: Any) -> Any:
        names = ("format", "encoding", "tokenize", *COLUMN_OPTIONS)
        reading = ReadOptions(**{name: values.pop(name) for name in names if name in values})
        return command(*arguments, reading=reading, **values)

    for option in reversed(_READING_OPTIONS):
        option(gathered)
    return gathered


scheduler_option = click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Work on the Dask cluster at tcp://HOST:PORT. `local` starts one, of --threads processes.",
)
