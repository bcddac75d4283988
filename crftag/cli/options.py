"""Options that several commands share. Those for reading a corpus are in `reading`."""

from __future__ import annotations

import click


def _note_quiet(context: click.Context, _: click.Parameter, value: bool) -> None:
    context.meta["crftag.quiet"] = value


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
