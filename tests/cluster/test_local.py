"""The cluster of `--scheduler local`."""

import pytest

from crftag.cluster import local
from tests.cluster.conftest import Running


def test_a_dead_worker_is_replaced_however_long_that_takes():
    dask, distributed = pytest.importorskip("dask"), pytest.importorskip("distributed")
    with (
        dask.config.set({"distributed.deploy.lost-worker-timeout": "0s"}),  # any restart is slow
        local.started(1) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        running = Running(cluster.scheduler_address, client, workers=1)
        ((worker, pid),) = running.pids().items()
        running.kill(worker, pid)
        assert pid not in running.pids().values()
