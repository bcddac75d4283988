"""Unicode normalisation in linear time."""

from __future__ import annotations

import unicodedata
from itertools import groupby
from typing import Literal

_LONG_WORD = 500


def nfc(text: str) -> str:
    return normalized("NFC", text)


def normalized(form: Literal["NFC", "NFD", "NFKC"], text: str) -> str:
    """Do as `unicodedata.normalize`, whose sorting of a run of combining marks is quadratic."""
    if text.isascii():
        return text
    if len(text) > _LONG_WORD and max(map(len, text.split()), default=0) > _LONG_WORD:
        decomposition: Literal["NFD", "NFKD"] = "NFKD" if form == "NFKC" else "NFD"
        parts = "".join(unicodedata.normalize(decomposition, char) for char in text)
        runs = groupby(parts, lambda char: not unicodedata.combining(char))
        text = "".join(char for _, run in runs for char in sorted(run, key=unicodedata.combining))
    return unicodedata.normalize(form, text)
