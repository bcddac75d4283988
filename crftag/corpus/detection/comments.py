"""Telling a comment from a token that starts with `#`, and from a faulty row of such a token."""

from __future__ import annotations

from collections.abc import Sequence

from crftag.corpus.detection import clues
from crftag.corpus.detection.preview import Row, split
from crftag.corpus.layout import Layout

_KEYWORDS = ("newdoc", "newpar")


def look_of(labels: Sequence[str]) -> str:
    """Return what all the labels have in common: `spans`, `capitals` or nothing."""
    if clues.are_span_labels(labels):
        return "spans"
    capitals = any(map(str.isupper, labels)) and not any(map(clues.is_prose, labels))
    return "capitals" if capitals else ""


def is_comment(text: str, opens: bool, layout: Layout, look: str) -> bool:
    """opens: whether the line is above a sentence's first token. look: that of the labels."""
    if layout.number == 0 or (layout.label == 0 and look == "spans") or is_note(text):
        return True
    if layout.width == 1:
        return text.startswith("# ")
    fields, parts = split(text, layout.separator), split(text, " ")
    if len(fields) == layout.width:
        label = fields[-1 if layout.label is None else layout.label]
        remark = parts[0] in ("#", "##") or (len(parts) > 2 and all(map(clues.is_prose, parts[1:])))
        return opens and remark and not _may_be_label(label, look)
    if len(parts) == 1:
        return not text[1:].isalnum() and (opens or len(text) > 1)
    if look == "spans" and len(parts) <= layout.width + 1 and clues.is_span_label(parts[-1]):
        return False
    return opens or len(parts) > layout.width or (layout.separator == "\t" and "\t" not in text)


def is_note(text: str) -> bool:
    """Whether this is `# key = value`, or a comment that CoNLL-U defines."""
    words = text[1:].split(None, 3)
    if text[1:2] != " " or "\t" in text or not words:
        return False
    return words[0] in _KEYWORDS or "=" in words[1:3] or "=" in words[0][1:-1]


def _may_be_label(value: str, look: str) -> bool:
    if not look or clues.is_span_label(value) or clues.is_placeholder(value):
        return True
    return look == "capitals" and not clues.is_prose(value)


def tokens_among(hashed: Sequence[Row]) -> list[Row]:
    """Pick the tokens of a sentence that has no row without `#` to compare them with."""

    def is_token(row: Row) -> bool:
        if len(row.parts) == 1:
            return row.text[1:].isalnum() or row.text == "#"
        labelled = row.last.isupper() or clues.is_span_label(row.last)
        return row.tabbed or (labelled and len(row.parts) < 5 and not is_note(row.text))

    tokens = list(filter(is_token, hashed))
    return tokens if tokens and tokens[-1] is hashed[-1] else []
