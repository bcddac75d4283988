"""The option that moves `train` and `predict` to a Dask cluster."""

from __future__ import annotations

import click

scheduler_option = click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Work on the Dask cluster at tcp://HOST:PORT. `local` starts one, of --threads processes.",
)
