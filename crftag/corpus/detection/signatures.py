"""The tests by which formats are detected. The table of formats says which is tried when."""

from __future__ import annotations

import os
import re
from collections import Counter
from typing import NamedTuple

from crftag.corpus.detection import heuristics
from crftag.corpus.formats.table import Format
from crftag.corpus.layout import ReadRequest
from crftag.corpus.source import Source
from crftag.files import sibling

_XML_PROLOGUE = rb"(?:<!--(?:(?!-->)[^\0])*-->\s*|<![A-Z][^>]*>\s*)*"
_ROOT_AND_RECORD = _XML_PROLOGUE + rb"<\w[^<>]*>\s*<\w[^<>]*>(?:\s*|[^<\n]*)<"
_ELEMENT_TEXT = rb">[^<>\n]+</"


class Probe(NamedTuple):
    """What a test is shown.

    candidate: the format being tested.
    lines: one line, or at the stage `sample` the first lines that are not blank.
    by_extension, trained: the formats of the file's extension and of the model's training corpus.
    tagging: whether the input may lack labels, so that plain text is no sign of them.
    """

    candidate: Format
    lines: list[str]
    file_name: str
    by_extension: Format | None
    trained: Format | None
    tagging: bool = False

    @property
    def text(self) -> str:
        return self.lines[0]

    @property
    def items(self) -> list[str]:
        return _items(self.text)


def _items(text: str) -> list[str]:
    return text.split(None, 50)[:50]


def has_extension(probe: Probe) -> bool:
    return probe.by_extension is probe.candidate


def was_trained_on(probe: Probe) -> bool:
    return probe.trained is probe.candidate


def is_json(probe: Probe) -> bool:
    packed = "".join(probe.items[:10])
    return has_extension(probe) or (packed.startswith(('{"', '[{"')) and '":' in packed)


def is_xml(source: Source, request: ReadRequest, named: Format | None) -> bool:
    """A token may look like a tag, and running text may start with some."""
    if request.options.chosen_format:
        return False
    running = request.options.raw and (request.tagging or request.options.unlabelled)
    start = source.start(lambda start: not running and _may_become_xml(start)).lstrip()
    if not start.startswith(b"<") or start.startswith(b"<?xml "):
        return start.startswith(b"<")
    if named is not None and named.name == "xml":
        return re.match(rb"<[^\s>]*>[ \t]+[^<\n]*\n", start) is None
    opens = re.match(_ROOT_AND_RECORD, start)
    return not running and opens is not None and re.search(_ELEMENT_TEXT, start) is not None


def _may_become_xml(start: bytes) -> bool:
    """A blank line decides, since on a pipe it may end a sentence that awaits its labels."""
    return start.lstrip()[:1] == b"<" and not re.search(rb"\n\s*\n|" + _ELEMENT_TEXT, start)


def is_webanno(probe: Probe) -> bool:
    return probe.text.startswith("#FORMAT=WebAnno TSV")


def is_brat_line(probe: Probe) -> bool:
    if has_extension(probe) and os.path.isfile(sibling(probe.file_name, ".txt")):
        return re.match(r"([A-Z#][A-Za-z]*\d\S*|\*)\s+\S+ \S|E\d+\t\S+:T", probe.text) is not None
    return re.match(r"T\d+\t\S+ \d+ \d+(;\d+ \d+)*\t", probe.text) is not None


def is_brat_text(probe: Probe) -> bool:
    is_text = bool(probe.lines) and not probe.tagging and probe.file_name.lower().endswith(".txt")
    return is_text and os.path.isfile(sibling(probe.file_name, ".ann"))


def is_csv_row(probe: Probe) -> bool:
    """Whether the line has no spaces, and ends with a comma or semicolon and an IOB label."""
    cells = "".join(probe.items).replace(";", ",").split(",")
    labelled = cells[-1] == "O" or cells[-1].startswith(("B-", "I-"))
    return len(probe.items) == 1 < len(cells) and labelled


def is_csv_header(probe: Probe) -> bool:
    text = probe.text
    if len(text) > 2000:
        return False
    if text.startswith("sep=") and len(text) == 5:
        return True
    if "\t" in text:
        names = text.split("\t")
        return any(map(heuristics.is_sentence_name, names)) and heuristics.is_header(names)
    return any(heuristics.is_header(text.split(delimiter)) for delimiter in ",;|")


def declares_columns(probe: Probe) -> bool:
    return "global.columns" in probe.text[:20]


def is_conllu_row(probe: Probe) -> bool:
    fields = probe.text.split("\t", 11)
    first = fields[0] == "1" or fields[0].startswith(("1-", "0."))
    if len(fields) == 10 and first and (heuristics.is_integer(fields[6]) or fields[6] == "_"):
        return True
    return has_extension(probe) and probe.text[0].isdigit() and len(probe.items) >= 9


def is_segmenter_input(probe: Probe) -> bool:
    return probe.trained is not None and probe.trained.segmented and probe.by_extension is None


def is_labelled_character(probe: Probe) -> bool:
    """Whether a segmenter is given a character and its label, perhaps with more columns."""
    items, fields = probe.items, probe.text.split("\t", 2)
    row = 0 < len(items) < 4 and len("".join(items)) == len(items) and items[-1] in ("B", "S")
    tabbed = len(fields) > 1 and any(field in ("B", "S") for field in fields[:2])
    return is_segmenter_input(probe) and (row or tabbed)


def is_slash_line(probe: Probe) -> bool:
    items = probe.items
    if is_segmenter_input(probe):
        return bool(items) and all(item[-2:] in ("/B", "/M", "/E", "/S") for item in items)
    return (len(items) > 2 or was_trained_on(probe)) and _has_slashes(probe.text)


def are_slash_lines(probe: Probe) -> bool:
    """This catches a file whose first line, such as a title, is too short to be conclusive."""
    spaced = any(" " in text.strip() for text in probe.lines)
    return probe.by_extension is None and spaced and heuristics.mostly(probe.lines, _has_slashes)


def _has_slashes(text: str) -> bool:
    items = _items(text)
    return bool(items) and "\t" not in text.strip() and all("/" in item[1:-1] for item in items)


def is_segmented_text(probe: Probe) -> bool:
    """Whether lines of varied length hold short words in a script that is written unspaced."""
    lines = [text[:1000] for text in probe.lines]
    if probe.tagging or probe.by_extension is not None or any("\t" in text for text in lines):
        return False
    letters = [char for text in lines for char in text if char.isalpha()]
    if not heuristics.mostly(letters, heuristics.is_unspaced):
        return False
    rows = [text.split() for text in lines if not text.startswith("#")]
    words = [word for row in rows for word in row]
    if not rows or heuristics.mostly(words, lambda word: "/" in word):
        return False
    commonest = max(Counter(map(len, rows)).values())
    labelled = all(row and row[-1] in ("B", "I", "M", "E", "S") for row in rows)
    named = ".seg" in os.path.basename(probe.file_name) and not labelled
    ragged = commonest * 3 < len(rows) * 2 and len(words) > 3 * len(rows)
    return named or (ragged and len(letters) < 6 * len(words))
