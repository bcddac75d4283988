"""Fixtures for every test: both kernel sets, the command line, and the corpora."""

import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from crftag import kernels

ROOT = Path(__file__).resolve().parent.parent

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
# For running the tests again on another platform, which may be emulated.
settings.register_profile("brief", settings.get_profile("quick"), max_examples=8)
settings.load_profile("quick")

if sys.platform == "win32":
    # The tests' files are UTF-8 with the line ends that they spell out. Python's UTF-8 mode
    # would hide any `open` of the product that relies on the platform's encoding.
    _read, _write = Path.read_text, Path.write_text
    Path.read_text = lambda path, encoding="utf-8", errors=None: _read(path, encoding, errors)
    Path.write_text = lambda path, text, encoding="utf-8", errors=None, newline="": _write(
        path, text, encoding, errors, newline
    )


def pytest_make_parametrize_id(val, argname):
    """Keep a file's contents out of a test's id.

    Parallel workers must collect the same ids, and compressed bytes hold the time of day. The id
    also goes into an environment variable, whose length Windows limits.
    """
    if isinstance(val, bytes) or (isinstance(val, str) and len(val) > 100):
        return argname
    return None


@pytest.fixture(params=["native", "reference"])
def kernel_set(request, monkeypatch):
    """Run the test once on the C kernels and once on their NumPy twin."""
    for module in kernels.MODULES:
        twin = import_module(f"crftag.kernels.{request.param}.{module}")
        monkeypatch.setitem(vars(kernels), module, twin)
    return request.param


@pytest.fixture(scope="session")
def crftag():
    """Return a function that runs the command line, checks its status and returns the process."""

    def run(*arguments, stdin="", status=0, env=None, **options):
        done = subprocess.run(
            [sys.executable, "-m", "crftag", *map(str, arguments)],
            input=stdin if isinstance(stdin, bytes) else stdin.encode(),
            capture_output=True,
            env={**os.environ, **(env or {})},
            timeout=300,
            **options,
        )
        done.out, done.err = done.stdout.decode(errors="replace"), done.stderr.decode()
        assert "Traceback" not in done.err, done.err
        assert done.returncode == status, done.err
        return done

    return run


@pytest.fixture(scope="session")
def data():
    return ROOT / "data"


@pytest.fixture(scope="session")
def shared():
    """The folder of public corpora, dialects and other tools' models."""
    folder = Path(os.environ.get("CRFTAG_SHARED", ROOT.parent / "shared"))
    if not (folder / "corpora").is_dir():
        pytest.skip(f"no public corpora in {folder}; set CRFTAG_SHARED")
    return folder.resolve()
