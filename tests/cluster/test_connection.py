"""Clusters that cannot be used get a clear error, and never a wait without end."""

import socket
import subprocess
import sys
import urllib.error
import urllib.request

import pytest

from crftag import kernels
from crftag.cluster import connection
from crftag.errors import ClusterError
from crftag.version import VERSION


@pytest.fixture
def train(command, data, tmp_path):
    def train(scheduler, *more, status=1):
        options = ["-m", tmp_path / "m.crf", "--scheduler", scheduler]
        message = command("train", data / "dev.conll", *more, *options, status=status).err
        assert len(message.splitlines()) == 1
        return message

    return train


@pytest.fixture
def impatient(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 1.0)


@pytest.fixture
def scheduler_alone(tmp_path):
    """A scheduler that is started as on a real host."""
    pytest.importorskip("distributed")
    command = [sys.executable, "-m", "distributed.cli.dask_scheduler", "--host", "127.0.0.1"]
    command += ["--port", "0", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=tmp_path) as process:
        try:
            yield (
                next(line for line in process.stderr if "Scheduler at" in line).split()[-1],
                process,
            )
        finally:
            process.kill()


@pytest.mark.parametrize("listening", [False, True], ids=["closed", "silent"])
def test_no_scheduler(listening, train, impatient):
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        if listening:
            own.listen()
        address = f"tcp://127.0.0.1:{own.getsockname()[1]}"
        assert train(address).startswith(f"{address}: no Dask scheduler answers there")


@pytest.mark.parametrize("address", ["", "tcp://127.0.0.1:port", "smoke://127.0.0.1:1", "locl"])
def test_an_address_that_is_none(address, train, impatient):
    assert "Give `local`, or" in train(address, status=2)


def test_a_missing_extra(train, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "Install the extra crftag[dask]" in train("local")


@pytest.mark.parametrize(
    ("more", "words"),
    [
        (("--optimizer", "sgd"), "--optimizer sgd"),
        (("--optimizer", "perceptron"), "--optimizer perceptron"),
        (("-",), "cannot be a pipe"),
    ],
)
def test_what_a_cluster_cannot_do_is_refused_by_name(more, words, train):
    assert words in train("local", *more, status=2)


def test_the_address_of_a_worker(cluster, train):
    assert "no Dask scheduler answers there" in train(next(iter(cluster.pids())))


def test_no_workers(train, impatient, monkeypatch):
    monkeypatch.setattr(kernels, "thread_count", lambda _: 0)
    assert "the cluster has no workers" in train("local")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("crftag.version.VERSION = '0.0.0'", "has crftag 0.0.0"),
        ("sys.modules['crftag'] = sys.modules['crftag.version'] = None", "has no crftag"),
    ],
)
def test_a_worker_with_another_crftag(change, words, cluster, train):
    worker = next(iter(cluster.pids()))
    prepare = "import sys, crftag.version; sys.saved = dict(sys.modules)"
    undo = "import sys; sys.modules.update(sys.saved); import crftag.version"
    undo += f"; crftag.version.VERSION = {VERSION!r}"
    cluster.client.run(exec, f"{prepare}; {change}", {}, workers=[worker])
    try:
        assert f"the worker at {worker} {words}" in train(cluster.address)
    finally:
        cluster.client.run(exec, undo, {}, workers=[worker])


def test_a_scheduler_that_goes_away(scheduler_alone, monkeypatch):
    address, process = scheduler_alone
    monkeypatch.setattr(connection.Cluster, "check", lambda _: None)
    with (
        pytest.raises(ClusterError, match="connection to the scheduler was lost"),
        connection.connected(address) as connected,
    ):
        waiting = connected.submit(int)
        process.kill()
        connected.gather([waiting])


def test_a_local_cluster_serves_no_pages(cluster):
    port = cluster.client.scheduler_info()["services"]["dashboard"]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for page in ("status", "health"):
        with pytest.raises(urllib.error.HTTPError, match="404"):
            direct.open(f"http://127.0.0.1:{port}/{page}")
