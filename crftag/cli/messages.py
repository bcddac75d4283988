"""How the commands print: messages on standard error, and JSON on standard output."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import click

from crftag import notices
from crftag.display import printable

if TYPE_CHECKING:
    from crftag.corpus.block import Block

say = notices.announce  # prints progress or advice, unless `--quiet` was given

_COMPILERS = {
    "linux": "install GCC and Python's headers (`apt install gcc python3-dev` on Debian or Ubuntu)",
    "darwin": "run `xcode-select --install`",
    "win32": "run `winget install BrechtSanders.WinLibs.POSIX.UCRT` and open a new terminal",
}
# pip would otherwise keep the installed copy, or use the wheel that it cached without the kernels.
_REINSTALL = "install crftag again with pip's `--force-reinstall --no-deps --no-cache-dir`"


def print_error(message: str) -> None:
    """Print an error, whether or not `--quiet` was given."""
    click.echo(printable(message), err=True)


def mention_slow_kernels() -> None:
    """Warn if the C kernels are missing. Each command that needs them calls this once."""
    from crftag import kernels

    if not kernels.COMPILED and not kernels.REQUESTED:
        compiler = _COMPILERS.get(sys.platform, "install GCC or Clang")
        say(f"Running on NumPy, which is slower. For full speed, {compiler}, then {_REINSTALL}.")


def mention_typing(files: Sequence[str]) -> None:
    """Someone who forgot to name a file would otherwise think that the command hangs."""
    if not files and sys.stdin is not None and sys.stdin.isatty():
        keys = "Ctrl-Z and Enter" if sys.platform == "win32" else "Ctrl-D"
        say(f"Reading what you type, since no FILE was named. End with {keys}.")


def announced(blocks: Iterable[Block]) -> Iterator[Block]:
    """Pass the blocks on, saying once for each file how it is read."""
    source, said = None, click.get_current_context().meta.setdefault("crftag.announced", set())
    for block in blocks:
        if block.sentences.source != source and len(block.sentences):
            source = block.sentences.source
            line = f"{source}: {block.layout.describe()}"
            # A folder may have thousands of files, which are all read alike.
            key = block.layout.describe() if block.layout.file_format.read_folder else line
            if key not in said:
                said.add(key)
                say(line)
        yield block


def json_text(value: object, controls_only: bool = False) -> str:
    """Return JSON on one line, with unprintable characters escaped.

    controls_only: escape only those that a terminal would act on, and not a no-break space.
    """
    import json

    def escaped(char: str) -> str:
        plain = printable(char) == char if controls_only else char.isprintable()
        return char if plain else json.dumps(char)[1:-1]

    text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    return text if text.isprintable() else "".join(map(escaped, text))


def print_json(value: object) -> None:
    click.echo(json_text(value))
