"""One cluster of real worker processes on loopback, shared by the tests."""

import os
import time

import pytest

from crftag.cli.main import run
from crftag.cluster import connection, local
from tests.portable import kill

WORKERS = 3


class Running:
    def __init__(self, address, client, workers=WORKERS):
        self.address, self.client, self.workers = address, client, workers

    def pids(self):
        """Return the workers' processes, once those that were killed have been replaced."""
        self.client.wait_for_workers(self.workers, timeout=120)
        return dict(sorted(self.client.run(os.getpid).items()))

    def kill(self, worker, pid):
        kill(pid)
        while worker in self.client.nthreads():
            time.sleep(0.02)


@pytest.fixture(scope="session")
def _cluster():
    distributed = pytest.importorskip("distributed")
    with (
        local.started(WORKERS) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield Running(cluster.scheduler_address, client)


@pytest.fixture
def cluster(_cluster, monkeypatch):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 60.0)  # The machine may be very busy.
    _cluster.pids()
    return _cluster


@pytest.fixture
def command(capsys):
    """Run a command in this process, check its status, and return what it printed."""

    def command(*arguments, status=0):
        found, printed = run(list(map(str, arguments))), capsys.readouterr()
        assert found == status, printed.err
        return printed

    return command
