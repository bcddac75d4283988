"""The program as a process."""

import os
import subprocess
import sys


def test_exit_handlers_run_and_their_output_is_written():
    code = (
        "import atexit, crftag.cli.main as cli\n"
        "cli.run = lambda: atexit.register(print, 'cleaned up') and 3\n"
        "cli.main()"
    )
    buffered = {**os.environ, "PYTHONUNBUFFERED": ""}
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, env=buffered)
    assert (done.returncode, done.stdout.strip()) == (3, b"cleaned up")
