"""The `crftag` program: finds a command, runs it, and turns its errors into an exit status."""

from __future__ import annotations

import atexit
import gc
import io
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import TextIO

import click

from crftag.cli import signals
from crftag.cli.messages import print_error
from crftag.errors import CrftagError, SettingsError
from crftag.version import VERSION

# Each is `command` in the module of its name, imported only when it runs.
COMMANDS = {
    "train": "Train a model on annotated corpora.",
    "predict": "Tag sentences with a model.",
    "eval": "Score a model, or any tagger's output.",
    "compare": "Test whether two taggers differ significantly.",
    "check": "Show how a corpus is read, and list its problems.",
    "convert": "Change the format or label scheme of a corpus.",
    "template": "List the shipped templates, or print one.",
    "features": "Show the features that a template extracts.",
    "tune": "Search for the best penalties, or ablate template lines.",
    "inspect": "Show a model's settings and weights.",
    "explain": "Show why each label was chosen.",
    "import": "Convert a model of CRF++, Wapiti or CRFsuite.",
    "export": "Write a model for CRFsuite.",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = "import_" if cmd_name == "import" else cmd_name
        command: click.Command = import_module(f"crftag.cli.commands.{module}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


def _show_version(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        from crftag import kernels

        click.echo(f"crftag {VERSION}\nkernels: {kernels.name()}")
        context.exit()


@click.group(
    cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_version,
    help="Show the version and the kernels in use.",
)
def program() -> None:
    """Tag sequences with a linear-chain conditional random field."""


def run(arguments: list[str] | None = None) -> int:
    """Run one command and return its exit status."""
    try:
        # click would expand wildcards in every argument, as in `--unknown-label ?`.
        status = program.main(
            arguments, prog_name="crftag", standalone_mode=False, windows_expand_args=False
        )
        sys.stdout.flush()
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except (click.Abort, KeyboardInterrupt):
        return 130
    except CrftagError as error:
        print_error(str(error))
        return 2 if isinstance(error, SettingsError) else 1
    except MemoryError:
        print_error("out of memory. Use a smaller input, or allow the process more memory.")
        return 1
    except OSError as error:
        from crftag.files import is_broken_pipe

        if not is_broken_pipe(error):
            print_error(f"{error.filename or 'crftag'}: {error.strerror or error}")
        _discard(sys.stdout)
        return 1
    return status if isinstance(status, int) else 0


def _fill_closed_streams() -> None:
    """A daemon may start a command with these closed. Messages are then lost, and results fail."""
    for name, number, access in (("stdout", 1, os.O_RDONLY), ("stderr", 2, os.O_WRONLY)):
        if getattr(sys, name) is None:
            os.dup2(os.open(os.devnull, access), number)
            setattr(sys, name, open(number, "w", encoding="utf-8", closefd=False))  # noqa: SIM115


class _StandardError:
    """Drops messages that cannot be written, as after `2>&1 | head`, so that the work goes on."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> object:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError:
            _discard(self._stream)
        return len(text)


def _discard(stream: TextIO) -> None:
    """Send to nowhere what is still buffered, which Python would try to write again as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _exit_at_once(status: int | None) -> None:
    """Skip the freeing of every module and object, which takes a twentieth of a short run."""
    if status is not None:
        with suppress(OSError, ValueError):
            sys.stdout.flush()
        os._exit(status)


def main() -> None:
    _fill_closed_streams()
    # The kernels bring their own threads; BLAS's pool would only cost start-up time and memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    sys.stderr = _StandardError(sys.stderr)
    if sys.platform == "win32":  # Its shells leave the home folder to the program.
        homes = ("~/", "~\\")
        sys.argv = [os.path.expanduser(a) if a.startswith(homes) else a for a in sys.argv]
    # Nearly all objects are the imported modules', and searching them for cycles finds nothing.
    gc.set_threshold(200_000)
    status: int | None = None
    atexit.register(lambda: _exit_at_once(status))  # It runs after all that are registered later.
    try:
        with signals.handling(signals.terminate):
            status = run()
    except signals.Terminated as signalled:
        # Temporary files are gone, so end as the signal itself would have.
        os.kill(os.getpid(), *signalled.args)
        raise
    sys.exit(status)
