"""Advice that depends on the platform."""

import sys

import pytest

from crftag import kernels
from crftag.cli.messages import mention_slow_kernels


@pytest.mark.parametrize(
    ("platform", "advice"),
    [
        ("linux", "apt install gcc python3-dev"),
        ("darwin", "xcode-select --install"),
        ("win32", "winget install BrechtSanders.WinLibs"),
        ("freebsd14", "install GCC or Clang"),
    ],
)
def test_one_line_says_how_to_get_the_kernels(platform, advice, monkeypatch, capsys):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        patch.setattr(kernels, "COMPILED", False)
        patch.setattr(kernels, "REQUESTED", "")
        mention_slow_kernels()
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("Running on NumPy") and advice in line and "--no-cache-dir" in line


@pytest.mark.parametrize(("compiled", "requested"), [(True, ""), (False, "numpy")])
def test_nothing_is_said_of_the_kernels_that_were_wanted(compiled, requested, monkeypatch, capsys):
    monkeypatch.setattr(kernels, "COMPILED", compiled)
    monkeypatch.setattr(kernels, "REQUESTED", requested)
    mention_slow_kernels()
    assert capsys.readouterr().err == ""
