"""Tagging files on the workers, a task for each. Dask reruns the task of a worker that dies."""

from __future__ import annotations

import os
import time
import uuid
from collections.abc import Generator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from crftag.cluster.connection import connected
from crftag.cluster.paths import SharedPath
from crftag.errors import ClusterError, CrftagError
from crftag.model import model_file
from crftag.model.parameters import Parameters
from crftag.prediction.folder import FilePair, PredictOptions, input_error, tag_file


def tag_files(
    scheduler: str,
    model: Parameters,
    options: PredictOptions,
    pairs: Sequence[FilePair],
    threads: int | None,
) -> Generator[CrftagError | None, None, None]:
    """Tag each file on a worker, and yield its error or None."""
    shared = [
        (SharedPath.of(source), os.path.abspath(target), brat) for source, target, brat in pairs
    ]
    with connected(scheduler, threads) as cluster:
        from crftag.cluster.model_plugin import ModelPlugin

        name = f"crftag-{uuid.uuid4().hex}"
        futures: list[Any] = []
        try:
            plugin = ModelPlugin(model_file.to_bytes(model), options.constrained)
            cluster.client.register_plugin(plugin, name)
            futures += [cluster.submit(partial(_tag, name, options, *each)) for each in shared]
            for future, (_, target, _) in zip(futures, shared, strict=True):
                (error,) = cluster.gather([future])
                if error is None and not _appears(target):
                    raise _not_shared(target)
                yield error
        finally:
            with suppress(Exception):  # The cluster may be what failed.
                cluster.client.cancel(futures)
                cluster.client.unregister_worker_plugin(name)


def _tag(
    plugin: str, options: PredictOptions, source: SharedPath, target: str, brat: bool
) -> CrftagError | None:
    from distributed import get_worker

    if not os.path.isdir(os.path.dirname(target)):
        raise _not_shared(target)
    model: Any = get_worker().plugins[plugin]

    def work() -> None:
        with source.named_in_errors():
            tag_file(
                model.tagger.choosing(options.layer),
                options,
                FilePair(source.absolute, target, brat),
                threads=1,
            )

    return input_error(work)


def _appears(target: str) -> bool:
    """A network file system may take a while to show what another machine has written."""
    for _ in range(20):
        if os.path.exists(target) or os.path.basename(target) in os.listdir(
            os.path.dirname(target)
        ):
            return True
        time.sleep(0.25)
    return False


def _not_shared(target: str) -> ClusterError:
    return ClusterError(
        "a worker does not share this folder",
        "Give an --output-dir that has the same path on every machine.",
        os.path.dirname(target),
    )
