"""What crftag says on standard error about work that a user would wait for, such as a download."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any

from crftag.display import is_terminal, printable

if TYPE_CHECKING:
    from tqdm import tqdm

# Set by --quiet. It holds for the process, since any thread may be the one that waits.
quiet = False


def announce(message: str) -> None:
    if not quiet:
        print(printable(message), file=sys.stderr, flush=True)


def shows_progress() -> bool:
    return not quiet and is_terminal(sys.stderr)


def progress_bar(
    title: str, unit: str, total: int | None, scaled: bool = False, delay: float = 0
) -> tqdm[Any]:
    """Return a bar that is drawn only on a terminal, after `delay` seconds, and then erased."""
    from tqdm import tqdm

    # A terminal that reports no size would get no bar at all.
    sized = shows_progress() and all(os.get_terminal_size(sys.stderr.fileno()))
    return tqdm(
        desc=title,
        unit=unit,
        total=total,
        leave=False,
        unit_scale=scaled,
        ncols=None if sized else 80,
        nrows=None if sized else 24,
        delay=delay,
        disable=not shows_progress(),
    )
