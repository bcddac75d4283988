"""What the commands say on standard error, and their JSON on standard output."""

from __future__ import annotations

import click

from crftag import notices
from crftag.display import printable


def complain(message: str) -> None:
    """Print an error, whether or not `--quiet` was given."""
    click.echo(printable(message), err=True)


def is_quiet() -> bool:
    return notices.quiet


def say(message: str) -> None:
    """Print a line of progress or advice, unless `--quiet` was given."""
    if not is_quiet():
        complain(message)


def mention_slow_kernels() -> None:
    """Say so where the C kernels are missing. Each command that leans on them calls this once."""
    from crftag import kernels

    if not kernels.COMPILED and not kernels.REQUESTED:
        say("Running on NumPy, which is slower. Reinstall with a C compiler for full speed.")


def print_json(value: object) -> None:
    """Print one JSON object. Characters that a terminal would act on are escaped."""
    import json

    text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    if not text.isprintable():
        text = "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in text)
    click.echo(text)
