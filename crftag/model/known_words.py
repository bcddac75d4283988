"""The words of the training corpus, which a model stores as sorted keys."""

from __future__ import annotations

import numpy as np

from crftag import kernels
from crftag.features.keys import keys_of
from crftag.features.operations.values import decode
from crftag.kernels.arrays import Flags, Hashes, Strings
from crftag.model.parameters import Parameters


def word_keys(words: Strings, normalize: bool) -> Hashes:
    """Return the key of each word as features see it: in NFC, if the template says so."""
    if not normalize or words.data.isascii():
        return keys_of(words)
    ids, distinct = kernels.text.intern(words)
    return keys_of(Strings.from_texts(decode(distinct, as_text=True)))[ids]


def are_known(words: Strings | None, model: Parameters) -> Flags | None:
    """Return whether each word occurred in training, or None if that is not known."""
    known = model.known_words
    if words is None or not len(known):
        return None
    keys = word_keys(words, model.switches.normalize)
    found: Flags = known.take(np.searchsorted(known, keys), mode="clip") == keys
    return found
