import os

import pytest

from crftag.errors import OutputError
from crftag.files import check_output, is_empty_pipe, replacing
from tests.portable import not_on_windows, symlink


def test_the_old_file_stays_whole_until_the_new_one_is(tmp_path):
    path = tmp_path / "out"
    path.write_bytes(b"old")
    path.chmod(0o640)
    mode = path.stat().st_mode
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"half")
        file.flush()
        assert path.read_bytes() == b"old"
        raise KeyboardInterrupt
    assert (os.listdir(tmp_path), path.read_bytes()) == (["out"], b"old")
    with replacing(path) as file:
        file.write(b"new")
    assert (path.read_bytes(), path.stat().st_mode) == (b"new", mode)


def test_a_link_is_followed(tmp_path):
    symlink(tmp_path / "link", "target")
    with replacing(tmp_path / "link") as file:
        file.write(b"new")
    assert (tmp_path / "target").read_bytes() == b"new"


@not_on_windows("its named pipes are not files; tests/test_windows.py writes to one")
def test_a_pipe_is_written_directly(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    with replacing(tmp_path / "pipe") as file:
        file.write(b"new")
    assert os.read(reader, 10) == b"new"
    assert (tmp_path / "pipe").is_fifo()
    os.close(reader)


def test_an_input_is_recognised_under_any_name(tmp_path):
    (tmp_path / "in").write_text("x")
    os.link(tmp_path / "in", tmp_path / "other")
    with pytest.raises(OutputError, match="also an input"):
        check_output(tmp_path / "other", [tmp_path / "in"])


def test_a_file_that_the_shell_opened_keeps_what_it_holds(tmp_path):
    with open(tmp_path / "out", "wb", buffering=0) as redirected:
        name = f"/dev/fd/{redirected.fileno()}"
        redirected.write(b"before ")
        check_output(name)
        with replacing(name) as file:
            file.write(b"new")
        redirected.write(b" after")
        with pytest.raises(OutputError, match="also an input"):
            check_output(name, [tmp_path / "out"])
    assert (tmp_path / "out").read_bytes() == b"before new after"


def test_a_pipe_is_polled_without_being_read():
    reader, writer = os.pipe()
    assert is_empty_pipe(reader)
    os.write(writer, b"a")
    assert not is_empty_pipe(reader)
    assert os.read(reader, 9) == b"a" and is_empty_pipe(reader)
    os.close(writer)
    assert not is_empty_pipe(reader)  # A read would end at once.
    os.close(reader)
