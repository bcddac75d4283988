"""Labels and column names in Unicode NFC, so that a decomposed copy of a corpus reads alike."""

from __future__ import annotations

import unicodedata
from collections.abc import Collection

from crftag import kernels
from crftag.kernels.arrays import Strings


def nfc(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def composed(labels: Strings, known: Collection[str] = ()) -> Strings:
    """Return the labels in NFC, but for those that a model knows as they are."""
    if labels.data.isascii():
        return labels
    ids, distinct = kernels.text.intern(labels)
    names = distinct.to_texts()
    plain = [name if name in known else nfc(name) for name in names]
    return labels if plain == names else Strings.from_texts(plain).take(ids)
