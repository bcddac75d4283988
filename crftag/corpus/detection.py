"""Telling a file's format from its name and its first lines."""

from __future__ import annotations

import os
from collections import Counter
from itertools import islice

from crftag.corpus import clues
from crftag.corpus.request import Request
from crftag.corpus.source import Source

_EXTENSIONS = {".conllu": "conllu", ".conllup": "conllu", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_HEADER_LINES = 6
_SEGMENTED_LINES = 30


def detect(source: Source, request: Request) -> str:
    """Look no further than the first sentence, which may be all that a pipe has yet."""
    if request.options.format != "auto":
        return request.options.format
    if request.options.tokenize:
        return "text"
    stem, extension = os.path.splitext(source.name.lower())
    if extension in (".gz", ".bz2", ".xz"):
        extension = os.path.splitext(stem)[1]
    trained = request.trained.format if request.trained else None
    if not request.tagging and _is_segmented(source):
        return "segmented"
    seen = 0
    for text in source.preview():
        if text.startswith("#") and "global.columns" in text[:20]:
            return "conllu"
        if not text:
            if seen and request.tagging:
                break
        elif seen or not text.startswith(("#", '"#')) or _is_raw(text, trained):
            found = (None if seen else _of_first_line(text, extension, trained)) or _of_header(text)
            seen += 1
            if found or seen == _HEADER_LINES:
                return found or _fallback(extension)
    return _EXTENSIONS.get(extension) or _fallback(extension)


def _is_segmented(source: Source) -> bool:
    """Whether lines of all lengths hold short words in a script that is written without spaces."""
    lines = [text for text in islice(source.preview(), _SEGMENTED_LINES) if text]
    if not lines or any(
        "\t" in text or ("/" in text[:20] and text.count("/") > 2) for text in lines[:3]
    ):
        return False
    rows = [text[:1000].split() for text in lines]
    letters = [char for row in rows for word in row for char in word if char.isalpha()]
    if sum(map(_is_unspaced, letters)) * 3 <= len(letters) * 2:
        return False
    words = sum(map(len, rows))
    commonest = max(Counter(map(len, rows)).values())
    ragged = commonest * 3 < len(rows) * 2 and words > 3 * len(rows)
    return ".seg" in os.path.basename(source.name) or (ragged and len(letters) < 6 * words)


def _is_unspaced(char: str) -> bool:
    """Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han."""
    return (
        "\u0e00" <= char <= "\u109f" or "\u1780" <= char <= "\u17ff" or "\u3040" <= char <= "\u9fff"
    )


def _fallback(extension: str) -> str:
    return "csv" if extension == ".csv" else "columns"


def _is_raw(text: str, trained: str | None) -> bool:
    return trained == "segmented" and not text.startswith("# ")


def _of_first_line(text: str, extension: str, trained: str | None) -> str | None:
    items = text.split(None, 50)[:50]
    if text.lstrip().startswith(("{", "[")) and (extension in (".jsonl", ".ndjson", ".json")):
        return "jsonl"
    if (
        text.lstrip(" {").startswith('"')
        and text.lstrip().startswith("{")
        and '":' in text.replace('" :', '":')
    ):
        return "jsonl"
    fields = text.split("\t", 11)
    first = fields[0] == "1" or fields[0].startswith(("1-", "0."))
    if len(fields) == 10 and first and (clues.is_whole(fields[6]) or fields[6] == "_"):
        return "conllu"
    if _EXTENSIONS.get(extension) == "conllu" and text[0].isdigit() and len(items) >= 9:
        return "conllu"
    if trained == "crfsuite":
        return "crfsuite"
    if trained == "segmented":
        one_label = len(items) == 1 and text in ("B", "S")
        row = 1 < len(items) < 4 and len(items[0]) == 1 and items[-1] in ("B", "S")
        return "columns" if row or one_label else "segmented"
    tagged = all(0 < item.rfind("/") < len(item) - 1 for item in items)
    if items and tagged and (len(items) > 2 or trained == "slash") and "\t" not in text.strip():
        return "slash"
    return None


def _of_header(text: str) -> str | None:
    if len(text) > 2000:
        return None
    if text.startswith("sep=") and len(text) == 5:
        return "csv"
    tabbed = text.split("\t")
    if len(tabbed) > 1:
        sentences = any(map(clues.is_sentence_name, tabbed))
        return "csv" if sentences and clues.is_header(tabbed) else None
    return "csv" if any(clues.is_header(text.split(mark)) for mark in ",;") else None
