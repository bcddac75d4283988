"""Connecting to a Dask cluster, checking its versions, and waiting for it with timeouts."""

from __future__ import annotations

import asyncio
import logging
import pkgutil
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent import futures as threaded
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from crftag import kernels
from crftag.cluster import local
from crftag.errors import ClusterError, CrftagError, SettingsError
from crftag.version import VERSION

CONNECT_SECONDS = 4.0
REPLACEMENT_SECONDS = 60.0  # how long a run that has lost all its workers waits for another
_ANSWER_SECONDS = 120.0
_POLL_SECONDS = 0.25
# The weights travel inside a task, so that the scheduler can send them again after a death.
_LARGE_TASKS = {"distributed.admin.large-graph-warning-threshold": "1 TB"}
_START_WORKERS = "Start some with `dask worker`."


class WorkerLost(Exception):
    """A worker that the awaited tasks were tied to has died."""


class Cluster:
    """A Dask client whose workers all run this version of crftag."""

    def __init__(self, client: Any, address: str) -> None:
        self.client, self.address = client, address
        self._checked: set[str] = set()

    def submit(self, work: Callable[..., Any], *inputs: Any, on: str | None = None) -> Any:
        """Return the future of a task, which `on` ties to one worker. Inputs are futures."""
        return self.client.submit(_Task(work), *inputs, workers=on and [on], pure=False)

    def workers(self, timeout: float | None = None) -> dict[str, int]:
        """Return each worker's threads by its address, waiting until there is one."""
        deadline = time.monotonic() + (REPLACEMENT_SECONDS if timeout is None else timeout)
        while not (found := self._ask(self.client.nthreads)):
            if time.monotonic() > deadline:
                raise ClusterError("the cluster has no workers", _START_WORKERS, self.address)
            time.sleep(_POLL_SECONDS)
        if new := sorted(found.keys() - self._checked):
            self._check_workers(new)
        return dict(sorted(found.items()))

    def gather(self, futures: Sequence[Any], needed: Collection[str] = ()) -> list[Any]:
        """Return the results. Raises WorkerLost if one of the `needed` workers goes first."""
        # Dask waits forever for a dead worker, so this thread stays free to check for one.
        outcome = _in_background(partial(self.client.gather, list(futures)))
        while not threaded.wait([outcome], _POLL_SECONDS).done:
            if not self.workers().keys() >= set(needed):
                self.client.cancel(list(futures))
                raise WorkerLost
        return list(outcome.result())

    def check(self) -> None:
        """Refuse a cluster without workers, or with another crftag. The scheduler loads it too."""
        try:
            found = self._ask(self.client.run_on_scheduler, *_VERSION_QUERY)
        except (ImportError, AttributeError) as error:
            found = error
        self._check_version("the scheduler", found)
        self.workers(CONNECT_SECONDS)

    def _check_workers(self, addresses: list[str]) -> None:
        answers = self._ask(self.client.run, *_VERSION_QUERY, workers=addresses, on_error="return")
        for address, found in answers.items():
            if not isinstance(found, OSError):  # OSError: the worker has just died
                self._check_version(f"the worker at {address}", found)
                self._checked.add(address)

    def _check_version(self, who: str, found: object) -> None:
        if found != VERSION:
            has = f"crftag {found}" if isinstance(found, str) else "no crftag that can be imported"
            raise ClusterError(
                f"{who} has {has}, and this is crftag {VERSION}",
                f"Install crftag[dask]=={VERSION} there, and restart it.",
                self.address,
            )

    def _ask(self, method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        outcome = _in_background(partial(method, *arguments, **options))
        deadline = time.monotonic() + _ANSWER_SECONDS
        while not threaded.wait([outcome], _POLL_SECONDS).done:
            if self.client.status != "running" or time.monotonic() > deadline:
                raise TimeoutError
        return outcome.result()


def _in_background(work: Callable[[], Any]) -> threaded.Future[Any]:
    """Start a call that may never return. Unlike a pool's thread, it does not hold up the exit."""
    outcome: threaded.Future[Any] = threaded.Future()

    def call() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=call, daemon=True).start()
    return outcome


