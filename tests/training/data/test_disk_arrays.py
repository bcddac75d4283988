"""Features on disk: `--max-memory` and `--temp-dir`."""

import mmap
import os
import signal
import sys
from itertools import chain

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crftag.cli.main import run
from crftag.corpus.reading import read, sentences_of
from crftag.features.template.loading import load_template
from crftag.training.data.disk_arrays import MemoryBudget, SpillArray
from crftag.training.job import Job
from crftag.training.problem import LocalData
from crftag.training.settings import Resources, Settings

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc, and sets limits")


def is_mapped(array):
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(getattr(array, "obj", array), mmap.mmap)


@given(st.lists(st.lists(st.integers(-9, 9), max_size=6), max_size=6), st.integers(0, 60))
def test_a_spill_array_goes_to_disk_past_its_budget_and_loses_nothing(parts, budget):
    spill_array = SpillArray(MemoryBudget(budget), np.int32)
    for part in parts:
        spill_array.extend(np.array(part, np.int64))
    array, expected = spill_array.finish(), list(chain.from_iterable(parts))
    assert array.tolist() == expected
    assert is_mapped(array) == (4 * len(expected) > budget)
    assert array.flags.writeable


@pytest.mark.parametrize("optimizer", ["lbfgs", "sgd"])
def test_the_model_does_not_depend_on_max_memory(optimizer, data, tmp_path):
    (tmp_path / "vectors.txt").write_text("Ana 0.5 -1\nin 2 0.25\n")
    (tmp_path / "t.yaml").write_text(
        "fields:\n  v: {from: word, op: vectors, file: vectors.txt}\n"
        "  shape: {from: word, op: short_shape}\n"
        "state: [bias, 'word[-1..1]', 'v[0]']\ntransition: [bias, 'shape[0]']\n"
    )
    models = set()
    for size in ("1G", "30k", "0"):
        arguments = [data / "train.conll", "-t", tmp_path / "t.yaml", "-m", tmp_path / "m.crf"]
        arguments += ["--optimizer", optimizer, "--max-iter", 6, "--max-memory", size]
        assert run(["train", *map(str, arguments)]) == 0
        models.add((tmp_path / "m.crf").read_bytes())
    assert len(models) == 1


@on_linux
def test_features_lie_in_the_given_folder_without_a_name_to_leave_behind(data, tmp_path):
    job = Job(load_template("ner"), Settings(), Resources(1, 0, str(tmp_path)))
    problem = LocalData(sentences_of(read(data / "train.conll"))).prepare(job)
    assert is_mapped(problem.examples.batch.state.rows)
    with open("/proc/self/maps") as maps:
        assert f"{tmp_path}/" in maps.read()
    assert os.listdir(tmp_path) == []


@on_linux
def test_a_full_disk_is_a_clear_error(crftag, data, tmp_path):
    def small_files():
        import resource

        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    options = ["-m", tmp_path / "m.crf", "--max-memory", "0", "--temp-dir", tmp_path]
    done = crftag("train", data / "train.conll", *options, status=1, preexec_fn=small_files)
    assert done.err.startswith(f"{tmp_path}: cannot keep features on disk")
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("option", [("--max-memory", "lots"), ("--temp-dir", "no/such/folder")])
def test_a_bad_size_or_folder_is_bad_usage(option, data, tmp_path, capsys):
    assert run(["train", str(data / "train.conll"), "-m", str(tmp_path / "m"), *option]) == 2
    assert option[0] in capsys.readouterr().err
