"""Refusing to overwrite a corpus or a template with a model, a log or a report.

`crftag train -m train.conll dev.conll` is an easy mistake. A corpus is recognised by its first
lines and is not parsed, so that one with a bad row or in another encoding is protected too.
"""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice

from crftag.corpus.detection import heuristics
from crftag.corpus.detection.file_format import detect
from crftag.corpus.formats.table import Format
from crftag.corpus.layout import ReadOptions, ReadRequest
from crftag.corpus.source import opened
from crftag.errors import CrftagError, OutputError, SettingsError
from crftag.files import check_output, is_windows_device

_LINES, _CHARACTERS = 1000, 10_000
_MIN_ROWS = 5  # Fewer rows count as a corpus only if a column looks like labels.
_SECTION = r"""["']?(?:columns|fields|state|transition)["']? *:\s*(?:[-\[{#&]|\w+:|bias)"""
_TEMPLATE = rf"(?m)^(?: *|\{{.*?){_SECTION}|^[UBub*][^%\n]*%[xtmXTM]\["
_LIST_OF_TOKENS = r'"[^"]+"\s*:\s*\[\s*"'


def check_replaceable(path: str, product: str, option: str, inputs: Iterable[str] = ()) -> None:
    """Run `check_output`, and also refuse a file that holds a corpus or a template."""
    check_output(path, inputs)
    if not is_windows_device(path) and os.path.isfile(path) and (kind := _kind_of(path)):
        raise OutputError(
            f"this looks like a {kind}, and the {product} would replace it",
            f"{option} names the file to write: give it another name, or delete this file first.",
            path,
        )


def check_model_path(path: str, inputs: Iterable[str]) -> None:
    if path == "-":
        raise SettingsError("a model cannot go to standard output", "Give -m the name of a file.")
    check_replaceable(path, "model", "-m", inputs)


def _kind_of(path: str) -> str | None:
    from crftag.model.foreign.exchange import is_foreign

    if is_foreign(path):  # The text models of other tools contain their templates.
        return None
    with (
        suppress(CrftagError),
        opened(os.path.abspath(path), None, eager=False, errors="backslashreplace") as source,
    ):
        lines = [line[:_CHARACTERS] for line in islice(source.preview(), _LINES)]
        text = "\n".join(lines)
        if text.startswith("<!doctype html>"):
            return None
        if re.search(_TEMPLATE, text):
            return "template"
        form = detect(source, ReadRequest(ReadOptions(), (), "required", None, frozenset()))
        return "corpus" if _is_corpus(form, lines) else None
    return None


def _is_corpus(form: Format, lines: Sequence[str]) -> bool:
    lines = [line for line in lines if line and not line.startswith("# ")]
    if form.json:
        return any(re.search(_LIST_OF_TOKENS, line) for line in lines)
    if not form.delimited:
        return bool(lines)
    if heuristics.mostly(lines, lambda line: "\t" in line):  # Attribute lines differ in length.
        return _is_table([line.split("\t") for line in lines])
    rows = [re.split("[,;|]", line) if form.header_row else line.split() for line in lines]
    widths = Counter(map(len, rows))
    usual = max(widths, key=widths.__getitem__, default=0)
    regular = heuristics.mostly(rows, lambda row: len(row) == usual)
    return regular and _is_table([row for row in rows if len(row) == usual])


def _is_table(rows: Sequence[Sequence[str]]) -> bool:
    """Whether two columns vary, as words and labels do, in many rows or with tags among them."""
    columns = zip(*(row for row in rows if len(row) > 1), strict=False)
    varying = [column for column in columns if len(set(column)) > 1]
    tagged = any(
        heuristics.are_span_labels(each) or heuristics.mostly(each, str.isupper) for each in varying
    )
    return len(varying) > 1 and (tagged or len(set(map(tuple, rows))) >= _MIN_ROWS)
