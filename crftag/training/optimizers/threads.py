"""Sharing out training's work. It is cut by its size alone, so no result depends on the threads."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

SPAN = 1 << 16  # weights that a vector kernel takes at once
_LEAST_SPANS = 2  # for a thread. Waking it for less would cost more than it saves.

Item = TypeVar("Item")
Result = TypeVar("Result")


class Threads:
    """The threads of one run. They end when it is collected."""

    def __init__(self, count: int = 1) -> None:
        self.count = count
        self._pool = ThreadPoolExecutor(count, "crftag") if count > 1 else None

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Yield the results in order. Few are begun before they are wanted, to bound memory."""
        if self._pool is None:
            yield from map(work, items)
            return
        running = deque[Future[Result]]()
        for item in items:
            running.append(self._pool.submit(work, item))
            if len(running) > self.count:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

    def over(self, kernel: Callable[..., Any], *arguments: Any) -> Any:
        """Run a kernel of `kernels.vectors` span by span, and return the sum of its results."""
        starts = range(0, len(arguments[0]), SPAN)
        if len(starts) == 1:
            return kernel(*arguments)

        def run(spans: range) -> list[Any]:
            return [
                kernel(*[x[at : at + SPAN] if type(x) is np.ndarray else x for x in arguments])
                for at in spans
            ]

        count = max(min(self.count, len(starts) // _LEAST_SPANS), 1)
        cuts = [len(starts) * number // count for number in range(count + 1)]
        own, *others = (starts[first:last] for first, last in pairwise(cuts))
        futures = [self._pool.submit(run, spans) for spans in others] if self._pool else []
        results = run(own) + [result for future in futures for result in future.result()]
        return None if results[0] is None else np.sum(results, axis=0).tolist()
