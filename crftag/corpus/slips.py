"""Slips in single values: mistyped labels, and text that was decoded wrongly."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher

from crftag import schemes
from crftag.display import counted, quoted

_HOW = {"label-case": "differs only in case or form from", "label-typo": "may be a typo for"}
_ATTACHED = {
    r"[a-z-]{2,12}:.+": "every word opens with a prefix",
    r"\D\d+|\d{2,}": "every word is a character and a number",
}


def in_labels(counts: Counter[str], scheme: str) -> Iterator[tuple[str, str, str]]:
    """Yield each suspect label, the kind of slip, and a message."""
    strangers = [] if scheme == "none" else schemes.strangers(list(counts), scheme)
    # A span label is judged by its type, so that a rare I-LOC is no typo for B-LOC.
    stems = {name: (schemes.parse(name, scheme) or ("", name))[1] for name in counts}
    totals: Counter[str] = Counter()
    for name, count in counts.items():
        totals[stems[name]] += count
    commonest: dict[str, str] = {}
    for name, count in counts.most_common():
        kind, like = "label-case", commonest.setdefault(_folded(name), name)
        if like == name:
            kind, stem = _meant(stems[name], totals)
            like = stem.join(name.rsplit(stems[name], 1)) if stem and stems[name] else ""
        label = f"the label {quoted(name)} ({counted(count, 'time')})"
        if like:
            yield name, kind, f"{label} {_HOW[kind]} {quoted(like)}"
        elif name in strangers:
            yield name, "label-typo", f"{label} is not one of {scheme.upper()}"


def _folded(label: str) -> str:
    folded = unicodedata.normalize("NFKC", label).casefold().replace("_", "-")
    return "".join(char for char in folded if unicodedata.category(char) not in ("Cf", "Zs"))


def _meant(stem: str, totals: Counter[str]) -> tuple[str, str]:
    """Return the kind of slip, and the much commoner label or type that a rare one resembles."""
    count = totals[stem]
    if stem == "0" and totals["O"] > count:
        return "label-typo", "O"
    # In a rich tag set, neighbours by one letter are the rule, and many of them are rare.
    for other, other_count in totals.most_common(60):
        if other_count > count and other != stem and _folded(other) == _folded(stem):
            return "label-case", other
        rare = count <= 5 and other_count >= 5 * count and len(totals) <= 60
        if rare and _is_slip(stem, other):
            return "label-typo", other
    return "", ""


def _is_slip(typed: str, meant: str) -> bool:
    """Whether one character is added, left out or changed, or two neighbours are swapped."""
    if len(meant) < 3 or len(typed) > 100 or abs(len(typed) - len(meant)) > 1:
        return False
    edits = [op for op in SequenceMatcher(None, typed, meant).get_opcodes() if op[0] != "equal"]
    if len(edits) == 1:
        _, start, stop, other_start, other_stop = edits[0]
        return max(stop - start, other_stop - other_start) == 1
    swaps = (
        typed[:at] + typed[at + 1] + typed[at] + typed[at + 2 :] for at in range(len(typed) - 1)
    )
    return meant in swaps


def in_words(words: Collection[str]) -> str:
    """Return what all the words carry that text to be tagged will lack, or nothing."""
    if len(words) >= 10 and not all(map(str.isdigit, words)):
        for pattern, what in _ATTACHED.items():
            if all(re.fullmatch(pattern, word) for word in words):
                return f"{what}, as in {quoted(next(iter(words)))}"
    return ""


def in_decoding(text: str) -> str:
    """Return why text that is not ASCII looks wrongly decoded, or nothing."""
    if "\ufffd" in text:
        return "it has a replacement character"
    for encoding in ("cp1252", "latin-1"):
        try:
            return f"it may be {quoted(text.encode(encoding).decode())}, read as {encoding}"
        except UnicodeError:
            continue
    return "it has a control character" if any("\x80" <= char <= "\x9f" for char in text) else ""
