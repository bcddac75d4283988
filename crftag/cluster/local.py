"""A cluster of processes on this machine, which listens on loopback alone."""

from __future__ import annotations

import logging
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

HOST = "127.0.0.1"
_CONFIGURATION: dict[str, Any] = {
    # Dask always opens an HTTP port. With these, it has no pages.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # Dask gives up a worker for good if it is absent 15 seconds after a death, as it is when the
    # machine is slow to restart it, or when its replacement has just died too.
    "distributed.deploy.lost-worker-timeout": "365 days",
}


@contextmanager
def started(workers: int, temp_dir: str | None = None) -> Iterator[Any]:
    """Yield a `LocalCluster` of single-threaded worker processes."""
    import dask
    import distributed

    with ExitStack() as stack:
        folder = stack.enter_context(
            tempfile.TemporaryDirectory(prefix="crftag-", dir=temp_dir, ignore_cleanup_errors=True)
        )
        stack.enter_context(dask.config.set({**_CONFIGURATION, "temporary-directory": folder}))
        with _sigint_blocked():
            cluster = distributed.LocalCluster(
                host=HOST,
                n_workers=workers,
                threads_per_worker=1,
                processes=True,
                dashboard_address=f"{HOST}:0",
                scheduler_kwargs={"dashboard": False},
                # Dask would count mapped files as memory, and pause the worker.
                memory_limit=0,
                silence_logs=logging.CRITICAL,
            )
            stack.callback(cluster.close)
        yield cluster


@contextmanager
def _sigint_blocked() -> Iterator[None]:
    """Keep Ctrl-C from the workers, which must finish the step after which the model is saved.

    A terminal signals them all. The threads that start now, and the processes that those ever
    start, inherit the blocked signal; this thread gets it afterwards.
    """
    if sys.platform == "win32":
        from ctypes import windll

        windll.kernel32.SetConsoleCtrlHandler(None, True)  # New processes inherit this too.
        try:
            yield
        finally:
            windll.kernel32.SetConsoleCtrlHandler(None, False)
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # Starting it later would unblock the signal.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGHUP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
