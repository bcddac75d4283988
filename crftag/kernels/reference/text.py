"""Splitting lines into fields, joining fields into lines, and the values in feature names."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from crftag.kernels.arrays import Ids, Offsets, Strings, offsets_of

_MARK = b"\xef\xbb\xbf"
_PADDING = b" \t\x0b\x0c\x1a"


def _strings(data: bytes, bounds: list[tuple[int, int]]) -> Strings:
    starts, ends = np.array(bounds, np.int64).reshape(-1, 2).T
    return Strings(data, starts.copy(), ends.copy())


def split_lines(data: bytes) -> tuple[Offsets, Strings]:
    """Return the (N + 1) boundaries of the lines, and each line's content.

    A line ends at LF with any CRs before it, or at a CR that no LF follows. Its content lacks
    that end, trailing padding, and leading byte order marks, so that a blank line has none. A mark
    that a space or tab follows is a token, and stays.
    """
    bounds: list[tuple[int, int]] = []
    offsets = [0]
    for match in re.finditer(rb"([^\r\n]*)(\r*\n|\r+|\Z)", data):
        line, ending = match.groups()
        if not line and not ending:
            break
        start = match.start()
        end = start + len(line.rstrip(_PADDING))
        while data.startswith(_MARK, start, end):
            if start + 3 < end and data[start + 3] in b" \t":
                break
            start += 3
        bounds.append((start, end))
        if ending.endswith(b"\r"):
            bounds += [(place, place) for place in range(match.end(1) + 1, match.end())]
            offsets += range(match.end(1) + 1, match.end())
        offsets.append(match.end())
    return np.array(offsets, np.int64), _strings(data, bounds)


def split_fields(lines: Strings, tabs: bool, trim: bool = True) -> tuple[Offsets, Strings]:
    """Return the (N + 1) boundaries of each line's fields, and the fields. An empty line has none.

    With `tabs`, each tab ends a field, and `trim` drops the spaces around a field that holds more
    than spaces. Otherwise runs of spaces and tabs separate the fields.
    """
    bounds: list[tuple[int, int]] = []
    counts = []
    words = re.compile(rb"[^ \t]+")
    for start, line in zip(lines.starts.tolist(), lines.to_bytes(), strict=True):
        before = len(bounds)
        if not tabs:
            bounds += [(start + m.start(), start + m.end()) for m in words.finditer(line)]
        elif line:
            for field in line.split(b"\t"):
                kept = (field.strip(b" ") or field) if trim else field
                first = start + field.find(kept)
                bounds.append((first, first + len(kept)))
                start += len(field) + 1
        counts.append(len(bounds) - before)
    return offsets_of(counts), _strings(lines.data, bounds)


def intern(strings: Strings) -> tuple[Ids, Strings]:
    """Return each string's id, and the distinct strings in order of first appearance."""
    seen: dict[bytes, int] = {}
    ids = np.array([seen.setdefault(item, len(seen)) for item in strings.to_bytes()], np.int32)
    return ids, strings.take(np.unique(ids, return_index=True)[1])


def interleave(parts: Sequence[Strings | bytes], count: int) -> bytes:
    """Return string 0 of each part, then string 1 of each, and so on. Bytes are repeated."""
    columns = [[part] * count if isinstance(part, bytes) else part.to_bytes() for part in parts]
    if any(len(column) != count for column in columns):
        raise ValueError("the parts differ in length")
    return b"".join(piece for row in zip(*columns, strict=True) for piece in row)


def encode_values(texts: list[str]) -> Strings:
    r"""Return values as in a YAML template's features: UTF-8, with `\` and `&` escaped."""
    return Strings.from_texts(text.replace("\\", "\\\\").replace("&", "\\&") for text in texts)
