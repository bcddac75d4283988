"""What only Windows does: locked files, devices, wildcards, its console and its pipes."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import crftag as api
from crftag.cli.main import run
from crftag.cli.views import progress
from crftag.errors import OutputError
from crftag.files import check_output, replacing
from crftag.model import model_file
from crftag.training.data.disk_arrays import available_memory
from tests.portable import COMMAND, WINDOWS, start_job
from tests.tagging.models import name_finder

pytestmark = pytest.mark.skipif(not WINDOWS, reason="`.ci/windows` runs these under Wine")


@pytest.fixture(autouse=True)
def folder(tmp_path, data, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model_file.save(name_finder(), "m.crf")
    shutil.copy(data / "dev.conll", "dev.conll")
    Path("in.txt").write_bytes(b"Ana\n")


@pytest.fixture
def command(capsys):
    def command(*arguments, status=0):
        found, printed = run(list(map(str, arguments))), capsys.readouterr()
        assert found == status, printed.err
        return printed.err if status else printed.out

    return command


def test_a_resumed_run_replaces_and_removes_the_partial_model_that_it_read(command, monkeypatch):
    api.train("dev.conll", max_iter=1).save("new.crf.partial")
    monkeypatch.setattr(progress, "CHECKPOINT_SECONDS", 0)
    command("train", "dev.conll", "-m", "new.crf", "--init", "new.crf.partial", "--max-iter", 2)
    assert sorted(os.listdir()) == ["dev.conll", "in.txt", "m.crf", "new.crf"]


def test_a_mapped_model_is_refused_as_an_output_before_training(command):
    mapped = api.load("m.crf", mmap=True)
    said = command("train", "dev.conll", "-m", "m.crf", status=1)
    assert said.startswith("m.crf: cannot replace the file, which is open")
    assert mapped.tag(["Ana"]) == ["B-PER"]


def test_a_read_only_output_is_refused_before_any_work():
    os.chmod("in.txt", 0o444)
    with pytest.raises(OutputError, match="is protected"):
        check_output("in.txt")


def test_work_is_kept_if_its_file_was_opened_meanwhile():
    with open("in.txt", "rb"), pytest.raises(OutputError) as refusal, replacing("in.txt") as file:
        file.write(b"new")
    (kept,) = Path().glob("in.*.txt")
    assert (kept.read_bytes(), Path("in.txt").read_bytes()) == (b"new", b"Ana\n")
    assert kept.name in str(refusal.value)


def test_a_file_that_is_open_for_a_moment_is_replaced():
    with open("in.txt", "rb") as scanned, replacing("in.txt") as file:
        file.write(b"new")
        threading.Timer(0.05, scanned.close).start()
    assert Path("in.txt").read_bytes() == b"new"


@pytest.mark.parametrize("name", ["12:30.crf", "what?.crf", "a|b", "aux", "sub/nul"])
def test_a_name_that_no_file_can_have_is_refused_before_training(command, name):
    os.mkdir("sub")
    assert command("train", "dev.conll", "-m", name, status=1).startswith(f"{name}: Windows ")


def test_a_model_is_never_saved_to_a_device_by_accident():
    try:
        api.load("m.crf").save("nul.crf")
    except OutputError as error:  # Windows 11 allows this name.
        assert "device" in str(error)
    else:
        assert "nul.crf" in os.listdir()


def test_output_may_go_to_nul_or_a_named_pipe(command):
    from _winapi import PIPE_ACCESS_INBOUND, CloseHandle, CreateNamedPipe, ReadFile

    assert command("predict", "-m", "m.crf", "in.txt", "-o", "NUL") == ""
    name = rf"\\.\pipe\crftag-{os.getpid()}"
    pipe = CreateNamedPipe(name, PIPE_ACCESS_INBOUND, 0, 1, 4096, 4096, 0, 0)
    command("predict", "-m", "m.crf", "in.txt", "-o", name)
    assert ReadFile(pipe, 100)[0] == b"Ana\tB-PER\n"
    CloseHandle(pipe)
    assert sorted(os.listdir()) == ["dev.conll", "in.txt", "m.crf"]


def test_nul_is_not_taken_for_a_terminal():
    nowhere = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.run([*COMMAND, "train", "dev.conll", "-m", "new", "--max-iter=1"], **nowhere)
    assert api.load("new").labels


def test_wildcards_are_expanded_in_files_alone(crftag):
    for name, word in [("b.txt", "b"), ("a1.txt", "a1"), ("a[1].txt", "bracket")]:
        Path(name).write_text(f"{word}\tO\n")
    done = crftag("convert", "a[1].txt", "?.txt", "a*.txt")
    assert done.out.split()[::2] == ["bracket", "b", "a1", "bracket"]
    Path("c").write_text("Ana\tB-PER\nsings\t?\nwell\tO\n")
    crftag("train", "c", "-m", "new", "--unknown-label", "?", "--max-iter", 1)
    assert set(api.load("new").labels) == {"B-PER", "O"}
    assert crftag("convert", "none*.txt", status=1).err.startswith("none*.txt: cannot read")


def test_a_tilde_is_the_home_folder(crftag, tmp_path):
    done = crftag("predict", "-m", r"~\m.crf", "~/in.txt", env={"USERPROFILE": str(tmp_path)})
    assert done.out == "Ana\tB-PER\n"


def test_paths_may_have_drives_backslashes_and_any_script(crftag, tmp_path):
    (folder := tmp_path / "数据 é").mkdir()
    (folder / "имена.txt").write_text("Zoë\n")
    (folder / "t.yaml").write_text(
        f"fields:\n  g: {{from: word, op: lexicon, file: '{folder}\\имена.txt'}}\n"
        "state: ['word[0]', 'g[0]']\n"
    )
    model = f"{folder}\\模型.crf"
    crftag("train", r".\dev.conll", "-t", folder / "t.yaml", "-m", model, "--max-iter", 1)
    done = crftag("predict", "-m", f"\\\\?\\{model}", folder / "имена.txt", "--output-dir", "out\\")
    assert "имена.txt" in os.listdir("out") and "Tagged 1 file" in done.err
    assert "模型.crf" in crftag("predict", "-m", f"{model}x", status=1).err


def test_names_that_differ_in_case_are_one_file(command):
    os.mkdir("other")
    shutil.copy("in.txt", "other/IN.txt")
    flags = ["in.txt", "other/IN.txt", "--output-dir", "out"]
    assert "would both be written" in command("predict", "-m", "m.crf", *flags, status=2)
    flags = ["-m", "new.crf", "--log", "NEW.crf"]
    assert "the log is also the model" in command("train", "dev.conll", *flags, status=1)


def test_pipes_carry_utf_8_and_the_line_ends_of_other_systems(crftag):
    text = "Ana\r\n東京\r\na\x1ab\r\n"
    tagged = crftag("predict", "-m", "m.crf", stdin=text).out
    assert [line.split("\t")[0] for line in tagged.split("\r\n")] == text.split("\r\n")
    done = crftag("train", "dev.conll", "-m", "new", "--max-iter=1", "--json", "--log", "log")
    assert b"\r" not in done.stdout + done.stderr + Path("log").read_bytes()


@pytest.mark.parametrize("arguments", ["template ner", "convert -q dev.conll -o /dev/stdout"])
def test_a_pipe_that_nobody_reads_is_no_error_to_print(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, *arguments.split()], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


# Runs a command on this process's console, and prints what the console then shows.
ON_CONSOLE = """
import ctypes, json, msvcrt, os, subprocess, sys
screen = os.open("CONOUT$", os.O_RDWR)
subprocess.run(sys.argv[1:], stdout=screen, stderr=screen, check=True)
shown, count = ctypes.create_unicode_buffer(2000), ctypes.c_ulong()
handle = ctypes.c_void_p(msvcrt.get_osfhandle(screen))
assert ctypes.windll.kernel32.ReadConsoleOutputCharacterW(
    handle, shown, len(shown) - 1, 0, ctypes.byref(count)
)
print(json.dumps(shown.value))
"""


def shown_by(*arguments):
    command = [sys.executable, "-c", ON_CONSOLE, *COMMAND, *arguments]
    with start_job(command, stdout=subprocess.PIPE) as job:
        return json.loads(job.stdout.read())


def test_the_console_shows_any_script_and_obeys_no_escape_code():
    Path("λ.txt").write_text("Zoë\tO\nМосква\tO\na\x1b[2Jb\tO\n")
    shown = shown_by("convert", "λ.txt")
    assert all(text in shown for text in ("λ.txt", "Zoë", "Москва", r"a\x1b[2Jb")), shown


def test_the_console_takes_a_progress_bar():
    assert "Read " in shown_by("train", "dev.conll", "-m", "new", "--max-iter", "2")


def test_ctrl_break_saves_the_partial_model(command, monkeypatch):
    monkeypatch.setattr(
        progress.Monitor, "_advance", lambda *_: signal.raise_signal(signal.SIGBREAK)
    )
    command("train", "dev.conll", "-m", "new", status=130)
    assert api.load("new.partial").training["result"]["stop_reason"] == "interrupted"


def test_the_size_of_memory_is_known():
    assert available_memory() == pytest.importorskip("psutil").virtual_memory().total
