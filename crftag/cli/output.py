"""Where a command that streams its result writes it: a file, or standard output."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable
from contextlib import nullcontext

from crftag.display import is_terminal, printable
from crftag.files import check_output, check_standard_output, replacing

_RUNS = re.compile(r"[^\t\r\n]+|\r(?!\n)")


def check_destination(output: str | None, inputs: Iterable[str]) -> None:
    """Refuse an output that cannot be written or is an input. None is standard output."""
    if output is None:
        check_standard_output(inputs)
    else:
        check_output(output, inputs)


def write_output(chunks: Iterable[bytes], output: str | None, escape: bool = True) -> None:
    """Flush each chunk, since the program that feeds the input may be waiting for it.

    escape: keep a terminal from acting on the text.
    """
    with nullcontext(sys.stdout.buffer) if output is None else replacing(output) as file:
        on_terminal = is_terminal(file)
        if sys.platform == "win32" and on_terminal:
            from colorama import just_fix_windows_console

            just_fix_windows_console()  # The older console shows colour codes as text by default.
        for chunk in map(escape_controls, chunks) if escape and on_terminal else chunks:
            rest = memoryview(chunk)
            while rest:  # Under `python -u` the stream is raw, and may take only a part.
                rest = rest[file.write(rest) :]
            file.flush()


def escape_controls(text: bytes) -> bytes:
    """Escape every control character except tabs and line ends."""
    decoded = text.decode(errors="surrogateescape")
    return _RUNS.sub(lambda run: printable(run[0]), decoded).encode()
