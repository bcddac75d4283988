"""What the tests do differently on Windows."""

import os
import signal
import subprocess
import sys

import pytest

WINDOWS = sys.platform == "win32"
COMMAND = [sys.executable, "-m", "crftag"]

_CTRL_C = """
import ctypes, sys
kernel = ctypes.windll.kernel32
kernel.FreeConsole()
assert kernel.AttachConsole(int(sys.argv[1]))
kernel.SetConsoleCtrlHandler(None, True)
assert kernel.GenerateConsoleCtrlEvent(0, 0)
"""


def not_on_windows(reason):
    return pytest.mark.skipif(WINDOWS, reason=reason)


needs_bash = not_on_windows("the commands are written for bash")
needs_pty = not_on_windows("Windows has no pty; tests/test_windows.py uses its console")


def start_job(command, **options):
    """Start a process with a terminal of its own, as far as Ctrl-C is concerned."""
    if WINDOWS:
        return subprocess.Popen(command, creationflags=subprocess.CREATE_NO_WINDOW, **options)
    # A job in the background ignores Ctrl-C, and its children would too. Handlers are reset.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return subprocess.Popen(command, start_new_session=True, **options)
    finally:
        signal.signal(signal.SIGINT, before)


def press_ctrl_c(job):
    """Interrupt a process of `start_job` and its children, as a terminal does."""
    if WINDOWS:
        subprocess.run([sys.executable, "-c", _CTRL_C, str(job.pid)], check=True)
    else:
        os.killpg(job.pid, signal.SIGINT)


def kill(pid):
    """End a process at once. On Windows any signal does."""
    os.kill(pid, signal.SIGTERM if WINDOWS else signal.SIGKILL)


def symlink(path, target):
    try:
        path.symlink_to(target)
    except OSError:
        if not WINDOWS:
            raise
    if not path.is_symlink():
        pytest.skip("Windows makes symbolic links only with a privilege, and Wine makes none")
