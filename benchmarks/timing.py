"""Run a command and measure its time and peak memory. For Linux and macOS."""

import os
import platform
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from types import SimpleNamespace

ROOT = Path(__file__).resolve().parent.parent
PYTHON = sys.executable
CRFTAG = [Path(PYTHON).with_name("crftag")]


def run(command, environment=None, into=None):
    """Return `seconds`, `cpu`, `megabytes` and `output` (None if written `into` a file)."""
    with (
        open(into, "w+b") if into else tempfile.TemporaryFile() as out,
        tempfile.TemporaryFile() as err,
    ):
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)),
            stdout=out,
            stderr=err,
            env={**os.environ, **(environment or {})},
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if process.returncode:
            sys.exit(f"{' '.join(process.args)} failed:\n{err.read().decode()}")
        return SimpleNamespace(
            seconds=seconds,
            cpu=usage.ru_utime + usage.ru_stime,
            megabytes=usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10),
            output=None if into else out.read().decode(),
        )


def crftag_at(commit):
    """Return the command of crftag as it was at a commit, built from git the first time."""
    target = ROOT / "build" / f"crftag-{commit}"
    if not target.exists():
        with tempfile.TemporaryDirectory() as folder:
            archive = Path(folder, "source.tar")
            run(["git", "-C", ROOT, "archive", "--prefix=source/", "-o", archive, commit])
            install = [PYTHON, "-m", "pip", "install", "--no-deps", "--target", target, archive]
            run(install, {"CRFTAG_REQUIRE_COMPILER": "1"})
    return without_site(target, target / "bin/crftag")


def without_site(folder, script):
    """Return a command that imports from a folder. -S keeps an editable install out of it."""
    path = os.pathsep.join([str(folder), *filter(None, sys.path)])
    return ["env", f"PYTHONPATH={path}", PYTHON, "-S", script]


def summary(runs):
    """Return the median time with its range, and the median peak memory."""
    times = [done.seconds for done in runs]
    spread = f" ({min(times):.2f} to {max(times):.2f})" if len(times) > 1 else ""
    return f"{median(times):.2f} s{spread}, {median(done.megabytes for done in runs):.0f} MB"


def machine():
    """Describe the processor and the versions of Python and crftag."""
    cpuinfo = Path("/proc/cpuinfo").read_text().splitlines() if sys.platform == "linux" else []
    names = [line.partition(": ")[2] for line in cpuinfo if line.startswith("model name")]
    version = ", ".join(run([*CRFTAG, "--version"]).output.splitlines())
    processor = names[0] if names else platform.machine()
    return f"{processor}, {os.cpu_count()} cores, Python {platform.python_version()}, {version}"
