"""Whether a file is JSON of texts, and whether it can be parsed a line at a time."""

from __future__ import annotations

import re
from typing import Any, Literal

from crftag.corpus.detection import heuristics
from crftag.corpus.formats.table import Format
from crftag.corpus.layout import ReadRequest
from crftag.corpus.source import Source

# A value on each line, the items of an array, or values that may take several lines.
Shape = Literal["lines", "array", "values"]

_STRING = rb'"(?:[^"\\\n]|\\.)*'
_OBJECT = rb"\{\s*" + _STRING + rb'"\s*:'
# spaCy's pair. Its text may be longer than the start of the file that is looked at.
_PAIR = rb"\[\s*" + _STRING + rb'(?:"\s*,\s*\{|(?<=.{1000})\\?\Z)'
_UNDECIDED = rb"(?![^\0]*\n\s*\n)[\s\[{]*(?:" + _STRING + rb'(?:\\|"[\s,]*)?)?'


def shape_of(source: Source, known: bool) -> Shape | None:
    """Return None if the file does not open as JSON does. known: it is JSON all the same."""
    start = source.start(_is_undecided).lstrip()
    if not start.startswith((b"[", b"{")):
        return "lines" if known else None
    if re.match(_PAIR, start):
        return "values"
    if start.startswith(b"["):
        return "array" if known or re.match(rb"\[\s*(?:%b|%b)" % (_OBJECT, _PAIR), start) else None
    if not known and not re.match(_OBJECT, start):
        return None
    return "values" if re.match(rb"\{[ \t]*[\r\n]", start) else "lines"


def _is_undecided(start: bytes) -> bool:
    """A blank line decides, since on a pipe it may end a sentence that awaits its labels."""
    start = start.lstrip()
    return not start or (start[:1] in b"[{" and re.fullmatch(_UNDECIDED, start) is not None)


def holds_texts(source: Source, request: ReadRequest, named: Format | None) -> bool:
    """Whether this is JSON of texts. JSON Lines with a list of tokens is not, even with a text."""
    if request.options.chosen_format and not request.options.chosen_format.json:
        return False
    shape = shape_of(source, named is not None and named.json)
    if shape != "lines" or request.options.text_column is not None:
        return shape is not None
    if request.options.word_column is not None:
        return False
    import json

    for line in filter(None, source.preview()):
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            break
        if not isinstance(record, dict):
            break
        if [] not in (record.get("tokens"), record.get("words")):
            return _has_text(record) and not _is_read_as_tokens(record, request)
    return False


def _is_read_as_tokens(record: dict[str, Any], request: ReadRequest) -> bool:
    """crftag's own JSON Lines has both. Against gold texts, it is scored by its characters."""
    trained = request.trained
    by_character = request.labels == "predicted" and trained and trained.file_format.whole_texts
    if by_character and isinstance(record.get("text"), str) and "spans" in record:
        return False
    return has_tokens(record, trained.word_name if trained else None)


def has_tokens(record: dict[str, Any], word_name: str | None = None) -> bool:
    names = (*heuristics.WORD_NAMES, "sentence")
    return any(
        isinstance(value, list)
        and not any(isinstance(item, list | dict) for item in value[:1])
        and (key == word_name or key.lower() in names)
        for key, value in record.items()
    )


def _has_text(record: dict[str, Any]) -> bool:
    """Without a string or Label Studio's `data`, it may be tokens under an unusual key."""
    if "text" in record or isinstance(record.get("data"), str | dict):
        return True
    lists = [value for value in record.values() if isinstance(value, list) and value]
    strings = any(isinstance(value, str) for value in record.values())
    return strings and all(isinstance(value[0], list | dict) for value in lists)
