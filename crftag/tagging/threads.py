"""Processing a stream in several threads, in order and in bounded memory."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_order(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int, live: bool = False
) -> Iterator[Result]:
    """Yield `work(item)` for each item. Results and errors come as they would with one thread.

    A few items are read ahead. If they are `live`, reading the next may block, so they are read in
    a separate thread and no finished result waits for them.
    """
    if threads == 1:
        yield from map(work, items)
        return
    items = iter(items)
    # Most short runs have only one item, so threads are started for the second.
    yield from map(work, islice(items, 1))
    second = list(islice(items, 1))
    if not second:
        return
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads, "crftag")
    try:
        # Popped, since a chain keeps its parts to the end, and an item may hold whole caches.
        rest = chain((second.pop() for _ in range(1)), items)
        futures = _submitted(lambda item: pool.submit(work, item), rest)
        for future in (_in_background if live else _read_ahead)(futures, threads):
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _submitted(
    submit: Callable[[Item], Future[Result]], items: Iterator[Item]
) -> Iterator[Future[Result]]:
    """Yield a future for each item. An error in reading the items becomes the last future."""
    from concurrent.futures import Future

    try:
        yield from map(submit, items)
    except Exception as error:
        failed: Future[Result] = Future()
        failed.set_exception(error)
        yield failed


def _read_ahead(items: Iterator[Item], depth: int) -> Iterator[Item]:
    queued = deque(islice(items, depth))
    for item in items:
        queued.append(item)
        yield queued.popleft()
    yield from queued


def _in_background(items: Iterator[Item], depth: int) -> Iterator[Item]:
    from queue import Empty, Queue
    from threading import Event, Thread

    queued: Queue[Item | None] = Queue(depth)
    abandoned = Event()

    def read() -> None:
        for item in chain(items, [None]):
            queued.put(item)
            if abandoned.is_set():
                return

    def taken() -> Item | None:
        while True:
            with suppress(Empty):  # On Windows, Ctrl-C does not end a wait.
                return queued.get(timeout=0.2)

    # A daemon, since it may be waiting on a pipe that nobody will write to again.
    Thread(target=read, name="crftag-reader", daemon=True).start()
    try:
        while (item := taken()) is not None:
            yield item
    finally:
        abandoned.set()
        with suppress(Empty):
            queued.get_nowait()  # unblocks the thread if the queue is full
