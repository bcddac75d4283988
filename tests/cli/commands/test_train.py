import gzip
import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial

import pytest

import crftag as api
from crftag.cli.main import run
from crftag.cli.views import progress
from crftag.model import model_file
from tests.portable import needs_pty, not_on_windows, press_ctrl_c, start_job, symlink

ENDLESS = ["--optimizer", "sgd", "--max-iter", "1000000"]


@pytest.fixture
def train(data, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(*flags, corpus=data / "train.conll", model="m.crf", status=0):
        assert run(["train", str(corpus), "-m", model, *map(str, flags)]) == status
        return capsys.readouterr()

    return call


def test_it_says_how_it_read_and_why_it_stopped(train, data):
    out, err = train("--json")
    first, *_, last = err.splitlines()
    assert "354 sentences, 3,115 tokens and 9 labels in iob2" in first
    assert "labels in column 3" in first
    assert last.startswith("Converged after")
    keys = {"objective", "iterations", "stop_reason", "features", "weights", "seconds"}
    assert json.loads(out).keys() >= keys
    assert api.evaluate(api.load("m.crf"), data / "test.conll").f1 > 0.7
    assert train("--quiet") == ("", "")
    assert "limit of 2 iterations" in train("--max-iter", 2).err


def test_the_same_command_gives_the_same_bytes(crftag, data, tmp_path):
    corpus = (data / "train.conllu").read_bytes()
    (tmp_path / "copy.conllu.gz").write_bytes(gzip.compress(corpus))
    ways = [[data / "train.conllu"], ["-"], [tmp_path / "copy.conllu.gz", "--threads", 3]]
    for seed, way in enumerate(ways):
        environment = {"PYTHONHASHSEED": str(seed + 1), "LC_ALL": "C" if seed else "C.UTF-8"}
        crftag("train", *way, "-o", tmp_path / f"{seed}.crf", stdin=corpus, env=environment)
    assert len({path.read_bytes() for path in tmp_path.glob("*.crf")}) == 1


def test_flags_override_the_template(train, tmp_path):
    (tmp_path / "t.yaml").write_text("state: [word]\ntraining: {l2: 3, max_iter: 2}\n")
    train("-t", "t.yaml", "--max-iter", 4)
    assert api.load("m.crf").training["settings"].items() >= {"l2": 3, "max_iter": 4}.items()


def test_the_log_has_each_iteration_with_its_dev_score(train, data, tmp_path):
    out, err = train("--dev", data / "dev.conll", "--log", "log.jsonl", "--json")
    lines = [json.loads(line) for line in (tmp_path / "log.jsonl").read_text().splitlines()]
    result = json.loads(out)
    assert [line["iteration"] for line in lines] == list(range(1, result["iterations"] + 1))
    assert max(line["dev_score"] for line in lines) == result["dev_score"]
    assert "Iteration 1: objective" in err


@pytest.mark.parametrize(
    ("corpus", "flags", "message"),
    [
        ("", [], "c.txt: there are no sentences"),
        ("a N O\nb O\nc N O\n", [], "c.txt:2: expected 3 columns, found 2"),
        ("a O\n", ["-t", "bad.yaml"], "bad.yaml:2:"),
        ("a O\n", ["-t", "nosuch"], "nosuch"),
        ("a O\n", ["--init", "bad.yaml"], "bad.yaml: not a crftag model"),
        ("a O\n", ["--dev", "absent.txt"], "absent.txt"),
        ("a O\n", ["--log", "c.txt"], "also an input"),
        ("a O\n", ["--log", "m.crf"], "m.crf"),
    ],
)
def test_bad_input_gets_one_line_and_harms_no_file(train, tmp_path, corpus, flags, message):
    files = {"c.txt": corpus, "m.crf": "old", "bad.yaml": "state:\n  - wrod[0]\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    (line,) = train(*flags, corpus="c.txt", status=1).err.splitlines()
    assert message in line
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


@pytest.mark.parametrize("model", ["c.txt", "link", "t.yaml", "absent/m.crf", "."])
def test_the_output_is_checked_before_the_corpus_is_read(train, tmp_path, model):
    (tmp_path / "c.txt").write_text("a O\nshort\n")
    (tmp_path / "t.yaml").write_text("state: [word]\n")
    if model == "link":
        symlink(tmp_path / "link", "c.txt")
    err = train("-t", "t.yaml", corpus="c.txt", model=model, status=1).err
    assert err.startswith((f"{model}: the output is", f"{model}: cannot write"))


def test_bad_usage_exits_with_2(train):
    assert "l2 must be" in train("--l2", -1, status=2).err
    assert "not a size" in train("--max-memory", "lots", status=2).err


@not_on_windows("Windows cannot limit the size of a process's files")
def test_a_full_disk_leaves_the_old_model_whole(crftag, data, tmp_path):
    import resource

    (tmp_path / "m.crf").write_text("old")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    done = crftag(
        "train", data / "train.conll", "-m", tmp_path / "m.crf", status=1, preexec_fn=limit
    )
    assert "m.crf: cannot write" in done.err
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("m.crf", "old")]


TERMINATE = pytest.param(
    subprocess.Popen.terminate, marks=not_on_windows("a terminated process runs no handler there")
)


@pytest.mark.parametrize("stop", [press_ctrl_c, TERMINATE])
def test_a_signal_saves_a_partial_model_and_leaves_the_old_one(data, tmp_path, stop):
    model, log = tmp_path / "m.crf", tmp_path / "log"
    model.write_text("old")
    command = [sys.executable, "-m", "crftag", "train", data / "train.conll", "-m", model]
    with start_job([*command, *ENDLESS, "--log", log], stderr=subprocess.PIPE) as process:
        try:
            while process.poll() is None and not (log.exists() and log.read_text().count("\n") > 5):
                time.sleep(0.02)
            stop(process)
            err = process.communicate(timeout=60)[1].decode()
        finally:
            process.kill()
    assert (process.returncode, model.read_text()) == (130, "old")
    assert f"{model}.partial" in err
    assert api.load(f"{model}.partial").tag(["Ana", "lives", "in", "Lima", "."])[3] == "B-LOC"


def test_a_long_run_refreshes_a_partial_model_and_removes_it_at_the_end(train, monkeypatch):
    saved, save = [], model_file.save

    def watch(model, path):
        save(model, path)
        saved.append((path, api.load(path).training["result"]["iterations"]))

    monkeypatch.setattr(progress, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(model_file, "save", watch)
    train("--max-iter", 2)
    assert saved == [("m.crf.partial", 1), ("m.crf.partial", 2), ("m.crf", 2)]
    assert os.listdir() == ["m.crf"]


@needs_pty
def test_a_terminal_gets_a_bar_with_the_objective(data, tmp_path):
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "crftag", "train", data / "dev.conll", "-m", tmp_path / "m"]
    shown = b""
    with subprocess.Popen([*command, "--max-iter", "3"], stderr=terminal) as process:
        os.close(terminal)
        with suppress(OSError):  # One read may get only a part, and on Linux the last one fails.
            while part := os.read(screen, 1 << 16):
                shown += part
    os.close(screen)
    assert process.returncode == 0
    assert any(b"Training" in line and b"objective" in line for line in shown.split(b"\r"))


def test_one_pass_learns_something(train):
    assert json.loads(train("--max-iter", 1, "--json").out)["weights"] > 0


@pytest.mark.skipif(sys.platform != "linux", reason="needs a device that is always full")
def test_a_log_that_cannot_be_written_does_not_end_the_run(train):
    assert train("--log", "/dev/full", "--max-iter", 3).err.count("Training continues") == 1
    assert api.load("m.crf").training["result"]["iterations"] == 3


@pytest.mark.parametrize("names", [("train.conll", "test.conllu"), ("train.conllu", "dev.conll")])
def test_a_dev_set_with_labels_of_another_kind_is_refused(train, data, names):
    err = train("--dev", data / names[1], corpus=data / names[0], status=1).err
    assert f"{names[1]}: the dev set has labels such as" in err


def test_a_stray_label_among_spans_is_mentioned(train, tmp_path):
    (tmp_path / "c.txt").write_text("Ana B-PER\nLee I-PER\nsings ?\nwell O\n")
    assert 'outside any span: "?"' in train(corpus="c.txt").err
    assert "outside any span" not in train("--unknown-label", "?", corpus="c.txt").err


@pytest.mark.parametrize(
    ("labels", "words"),
    [("B-X I-X U-X O", "convert --scheme iobes"), ("X X X X", 'Every token has the label "X"')],
)
def test_labels_that_teach_little_are_mentioned(train, tmp_path, labels, words):
    rows = zip(["Ana", "Lee", "Omar", "sings"], labels.split(), strict=True)
    (tmp_path / "c.txt").write_text("".join(f"{word} {label}\n" for word, label in rows))
    assert words in train(corpus="c.txt").err


def test_a_log_on_standard_output_is_added_to_the_file_behind_it(data, tmp_path):
    (tmp_path / "runs").write_text("earlier\n")
    command = [sys.executable, "-m", "crftag", "train", data / "dev.conll", "-m", tmp_path / "m"]
    with open(tmp_path / "runs", "a") as runs:
        subprocess.run([*command, "--max-iter=1", "--log=/dev/stdout"], stdout=runs, check=True)
    earlier, line = (tmp_path / "runs").read_text().splitlines()
    assert (earlier, json.loads(line)["iteration"]) == ("earlier", 1)


@pytest.mark.parametrize("closed", [1, 2])
@not_on_windows("subprocess cannot close the standard streams of a child there")
def test_a_closed_stream_matters_only_to_results(crftag, data, tmp_path, closed):
    arguments, how = (
        [data / "dev.conll", "-m", tmp_path / "m"],
        {"preexec_fn": partial(os.close, closed)},
    )
    crftag("train", *arguments, "--max-iter", 1, **how)
    for command in ("predict", "eval"):
        done = crftag(command, *arguments, "-q", status=int(closed == 1), **how)
        assert ("B-PER" in done.out, done.err.count("\n")) == (closed == 2, closed == 1)
