"""Redirections, signals and updated models lose nothing, and terminals get only text."""

import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

import crftag as api
from tests.portable import COMMAND, needs_pty, not_on_windows


@pytest.fixture(scope="module")
def model(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("lost") / "m.crf"
    api.train(data / "dev.conll", max_iter=3).save(path)
    return path


@pytest.mark.parametrize("command", ["convert", "features", "predict", "explain"])
def test_redirected_output_is_not_read_back(command, model, tmp_path):
    (merged := tmp_path / "merged.conll").write_text("Ana\tB-PER\n")
    flags = ["-m", model] if command in ("predict", "explain") else []
    with merged.open("ab") as output:
        done = subprocess.run([*COMMAND, command, *flags, merged], stdout=output, stderr=-1)
    assert done.returncode == 1
    assert b"merged.conll: this input is also the output" in done.stderr
    assert merged.read_text() == "Ana\tB-PER\n"


def test_training_outlives_the_reader_of_its_messages(data, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    flags = ["--dev", data / "dev.conll", "--log", "-", "--max-iter", "3", "-m", tmp_path / "m.crf"]
    done = subprocess.run([*COMMAND, "train", data / "dev.conll", *flags], stderr=writer)
    os.close(writer)
    assert done.returncode == 0
    assert api.load(tmp_path / "m.crf").training["result"]["iterations"] == 3


@not_on_windows("Windows has no SIGHUP")
def test_a_closed_terminal_saves_the_partial_model(data, tmp_path):
    flags = ["--optimizer", "sgd", "--max-iter", "1000000", "--log", "-", "-q"]
    with subprocess.Popen(
        [*COMMAND, "train", data / "dev.conll", *flags, "-m", tmp_path / "m.crf"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as process:
        process.stderr.readline()
        process.stderr.close()
        process.send_signal(signal.SIGHUP)
    assert process.returncode == 130
    assert api.load(tmp_path / "m.crf.partial").training["result"]["stop_reason"] == "interrupted"


@not_on_windows("a process that Windows terminates runs no handler")
def test_sigterm_leaves_no_temporary_file(model, tmp_path):
    command = [*COMMAND, "predict", "-m", model, "-o", tmp_path / "out"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        process.stdin.write(b"Ana\nsings\n\n")
        process.stdin.flush()
        while process.poll() is None and not any(size_of(each) for each in tmp_path.iterdir()):
            time.sleep(0.02)
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    assert list(tmp_path.iterdir()) == []


def size_of(path):
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


def test_a_model_in_use_may_be_overwritten(model, tmp_path):
    shutil.copy(model, path := tmp_path / "m.crf")
    code = "import crftag, sys; m = crftag.load(sys.argv[1]); open(sys.argv[1], 'w').close()\n"
    code += "print(m.tag(['Ana', 'sings']))"
    printed = subprocess.check_output([sys.executable, "-c", code, path], text=True)
    assert printed.strip() == str(api.load(model, mmap=True).tag(["Ana", "sings"]))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_only_mmap_maps_the_file(model, tmp_path):
    for mmap in (False, True):
        shutil.copy(model, path := tmp_path / f"{mmap}.crf")
        loaded = api.load(path, mmap=mmap)
        with open("/proc/self/maps") as maps:
            assert (str(path) in maps.read()) == mmap and loaded.labels


@pytest.mark.parametrize(
    "arguments",
    [
        "convert",
        "convert --to csv -o /dev/stdout",
        "features --output-format crfsuite",
        "predict -m MODEL -o /dev/stdout",
    ],
)
@needs_pty
def test_escape_codes_do_not_reach_a_terminal(arguments, model):
    screen, terminal = os.openpty()
    command = [*COMMAND, *arguments.replace("MODEL", str(model)).split(), "-q"]
    subprocess.run(command, input=b"a\x1b[2Jb\tO\n", stdout=terminal, check=True)
    shown = os.read(screen, 1 << 16)
    os.close(screen), os.close(terminal)
    assert b"a\\x1b[2Jb" in shown and b"\x1b" not in shown


def test_too_large_an_nbest_is_refused_before_any_input(crftag, model):
    assert "--nbest 100000" in crftag("predict", "-m", model, "--nbest", 100_000, status=1).err
