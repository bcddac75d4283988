import os

import pytest

from crftag.errors import OutputError
from crftag.files import check_output, replacing


def test_the_old_file_stays_whole_until_the_new_one_is(tmp_path):
    path = tmp_path / "out"
    path.write_bytes(b"old")
    path.chmod(0o640)
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"half")
        file.flush()
        assert path.read_bytes() == b"old"
        raise KeyboardInterrupt
    assert (os.listdir(tmp_path), path.read_bytes()) == (["out"], b"old")
    with replacing(path) as file:
        file.write(b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o640)


def test_a_link_is_followed_and_a_pipe_is_written_directly(tmp_path):
    (tmp_path / "link").symlink_to("target")
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    for name in ("link", "pipe"):
        with replacing(tmp_path / name) as file:
            file.write(b"new")
    assert (tmp_path / "target").read_bytes() == os.read(reader, 10) == b"new"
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
