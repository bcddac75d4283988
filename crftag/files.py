"""Writing files so that a crash or a full disk leaves the old one whole."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from crftag.errors import OutputError

FilePath = str | os.PathLike[str]


def check_output(path: FilePath, inputs: Iterable[FilePath] = ()) -> None:
    """Refuse, before any long work, an output that cannot be written or is one of the inputs."""
    name = os.fspath(path)
    if not os.path.basename(name) or os.path.isdir(name):
        raise OutputError("the output is a folder", "Give the name of a file.", name)
    if os.path.isfile(name) and any(_is_same_file(name, source) for source in inputs):
        raise OutputError("the output is also an input", "Choose another name for it.", name)
    if _is_stream(name):
        return
    try:
        temporary, file = _open_beside(os.path.realpath(name))
        file.close()
        os.unlink(temporary)
    except OSError as error:
        raise _cannot_write(name, error) from None


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` only once it is complete and synced.

    A symbolic link is followed. A pipe, a device or an open descriptor is written directly.
    """
    name = os.fspath(path)
    try:
        with in_place(name) if _is_stream(name) else _renamed(os.path.realpath(name)) as file:
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise _cannot_write(name, error) from None


def in_place(name: str) -> BinaryIO:
    """Open a file to write. `/dev/stdout` and its like go on from where the shell left them."""
    descriptor = _descriptor(name)
    return open(name if descriptor is None else os.dup(descriptor), "wb")


def _descriptor(name: str) -> int | None:
    number = re.fullmatch(r"/(?:dev|proc/self)/fd/([0-9]{1,9})", name)
    return int(number[1]) if number else {"/dev/stdout": 1, "/dev/stderr": 2}.get(name)


@contextmanager
def _renamed(target: str) -> Iterator[BinaryIO]:
    temporary, file = _open_beside(target)
    try:
        with file:
            with suppress(OSError):
                os.chmod(temporary, stat.S_IMODE(os.stat(target).st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise
    # Not every system can sync a folder, and the file is already whole under either name.
    with suppress(OSError):
        folder = os.open(os.path.dirname(target), os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _open_beside(target: str) -> tuple[str, BinaryIO]:
    folder, name = os.path.split(target)
    temporary = os.path.join(folder, f".{name[:50]}.{os.urandom(4).hex()}.tmp")
    return temporary, open(temporary, "xb")


def _is_stream(name: str) -> bool:
    is_stored = _descriptor(name) is None and (os.path.isfile(name) or os.path.isdir(name))
    return os.path.exists(name) and not is_stored


def _is_same_file(name: str, source: FilePath) -> bool:
    try:
        return os.path.samestat(os.stat(name), os.fstat(0) if source == "-" else os.stat(source))
    except OSError:
        return False


def _cannot_write(name: str, error: OSError) -> OutputError:
    remedy = (
        "Create its folder first."
        if isinstance(error, FileNotFoundError)
        else "Check the folder's permissions and free space, or choose another place."
    )
    return OutputError(f"cannot write: {error.strerror or error}", remedy, name)
