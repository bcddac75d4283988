"""What crftag says on standard error about work that a user would wait for, such as a download."""

from __future__ import annotations

import sys

from crftag.display import printable

# Set by --quiet. It holds for the process, since any thread may be the one that waits.
quiet = False


def announce(message: str) -> None:
    if not quiet:
        print(printable(message), file=sys.stderr, flush=True)
