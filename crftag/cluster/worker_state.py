"""Objects that stay on the workers that made them, and are made again when a worker dies.

Dask may move or spill any ordinary result, and a shard is too large for that and may be mapped from
files. So the tasks of each resident are tied to its worker, and what it was told is kept here.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NoReturn, TypeVar

from crftag.cluster.connection import Cluster, WorkerLost, dying_workers

Resident = TypeVar("Resident")
Answer = TypeVar("Answer")

_ATTEMPTS = 4


@dataclass(eq=False)
class Seat:
    """Where a resident lives. orders: how many it has been sent."""

    worker: str
    future: Any
    orders: int = 0


class Residents(Generic[Resident]):
    """makers: for each resident, a function that makes it on a worker, the same each time."""

    def __init__(self, cluster: Cluster, makers: Sequence[Callable[[], Resident]]) -> None:
        self.cluster, self._makers = cluster, makers
        self._orders: list[list[Callable[[Resident], None]]] = [[] for _ in makers]
        self._seats: dict[int, Seat] = {}
        self._seat()

    def __len__(self) -> int:
        return len(self._makers)

    def tell(self, order: Callable[[Resident], None], only: int | None = None) -> None:
        """Have the residents changed before they are next asked anything."""
        for orders in self._orders if only is None else [self._orders[only]]:
            orders.append(order)

    def ask(self, question: Callable[[Resident], Answer], only: int | None = None) -> list[Answer]:
        """Return the residents' answers. A question may be put twice, so it must change nothing."""

        def plan(seats: list[Seat]) -> list[Any]:
            asked = seats if only is None else [seats[only]]
            return [self.submit(question, seat) for seat in asked]

        return self.run(plan)

    def submit(self, question: Callable[..., Any], seat: Seat, *inputs: Any) -> Any:
        """Return the future of `question(resident, *inputs)`."""
        return self.cluster.submit(partial(_answer, question), seat.future, *inputs, on=seat.worker)

    def run(self, plan: Callable[[list[Seat]], list[Any]]) -> list[Any]:
        """Return the results of the futures that a plan submits, planning anew if a worker dies."""
        for _ in range(_ATTEMPTS):
            seats = [self._instructed(number) for number in range(len(self))]
            try:
                return self.cluster.gather(plan(seats), {seat.worker for seat in seats})
            except WorkerLost:
                self._seat()
        raise dying_workers(self.cluster.address)

    def _seat(self) -> None:
        """Give each resident without a living worker to the worker that has the fewest."""
        workers = self.cluster.workers()
        self._seats = {n: seat for n, seat in self._seats.items() if seat.worker in workers}
        load = Counter(seat.worker for seat in self._seats.values())
        for number, maker in enumerate(self._makers):
            if number not in self._seats:
                worker = min(workers, key=load.__getitem__)
                load[worker] += 1
                future = self.cluster.submit(partial(_Home, maker), on=worker)
                self._seats[number] = Seat(worker, future)

    def _instructed(self, number: int) -> Seat:
        seat = self._seats[number]
        for order in self._orders[number][seat.orders :]:
            seat.future = self.cluster.submit(partial(_obey, order), seat.future, on=seat.worker)
            seat.orders += 1
        return seat


class _Home:
    def __init__(self, maker: Callable[[], Any]) -> None:
        self.resident = maker()

    def __reduce__(self) -> NoReturn:
        # Dask keeps in memory what it fails to spill.
        raise TypeError("a shard of crftag stays on its worker")


def _obey(order: Callable[[Any], None], home: _Home) -> _Home:
    order(home.resident)
    return home


def _answer(question: Callable[..., Any], home: _Home, *inputs: Any) -> Any:
    return question(home.resident, *inputs)
