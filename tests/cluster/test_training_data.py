"""Training on worker processes, against training in one."""

import gzip
import json
import os
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import pytest

from crftag.cluster.training_data import on_cluster
from crftag.corpus.layout import ReadOptions
from crftag.corpus.reading import read, sentences_of
from crftag.errors import ClusterError
from crftag.features.template.loading import load_template
from crftag.kernels.weights import Weights
from crftag.model import model_file
from crftag.model.parameters import Switches
from crftag.training.events import IterationDone
from crftag.training.fit import fit
from crftag.training.job import Job
from crftag.training.problem import LocalData
from crftag.training.settings import Resources, Settings
from tests import portable
from tests.training.test_recall_bias import rare_names, write

EVERYTHING = """
fields:
  lower:  {from: word,  op: lower}
  shape:  {from: word,  op: short_shape}
  again:  {from: lower, op: seen, window: 200}
  place:  {from: lower, op: lexicon, file: places.txt}
  vector: {from: lower, op: vectors, file: vectors.txt}
state: [bias, 'lower[-1..1]', 'again[0]', 'place[0]', 'vector[0]']
transition: [bias, 'shape[0]']
"""


@pytest.fixture
def rich(data, tmp_path):
    """A template with every kind of feature, and a corpus with weights and unknown labels."""
    (tmp_path / "places.txt").write_text("Lima\nNew York\n")
    (tmp_path / "vectors.txt").write_text("in 0.5 -1\nthe 2 0.25\n")
    (tmp_path / "t.yaml").write_text(EVERYTHING)
    lines, weight = [], 1
    for number, line in enumerate((data / "train.conll").read_text("utf-8").splitlines()):
        word, *_, label = line.split("\t") if line else ("", "")
        lines.append(line and f"{word}\t{weight}\t{label if number % 31 else '?'}")
        weight = weight if line else 1 + number % 3
    (tmp_path / "rich.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    return load_template(tmp_path / "t.yaml"), str(tmp_path / "rich.gz")


@pytest.mark.parametrize(
    ("settings", "more"),
    [
        ({"learn_scheme": "iobes"}, {}),
        ({"pairs": "seen", "hash_bits": 9}, {"switches": Switches(bigrams="seen")}),
        ({"min_count": 3}, {"resources": Resources(max_memory=0), "init": True}),
        ({"parts": "-", "beam": 3}, {}),
    ],
)
def test_structure_and_objective_are_those_of_one_machine(settings, more, cluster, rich, data):
    (template, path), reading = rich, ReadOptions(weight_column=2)
    if "init" in more:
        first = Job(template, Settings(max_iter=2))
        more = {
            **more,
            "init": fit(LocalData(sentences_of(read(data / "dev.conll"))), first).model(),
        }
    job = Job(template, Settings(unknown_label="?", **settings), **more)
    local = LocalData(sentences_of(read(path, reading))).prepare(job)
    structure = local.structure
    values = structure.trainable * np.random.default_rng(0).normal(
        0, 0.3, structure.shape.size
    ).astype("f")

    def measure(problem):
        objective = problem.structure.objective(problem.loss, job.settings)
        gradient, curvature = structure.shape.zeros(), structure.shape.zeros()
        return objective(values, gradient, curvature), gradient, curvature

    with on_cluster(cluster.address, [path], reading, job) as on_workers:
        sharded = on_workers.prepare(job)
        found = measure(sharded)
    models = [model_file.to_bytes(each.structure.model(values, {})) for each in (local, sharded)]
    assert models[0] == models[1]
    assert np.array_equal(structure.trainable, sharded.structure.trainable)
    assert np.array_equal(local.start, sharded.start)
    for ours, theirs in zip(found, measure(local), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=2e-3)


@pytest.mark.parametrize("penalty", [("--l2", 5), ("--l1", 1, "--l2", 5)])
def test_it_ends_at_the_same_objective(penalty, cluster, command, data, tmp_path):
    arguments = ["train", data / "dev.conll", data / "test.conll", *penalty, "--json"]
    arguments += ["-m", tmp_path / "m.crf"]
    here, there = command(*arguments), command(*arguments, "--scheduler", cluster.address)
    assert there.err.splitlines()[:2] == here.err.splitlines()[:2]
    assert json.loads(there.out)["stop_reason"] == "converged"
    objectives = [json.loads(each.out)["objective"] for each in (here, there)]
    assert objectives[1] == pytest.approx(objectives[0], rel=1e-3)


def test_a_pruned_run_from_zero_gets_as_low_as_on_one_machine(cluster, command, data, tmp_path):
    arguments = ["train", data / "dev.conll", "--parts", "-", "--beam", 3, "--json"]
    arguments += ["-m", tmp_path / "m.crf"]
    here, there = command(*arguments), command(*arguments, "--scheduler", cluster.address)
    assert json.loads(there.out)["objective"] < 1.05 * json.loads(here.out)["objective"]


def test_the_dev_score_is_that_of_the_saved_model(cluster, command, data, tmp_path):
    options = ["-m", tmp_path / "m.crf", "--json"]
    more = ["--dev", data / "dev.conll", "--max-iter", 12, "--scheduler", cluster.address]
    result = json.loads(command("train", data / "train.conll", *options, *more).out)
    scores = json.loads(command("eval", data / "dev.conll", *options).out)
    assert result["dev_score"] == pytest.approx(scores["f1"])
    assert scores["f1"] > 0


def test_a_killed_worker_changes_nothing_unless_the_corpus_has_changed(cluster, data, tmp_path):
    path, text = tmp_path / "corpus", (data / "train.conll").read_bytes()
    path.write_bytes(text)

    def train(accident):
        def progress(event):
            if isinstance(event, IterationDone) and event.iteration == 3:
                accident()

        job = Job(load_template("ner"), Settings(max_iter=6), progress=progress)
        with on_cluster(cluster.address, [str(path)], ReadOptions(), job) as on_workers:
            return model_file.to_bytes(fit(on_workers, job).model())

    def kill():
        portable.kill(next(iter(cluster.pids().values())))

    def edit_and_kill():
        path.write_bytes(text.replace(b"e", b"x"))
        kill()

    before = cluster.pids()
    assert train(lambda: None) == train(kill)
    assert len(cluster.pids().items() - before.items()) == 1
    with pytest.raises(ClusterError, match="has changed"):
        train(edit_and_kill)


def test_bad_files_get_the_errors_of_one_machine(cluster, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ragged").write_text("a X O\nb X O\n\n" * 50 + "c O\n")
    (tmp_path / "empty").write_text("")
    remote = ("--scheduler", cluster.address)
    here = command("train", "ragged", "-m", "m.crf", status=1).err
    assert command("train", "ragged", "-m", "m.crf", *remote, status=1).err == here
    message = command("train", "empty", "-m", "m.crf", *remote, status=1).err
    assert message.startswith("empty: there are no sentences")
    message = command("train", "missing", "-m", "m.crf", *remote, status=1).err
    assert message.startswith("missing: cannot read")
    assert f"Every worker must find it as {tmp_path}/missing" in message


def test_ctrl_c_on_a_local_cluster_saves_the_model_and_leaves_nothing_behind(data, tmp_path):
    pytest.importorskip("distributed")
    psutil = pytest.importorskip("psutil")
    (tmp_path / "scratch").mkdir()
    arguments = ["train", data / "train.conll", "-m", "m.crf", "--scheduler", "local", "-q"]
    arguments += ["--threads", "2", "--tolerance", "0", "--log", "-"]
    with portable.start_job(
        [sys.executable, "-m", "crftag", *arguments],
        stderr=subprocess.PIPE,
        cwd=tmp_path,
        env={**os.environ, "TMPDIR": str(tmp_path / "scratch")},
    ) as process:
        assert json.loads(process.stderr.readline())["iteration"] == 1
        children = psutil.Process(process.pid).children(recursive=True)
        hosts = {
            socket.laddr.ip
            for each in (psutil.Process(process.pid), *children)
            for socket in each.net_connections()
        }
        portable.press_ctrl_c(process)
        lines = process.stderr.read().decode().splitlines()
    assert hosts == {"127.0.0.1"}
    assert process.returncode == 130
    assert [line[:11] for line in lines if not line.startswith("{")] == ["Interrupted"]
    assert model_file.load(tmp_path / "m.crf.partial").training["result"]["iterations"] >= 1
    assert os.listdir(tmp_path / "scratch") == []

    def is_running(child):
        with suppress(psutil.NoSuchProcess):
            return child.status() != psutil.STATUS_ZOMBIE
        return False

    deadline = time.monotonic() + 60
    while any(map(is_running, children)):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_word_vectors_and_their_coverage_are_those_of_one_machine(cluster, command, data, tmp_path):
    (tmp_path / "v.txt").write_text("in 0.5 -1 0\nthe 2 0.25 1\nto 1 1 1\n")
    arguments = ["train", data / "dev.conll", "--vectors", tmp_path / "v.txt", "--l2", 5, "--json"]
    arguments += ["-m", tmp_path / "m.crf"]
    here, there = command(*arguments), command(*arguments, "--scheduler", cluster.address)
    assert "v.txt cover" in here.err and there.err.splitlines()[:4] == here.err.splitlines()[:4]
    objectives = [json.loads(each.out)["objective"] for each in (here, there)]
    assert objectives[0] == pytest.approx(objectives[1], rel=1e-3)


def test_files_of_texts_get_the_tokenizer_that_one_machine_chooses(cluster, command, tmp_path):
    """Each file alone would be split at spaces, or into words."""
    labels = {"a": [[0, 2, "No"], [3, 11, "Street"]], "b": [[0, 2, "No"], [3, 10, "Street"]]}
    for name, spans in labels.items():
        line = json.dumps({"text": "12 Mill Rd,", "label": spans}) + "\n"
        (tmp_path / f"{name}.jsonl").write_text(3 * line)
    paths, models = sorted(tmp_path.glob("*.jsonl")), []
    for flags in ([], ["--scheduler", cluster.address]):
        said = command("train", *paths, "-m", tmp_path / "m.crf", "--max-iter", 2, *flags).err
        assert "Read 6 sentences, 24 tokens" in said
        models.append(model_file.from_bytes((tmp_path / "m.crf").read_bytes()))
    assert models[0].tokenizer == models[1].tokenizer
    assert models[0].tokenizer.way == "words"


def test_workers_hold_out_sentences_as_one_machine_does(cluster, data):
    path, job = str(data / "train.conll"), Job(load_template("ner"), Settings(max_iter=2))
    local = LocalData(sentences_of(read(path))).prepare(job)
    values, shape = fit(local, job).values, local.structure.shape
    sentences = len(local.offsets) - 1
    with on_cluster(cluster.address, [path], ReadOptions(), job) as sharded:
        problem = sharded.prepare(job)
        for held_out in (range(5, 30), range(sentences // 4, sentences - 9)):
            here, there = local.split(held_out), problem.split(held_out)
            assert there.counts(values, 2.0).tolist() == here.counts(values, 2.0).tolist()
            at = Weights(shape, values), shape.zeros(), None
            assert there.loss(*at) == pytest.approx(here.loss(*at), rel=1e-5)


def test_workers_choose_a_recall_bias(cluster, command, tmp_path):
    corpus, flags = write(tmp_path / "c", rare_names(300, 0)), ["-t", "ner", "--max-iter", 8]
    command("train", corpus, *flags, "-m", tmp_path / "m", "--scheduler", cluster.address)
    assert model_file.load(tmp_path / "m").recall_bias > 0


def test_workers_give_a_compact_model_like_one_machine(cluster, command, data, tmp_path):
    arguments = ["train", data / "dev.conll", "--compact", "--json", "-m", tmp_path / "m.crf"]
    runs = command(*arguments), command(*arguments, "--scheduler", cluster.address)
    here, there = (json.loads(each.out) for each in runs)
    assert there["weights"] == pytest.approx(here["weights"], rel=0.02)
    assert there["weights"] < there["before_compacting"]["weights"]
    assert there["objective"] == pytest.approx(here["objective"], rel=0.01)


def test_the_learnt_tokenizer_is_that_of_one_machine(cluster, command, data, tmp_path):
    found = []
    for more in ([], ["--scheduler", cluster.address]):
        options = ["--tokenize=learnt", "--max-iter=1", "-m", tmp_path / "m.crf", *more]
        command("train", data / "test.conllu", *options)
        found.append(model_file.load(tmp_path / "m.crf").tokenizer.learnt)
    assert found[0] == found[1] is not None
