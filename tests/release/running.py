"""`python -m crftag` without a process for each command."""

import os
import runpy
import shlex
import sys
import tempfile
from typing import NamedTuple


class Done(NamedTuple):
    status: int
    out: str
    err: str


def run(line):
    """Run a command line, which may end in `< FILE`."""
    line, _, source = line.partition(" < ")
    before = sys.argv, sys.stdin, sys.stdout, sys.stderr
    sys.stdout.flush()
    with (
        open(source or os.devnull, "rb") as stdin,
        tempfile.TemporaryFile() as stdout,
        tempfile.TemporaryFile() as stderr,
    ):
        descriptors = [os.dup(number) for number in range(3)]
        for number, file in enumerate((stdin, stdout, stderr)):
            os.dup2(file.fileno(), number)
        sys.argv, status = ["crftag", *shlex.split(line)], 0
        try:
            with _stream(0, "r") as sys.stdin, _stream(1) as sys.stdout, _stream(2) as sys.stderr:
                runpy.run_module("crftag", run_name="__main__")
        except SystemExit as end:
            status = end.code or 0
        finally:
            sys.argv, sys.stdin, sys.stdout, sys.stderr = before
            for number, descriptor in enumerate(descriptors):
                os.dup2(descriptor, number)
                os.close(descriptor)
        stdout.seek(0)
        stderr.seek(0)
        return Done(status, *(file.read().decode(errors="replace") for file in (stdout, stderr)))


def _stream(number, mode="w"):
    return open(number, mode, encoding="utf-8", closefd=False)
