"""Objects that stay on the workers that made them, and are made again when a worker dies.

Dask may move or spill any ordinary result, and a shard is too large for that and may be mapped from
files. So the tasks of each object are tied to its worker, and its updates are logged here.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NoReturn, TypeVar

from crftag.cluster.connection import Cluster, WorkerLost, dying_workers

Held = TypeVar("Held")
Answer = TypeVar("Answer")

_ATTEMPTS = 4


@dataclass(eq=False)
class Placement:
    """The worker that holds an object, and how many updates have been sent to it."""

    worker: str
    future: Any
    updates: int = 0


class WorkerObjects(Generic[Held]):
    """factories: for each object, a function that makes it on a worker, the same each time."""

    def __init__(self, cluster: Cluster, factories: Sequence[Callable[[], Held]]) -> None:
        self.cluster, self._factories = cluster, factories
        self._updates: list[list[Callable[[Held], None]]] = [[] for _ in factories]
        self._placements: dict[int, Placement] = {}
        self._place()

    def __len__(self) -> int:
        return len(self._factories)

    def update(self, change: Callable[[Held], None], only: int | None = None) -> None:
        """Queue a change, which is applied before the next query."""
        for updates in self._updates if only is None else [self._updates[only]]:
            updates.append(change)

    def query(self, function: Callable[[Held], Answer], only: int | None = None) -> list[Answer]:
        """Return the function of each object. It may be called twice, so it must be pure."""

        def plan(placements: list[Placement]) -> list[Any]:
            chosen = placements if only is None else [placements[only]]
            return [self.submit(function, placement) for placement in chosen]

        return self.run(plan)

    def submit(self, function: Callable[..., Any], placement: Placement, *inputs: Any) -> Any:
        """Return the future of `function(object, *inputs)`."""
        return self.cluster.submit(
            partial(_call, function), placement.future, *inputs, on=placement.worker
        )

    def run(self, plan: Callable[[list[Placement]], list[Any]]) -> list[Any]:
        """Return the results of the futures that `plan` submits. Retry if a worker dies."""
        for _ in range(_ATTEMPTS):
            placements = [self._up_to_date(number) for number in range(len(self))]
            try:
                return self.cluster.gather(
                    plan(placements), {placement.worker for placement in placements}
                )
            except WorkerLost:
                self._place()
        raise dying_workers(self.cluster.address)

    def _place(self) -> None:
        """Give each object without a living worker to the worker that has the fewest."""
        workers = self.cluster.workers()
        self._placements = {
            n: placement for n, placement in self._placements.items() if placement.worker in workers
        }
        load = Counter(placement.worker for placement in self._placements.values())
        for number, factory in enumerate(self._factories):
            if number not in self._placements:
                worker = min(workers, key=load.__getitem__)
                load[worker] += 1
                future = self.cluster.submit(partial(_Pinned, factory), on=worker)
                self._placements[number] = Placement(worker, future)

    def _up_to_date(self, number: int) -> Placement:
        placement = self._placements[number]
        for change in self._updates[number][placement.updates :]:
            placement.future = self.cluster.submit(
                partial(_apply, change), placement.future, on=placement.worker
            )
            placement.updates += 1
        return placement


class _Pinned:
    def __init__(self, factory: Callable[[], Any]) -> None:
        self.value = factory()

    def __reduce__(self) -> NoReturn:
        # Dask keeps in memory what it fails to spill.
        raise TypeError("a shard of crftag stays on its worker")


def _apply(change: Callable[[Any], None], pinned: _Pinned) -> _Pinned:
    change(pinned.value)
    return pinned


def _call(function: Callable[..., Any], pinned: _Pinned, *inputs: Any) -> Any:
    return function(pinned.value, *inputs)