# A function of the standard library, which can be unpickled where crftag is missing.
_VERSION_QUERY = (pkgutil.resolve_name, "crftag.version:VERSION")


class _Task:
    """Work that refuses to run on a worker with another crftag, such as one that joined late."""

    def __init__(self, work: Callable[..., Any]) -> None:
        self._work, self._version = work, VERSION
        self.__name__ = "crftag"  # Dask names the task after it

    def __call__(self, *inputs: Any) -> Any:
        if self._version != VERSION:
            raise ClusterError(
                f"a worker has crftag {VERSION}, and this is crftag {self._version}",
                f"Install crftag[dask]=={self._version} there, and restart it.",
            )
        return self._work(*inputs)


@contextmanager
def connected(
    address: str, processes: int | None = None, temp_dir: str | None = None
) -> Iterator[Cluster]:
    """Yield the cluster of a scheduler, or for `local` a new one with so many processes."""
    try:
        import dask
        import distributed
    except ImportError:
        raise ClusterError(
            "--scheduler needs Dask",
            "Install the extra crftag[dask]: in a clone, pip install '.[dask]'",
        ) from None
    with ExitStack() as stack:
        # What Dask would log, with tracebacks, reaches the user as one of our errors.
        stack.callback(logging.disable, logging.root.manager.disable)
        logging.disable(logging.CRITICAL)
        stack.enter_context(dask.config.set(_LARGE_TASKS))
        if address == "local":
            own = stack.enter_context(local.started(kernels.thread_count(processes), temp_dir))
            client = _client(own.scheduler_address, _ANSWER_SECONDS)
        else:
            client = _client(address, CONNECT_SECONDS)
        stack.callback(client.close, timeout=CONNECT_SECONDS)
        try:
            cluster = Cluster(client, address)
            cluster.check()
            yield cluster
        except CrftagError:
            raise
        except distributed.KilledWorker:
            raise dying_workers(address) from None
        except Exception as error:
            broken = distributed.comm.CommClosedError, threaded.CancelledError, TimeoutError
            if client.status == "running" and not isinstance(error, broken):
                raise
            raise ClusterError(
                "the connection to the scheduler was lost", "Restart it, and run again.", address
            ) from None


def dying_workers(address: str) -> ClusterError:
    return ClusterError(
        "workers keep dying on the same work",
        "See their logs. They may need more memory, or --memory-limit 0.",
        address,
    )


def _client(address: str, timeout: float) -> Any:
    """timeout: for the first answer. A scheduler that gives one may be slow, but it is there."""
    import distributed
    from distributed.comm import get_address_host_port

    try:
        host, port = get_address_host_port(address, strict=False)
        if not host or not 0 < port < 1 << 16:
            raise ValueError(address)
    except (ValueError, TypeError, NotImplementedError):
        raise SettingsError(
            f"--scheduler cannot be {address!r}", "Give `local`, or one such as tcp://HOST:8786."
        ) from None
    try:
        asyncio.run(asyncio.wait_for(_probe(address), timeout))
        return distributed.Client(address, timeout=_ANSWER_SECONDS, set_as_default=False)
    except Exception as error:  # What answers at that port may be anything.
        reason = "" if isinstance(error, OSError | asyncio.TimeoutError) else f" ({error})"
        raise ClusterError(
            f"no Dask scheduler answers there{reason}",
            "Start one with `dask scheduler`, or give --scheduler local.",
            address,
        ) from None


async def _probe(address: str) -> None:
    """A client would wait forever on a port that accepts the connection and then says nothing."""
    import distributed

    security = distributed.Security().get_connection_args("client")
    async with distributed.rpc(address, connection_args=security) as peer:
        if (kind := (await peer.identity())["type"]) != "Scheduler":
            raise ValueError(f"it is a {kind}")
