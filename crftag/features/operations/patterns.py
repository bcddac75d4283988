"""A time limit for a template's regular expressions.

`re` cannot be stopped from another thread, and other engines match differently, which would change
the features of saved models. So a word on which a pattern could take long, judging by the pattern's
form, is first tried in a child process that ends itself at the limit.
"""

from __future__ import annotations

import math
import re
import sys
from bisect import bisect_right
from functools import lru_cache
from importlib import import_module
from typing import Any, Literal

from crftag import kernels
from crftag.display import quoted
from crftag.errors import LimitError

MAX_SECONDS = 2
_SAFE_STEPS = 1e8
_TRIAL = """
import faulthandler, marshal, re, sys
pattern, flags, seconds, words = marshal.loads(sys.stdin.buffer.read())
substitute = re.compile(pattern, flags).sub
for word in words:
    faulthandler.dump_traceback_later(seconds, exit=True)
    substitute("", word)
    print(end=".", flush=True)
"""


class Pattern:
    """A regular expression that is run only on words on which it is quick."""

    def __init__(self, pattern: str, flags: int = 0) -> None:
        self._regex = re.compile(pattern, flags)
        self._flags = int(flags)
        parser = import_module("re._parser" if sys.version_info >= (3, 11) else "sre_parse")
        tree = parser.parse(pattern, flags)
        self._safe, self._reach = _safe_length(tree), _reach_from_end(tree)

    def checked(self, words: list[str]) -> re.Pattern[str]:
        """Return the compiled pattern, having checked that it is quick on each of these words."""
        if len("".join(words)) > self._safe and max(map(len, words)) > self._safe:
            self._try([word for word in words if len(word) > self._safe])
        return self._regex

    def found(
        self, words: list[str], wanted: Literal["matches", "misses", "texts"]
    ) -> tuple[list[str], list[int]]:
        return kernels.words.searched(words, self.checked(words), self._reach, wanted)

    def _try(self, words: list[str]) -> None:
        import marshal
        import subprocess

        pattern = self._regex.pattern
        job = marshal.dumps((pattern, self._flags, MAX_SECONDS, words))
        trial = subprocess.run([sys.executable, "-ISc", _TRIAL], input=job, capture_output=True)
        if trial.stderr.startswith(b"Timeout"):
            raise LimitError(
                f"the pattern {quoted(pattern)} takes more than {MAX_SECONDS} seconds"
                f" on {quoted(words[len(trial.stdout)])}",
                "Rewrite it so that it backtracks less, as by removing a repeat inside a repeat.",
            )


compiled = lru_cache(1024)(Pattern)


def _reach_from_end(tree: Any) -> int | None:
    """For a pattern that ends in `$`, return how far before the end a match can start."""
    if not tree or str(tree[-1][1]) != "AT_END" or tree.state.flags & re.MULTILINE:
        return None
    return min(int(tree.getwidth()[1]) + 1, sys.maxsize)  # `$` also matches before a last line end.


def _safe_length(tree: Any) -> int:
    """Return a length of word up to which no search can take many steps."""
    lengths = [round(1.25**power) for power in range(80)]
    # A search tries every way to match at every position.
    steps = bisect_right(lengths, math.log(_SAFE_STEPS), key=lambda n: _ways(tree, n) + math.log(n))
    return lengths[steps - 1] if steps else 0


def _ways(items: Any, length: int) -> float:
    """Return the logarithm of a bound on the ways in which a parsed pattern can match a word."""
    total = 0.0
    for operator, arguments in items:
        if operator.name.endswith("REPEAT"):
            least, most, body = arguments
            total += math.log(min(most - least, length) + 1)
            # Each character continues a repeat of the body or starts one, by any of its branches.
            total += min(most * _ways(body, length), length * _ways(body, 1))
        elif bodies := _bodies(arguments):
            total += math.log(len(bodies)) + max(_ways(body, length) for body in bodies)
    return total


def _bodies(arguments: Any) -> list[Any]:
    """Return the patterns inside a group, an alternation or an assertion."""
    if isinstance(arguments, tuple | list):
        return [body for each in arguments for body in _bodies(each)]
    return [arguments] if hasattr(arguments, "getwidth") else []
