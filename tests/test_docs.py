"""The examples in the README and the manual run, and the links between the pages lead somewhere.

A page's `sh` and `python` blocks run in order, in a folder that holds a copy of data/, and its
`python` blocks share their variables. Each `yaml` block must be a template. `console` marks
commands that cannot run there, and `text` marks output.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent
from urllib.parse import unquote

import pytest

import crftag
from crftag.features.template.loading import parse_template
from tests.portable import needs_bash

ROOT = Path(__file__).resolve().parent.parent
PACKAGE = Path(crftag.__file__).parent
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
PAGES = sorted(
    {*MANUAL, *ROOT.glob("*.md"), *ROOT.glob("data/*.md"), *ROOT.glob("benchmarks/*.md")}
)
FENCE = re.compile(r"^( *)(```+)(\w*)[^\n]*\n(.*?)^\1\2 *$", re.MULTILINE | re.DOTALL)
MISSPELT = {"bash": "sh", "shell": "sh", "py": "python", "pycon": "python", "yml": "yaml"}


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def blocks(page):
    """Yield the language, the first line's number and the code of each fenced block."""
    text = page.read_text(encoding="utf-8")
    for match in FENCE.finditer(text):
        yield match[3], text.count("\n", 0, match.start(4)) + 1, dedent(match[4])


def run_examples(page):
    """Run a page's examples in the current folder."""
    variables = {"__name__": "__main__"}
    for language, line, code in blocks(page):
        assert language not in MISSPELT, f"{page}:{line}: write ```{MISSPELT[language]}"
        if language == "sh":
            done = subprocess.run(
                ["bash", "-ec", code],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=600,
            )
            said = done.stderr.decode(errors="replace")
            # A command that fails at the head of a pipe does not change the status.
            assert done.returncode == 0 and "Traceback" not in said, f"{page}:{line}:\n{code}{said}"
        elif language == "python":
            exec(compile("\n" * (line - 1) + code, str(page), "exec"), variables)
    # Templates come last, since they may name files that the examples make.
    for language, line, code in blocks(page):
        if language == "yaml":
            parse_template("\n" * (line - 1) + code, f"{page}.yaml")


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """Return the anchors that GitHub gives a page's headings."""
    found = set()
    for heading in re.findall(r"(?m)^#+ +(.*?) *$", prose(page)):
        anchor = re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
        numbered = (f"{anchor}-{number}" if number else anchor for number in range(len(found) + 1))
        found.add(next(name for name in numbered if name not in found))
    return found


def broken_links(page):
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    for link in map("".join, re.findall(r"\]\(([^)\s]+)|^\[[^]]+\]: *(\S+)", text, re.MULTILINE)):
        if not re.match(r"[a-z]+:", link):
            name, _, anchor = map(unquote, link.partition("#"))
            target = page.parent / name if name else page
            is_page = anchor and target.suffix == ".md"
            if not target.exists() or (is_page and anchor not in anchors(target)):
                yield link


@pytest.mark.parametrize("page", MANUAL, ids=name_of)
@needs_bash
def test_examples_run(page, data, tmp_path, monkeypatch):
    shutil.copytree(data, tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    run_examples(page)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_relative_links_lead_somewhere(page):
    assert list(broken_links(page)) == []


@pytest.mark.parametrize(
    ("language", "code"), [("sh", "false\ntrue"), ("python", "int('x')"), ("yaml", "stat: [bias]")]
)
@needs_bash
def test_a_broken_example_is_noticed(language, code, tmp_path):
    (page := tmp_path / "page.md").write_text(f"```{language}\n{code}\n```\n")
    with pytest.raises((AssertionError, ValueError)):
        run_examples(page)


def test_a_broken_link_is_noticed(tmp_path):
    (page := tmp_path / "page.md").write_text("# A `b`\n[x](#a-b) [y](page.md#c) [z](absent.md)\n")
    assert list(broken_links(page)) == ["page.md#c", "absent.md"]


def test_the_guide_to_the_code_names_files_that_exist():
    guide = FENCE.sub("", (ROOT / "docs/development.md").read_text(encoding="utf-8"))
    paths = re.findall(r"`([a-z][a-z_/]*(?:/|\.py|\.yaml))`", guide)
    assert len(paths) > 30
    folders = (PACKAGE, PACKAGE.parent, ROOT)
    assert [p for p in paths if not any((folder / p).exists() for folder in folders)] == []
