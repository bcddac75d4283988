"""`crftag predict --output-dir`, with and without a cluster."""

import gzip
import os

import pytest

from crftag.cli.main import run


@pytest.fixture(scope="module")
def model(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.crf"
    assert run(["train", str(data / "train.conll"), "-m", str(path), "--max-iter", "4", "-q"]) == 0
    return path


@pytest.fixture(params=["here", "cluster"])
def where(request):
    if request.param == "here":
        return ()
    return ("--scheduler", request.getfixturevalue("cluster").address)


@pytest.fixture(autouse=True)
def inputs(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.conll").write_bytes((data / "dev.conll").read_bytes())
    (tmp_path / "b.conll.gz").write_bytes(gzip.compress((data / "test.conll").read_bytes()))
    (tmp_path / "empty").touch()


@pytest.mark.parametrize(
    "options", [(), ("--output-format", "jsonl", "--nbest", 2, "--confidence")]
)
def test_each_output_is_what_predict_prints(options, where, command, model, tmp_path):
    names = {"a.conll": "a.conll", "b.conll.gz": "b.conll", "empty": "empty"}
    command("predict", "-m", model, *names, *options, *where, "--output-dir", "new/out")
    written = {path.name: path.read_text("utf-8") for path in (tmp_path / "new/out").iterdir()}
    assert written == {
        name: command("predict", "-m", model, source, *options).out
        for source, name in names.items()
    }


def test_a_bad_file_gets_no_output_and_a_second_run_does_only_that(where, command, model, tmp_path):
    good = (tmp_path / "a.conll").read_bytes()
    (tmp_path / "bad").write_bytes(good * 40 + b"\xff\tX\tO\n")
    arguments = ["predict", "-m", model, "bad", "a.conll", *where, "--output-dir", "out"]
    error, summary = command(*arguments, status=1).err.splitlines()
    assert error == command("predict", "-m", model, "bad", status=1).err.strip()
    assert summary == "Tagged 1 file into out; 1 failed."
    assert os.listdir("out") == ["a.conll"]

    (tmp_path / "bad").write_bytes(good)
    expected = (tmp_path / "out/a.conll").read_bytes()
    (tmp_path / "out/a.conll").write_text("finished")
    assert command(*arguments).err == "Tagged 1 file into out; skipped 1 already there.\n"
    assert (tmp_path / "out/a.conll").read_text() == "finished"
    assert (tmp_path / "out/bad").read_bytes() == expected
    os.utime("out/bad", (1, 1))
    assert "1 are older than the model" in command(*arguments).err


# Run on each worker: the first to reach its third block notes what it has left there, and dies.
DYING = """
import itertools, os
from crftag.prediction.writer import Writer

def write(*arguments, blocks=itertools.count(1)):
    if next(blocks) == 3 and not os.path.exists(f"{folder}/left"):
        with open(f"{folder}/left", "w") as file:
            print(*os.listdir(f"{folder}/out"), file=file)
        os._exit(1)
    return Writer.safely(*arguments)

Writer.safely, Writer.write = Writer.write, write
"""
RECOVERING = """
from crftag.prediction.writer import Writer

Writer.write = getattr(Writer, "safely", Writer.write)
"""


def test_a_worker_killed_while_writing_changes_nothing(cluster, command, model, tmp_path):
    (tmp_path / "long").write_bytes((tmp_path / "a.conll").read_bytes() * 100)
    before = cluster.pids()
    cluster.client.run(exec, DYING, {"folder": str(tmp_path)})
    try:
        command(
            "predict", "-m", model, "long", "--scheduler", cluster.address, "--output-dir", "out"
        )
    finally:
        cluster.client.run(exec, RECOVERING, {}, on_error="ignore")
    assert len(cluster.pids().items() - before.items()) == 1
    assert [name[:6] for name in (tmp_path / "left").read_text().split()] == [".long."]
    assert os.listdir("out") == ["long"]
    assert (tmp_path / "out/long").read_text("utf-8") == command("predict", "-m", model, "long").out
    plugins = cluster.client.run_on_scheduler(
        lambda dask_scheduler: [*dask_scheduler.worker_plugins]
    )
    assert not any(name.startswith("crftag") for name in plugins)


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("a.conll --scheduler local", 2, "Give --output-dir"),
        ("--output-dir out", 2, "Give FILEs"),
        ("a.conll --output-dir out -o x", 2, "-o and --output-dir"),
        ("a.conll --output-dir out --least-confident 2", 2, "--least-confident and"),
        ("b.conll.gz x/b.conll --output-dir out", 2, "would both be written to b.conll"),
        ("a.conll --output-dir .", 1, "the output is also an input"),
        ("a.conll --output-dir empty", 1, "cannot make the folder"),
    ],
)
def test_what_cannot_be_done_is_refused(arguments, status, words, command, model):
    assert words in command("predict", "-m", model, *arguments.split(), status=status).err
