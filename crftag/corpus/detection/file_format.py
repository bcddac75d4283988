"""Telling a file's format from its name and its first lines."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from itertools import islice

from crftag.corpus.detection import clues
from crftag.corpus.detection.dialect import MOST_TITLES, is_note, tokens_among
from crftag.corpus.detection.sample_rows import Row, rows_of
from crftag.corpus.layout import ReadRequest
from crftag.corpus.source import Source

_EXTENSIONS = {
    ".conllu": "conllu",
    ".conllup": "conllu",
    ".csv": "csv",
    ".json": "jsonl",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
}
_PROSE = ("segmented", "slash")
_LINES_OF_TEXT = 30


def detect(source: Source, request: ReadRequest) -> str:
    """For input to be tagged, look no further than the first sentence: a pipe may have no more."""
    if request.options.format != "auto":
        return request.options.format
    if request.options.tokenize:
        return "text"
    stem, extension = os.path.splitext(source.name.lower())
    if extension in (".gz", ".bz2", ".xz"):
        extension = os.path.splitext(stem)[1]
    by_name = _EXTENSIONS.get(extension)
    found = _by_content(source, by_name, request)
    if found is None and by_name is None and not request.tagging:
        lines = list(islice(filter(None, source.preview()), _LINES_OF_TEXT))
        if _is_slashed(lines):
            return "slash"
        if _is_segmented([text[:1000] for text in lines], source.name):
            return "segmented"
    return found or ("csv" if by_name == "csv" else "columns")


def _by_content(source: Source, by_name: str | None, request: ReadRequest) -> str | None:
    trained = request.trained.format if request.trained else None
    seen = 0
    hashed: list[Row] = []
    for row in rows_of(source, request):
        if row is None:
            if request.tagging and (seen or tokens_among(hashed)):
                break
        elif not seen and _is_hashed(row.text, trained, request):
            if "global.columns" in row.text[:20]:
                return "conllu"
            hashed.append(row)
        else:
            found = None if seen else _of_first_line(row.text, by_name, trained)
            seen += 1
            if (found := found or _of_header(row.text)) or seen > MOST_TITLES:
                return found
    return None if seen else by_name


def _is_hashed(text: str, trained: str | None, request: ReadRequest) -> bool:
    """Whether a line may be a comment. Where lines of text are expected, `#` may open one."""
    if trained not in _PROSE:
        return text.startswith("#")
    return text.startswith("# ") and (is_note(text) or not request.tagging)


def _of_first_line(text: str, by_name: str | None, trained: str | None) -> str | None:
    items, fields = text.split(None, 50)[:50], text.split("\t", 11)
    packed = "".join(items[:10])
    if by_name == "jsonl" or (packed.startswith(('{"', '[{"')) and '":' in packed):
        return "jsonl"
    cells = packed.replace(";", ",").split(",")
    if len(items) == 1 < len(cells) and (cells[-1] == "O" or cells[-1].startswith(("B-", "I-"))):
        return "csv"
    first = fields[0] == "1" or fields[0].startswith(("1-", "0."))
    if len(fields) == 10 and first and (clues.is_whole(fields[6]) or fields[6] == "_"):
        return "conllu"
    if by_name == "conllu" and text[0].isdigit() and len(items) >= 9:
        return "conllu"
    if trained == "crfsuite":
        return "crfsuite"
    if trained == "segmented" and by_name is None:
        return _of_segmenters_line(items, fields)
    return "slash" if (len(items) > 2 or trained == "slash") and _has_slashes(text) else None


def _of_segmenters_line(items: Sequence[str], fields: Sequence[str]) -> str:
    """Tell text from labelled characters, which probabilities or other paths may follow."""
    opening = ("B", "S")
    if items and all(item[-2:] in ("/B", "/M", "/E", "/S") for item in items):
        return "slash"
    row = 0 < len(items) < 4 and len("".join(items)) == len(items) and items[-1] in opening
    tabbed = len(fields) > 1 and any(field in opening for field in fields[:2])
    return "columns" if row or tabbed else "segmented"


def _has_slashes(text: str) -> bool:
    items = text.split(None, 50)[:50]
    return bool(items) and "\t" not in text.strip() and all("/" in item[1:-1] for item in items)


def _is_slashed(lines: Sequence[str]) -> bool:
    """Whether these are `word/TAG` lines, though the first is too short to tell, as a title is."""
    return clues.mostly(lines, _has_slashes) and any(" " in text.strip() for text in lines)


def _of_header(text: str) -> str | None:
    if len(text) > 2000:
        return None
    if text.startswith("sep=") and len(text) == 5:
        return "csv"
    if "\t" in text:
        names = text.split("\t")
        return "csv" if any(map(clues.is_sentence_name, names)) and clues.is_header(names) else None
    return "csv" if any(clues.is_header(text.split(mark)) for mark in ",;|") else None


def _is_segmented(lines: Sequence[str], name: str) -> bool:
    """Whether lines of all lengths hold short words in a script that is written without spaces."""
    if any("\t" in text for text in lines):
        return False
    letters = [char for text in lines for char in text if char.isalpha()]
    if not clues.mostly(letters, clues.is_unspaced):
        return False
    rows = [text.split() for text in lines if not text.startswith("#")]
    words = [word for row in rows for word in row]
    if not rows or clues.mostly(words, lambda word: "/" in word):
        return False
    commonest = max(Counter(map(len, rows)).values())
    labelled = all(row and row[-1] in ("B", "I", "M", "E", "S") for row in rows)
    named = ".seg" in os.path.basename(name) and not labelled
    ragged = commonest * 3 < len(rows) * 2 and len(words) > 3 * len(rows)
    return named or (ragged and len(letters) < 6 * len(words))
