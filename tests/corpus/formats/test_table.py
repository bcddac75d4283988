"""The table of formats: an entry is all that a new format needs, and it is loaded lazily."""

import subprocess
import sys

import pytest

from crftag.corpus.formats.table import FORMATS, Format


def modules_after(code):
    command = [sys.executable, "-c", f"import sys; {code}; print(*sys.modules)"]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())


@pytest.mark.parametrize("command", ["predict", "convert", "check"])
def test_help_imports_no_numpy(command):
    modules = modules_after(f"from crftag.cli.main import run; run([{command!r}, '--help'])")
    assert "crftag.corpus.formats.table" in modules
    assert "numpy" not in modules


@pytest.mark.parametrize(
    ("name", "text"), [("columns", "a O\n"), ("jsonl", '{"tokens": ["a"], "labels": ["O"]}\n')]
)
def test_reading_imports_only_the_detected_format(tmp_path, name, text):
    path = tmp_path / "a.txt"
    path.write_text(text)
    modules = modules_after(f"from crftag.corpus.reading import read; list(read({str(path)!r}))")
    assert {each for each in FORMATS if f"crftag.corpus.formats.{each}" in modules} == {name}


def test_a_new_entry_is_detected_and_read(corpus, monkeypatch):
    def read(source, request):
        raise NotImplementedError(next(source.preview()))

    detect = {"first line": lambda probe: probe.text.startswith("<")}
    monkeypatch.setitem(FORMATS, "markup", Format("markup", "markup", read, detect=detect))
    with pytest.raises(NotImplementedError, match="<record>"):
        corpus("<record>\n")
    assert corpus("a O\n").layout.format == "columns"
