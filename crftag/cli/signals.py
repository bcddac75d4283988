"""The signals that ask a command to stop."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

HANGUP = getattr(signal, "SIGHUP", None)  # Windows has none.
BREAK = getattr(signal, "SIGBREAK", None)  # Ctrl-Break, which only Windows has.


class Terminated(BaseException):
    """SIGTERM, SIGHUP or SIGBREAK, as an exception, so that temporary files are removed."""


def terminate(number: int, _: object) -> None:
    raise Terminated(number)


@contextmanager
def handling(handler: Callable[[int, Any], object], *others: int) -> Iterator[None]:
    """Handle the signals of `Terminated`, and these. Under `nohup`, SIGHUP stays ignored."""
    numbers = [signal.SIGTERM, *others]
    if BREAK:
        numbers.append(BREAK)
    if HANGUP and signal.getsignal(HANGUP) != signal.SIG_IGN:
        numbers.append(HANGUP)
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in numbers:
                stack.callback(signal.signal, number, signal.signal(number, handler))
        yield
