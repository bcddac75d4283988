"""The words of the training corpus, which a model stores as sorted keys."""

from __future__ import annotations

import numpy as np

from crftag import kernels
from crftag.features.keys import keys_of
from crftag.kernels.arrays import Flags, Hashes, Strings
from crftag.model.parameters import Parameters
from crftag.normalization import nfc


def word_keys(words: Strings, normalize: bool) -> Hashes:
    """Return the key of each word as features see it: in NFC, if the template says so."""
    if not normalize or words.data.isascii():
        return keys_of(words)
    ids, distinct = kernels.text.intern(words)
    text = kernels.text.interleave([distinct, b"\n"], len(distinct)).decode(errors="surrogatepass")
    if nfc(text) != text:
        distinct = Strings.from_texts(map(nfc, distinct.to_texts()))
    return keys_of(distinct).take(ids)


def are_known(words: Strings | None, model: Parameters) -> Flags | None:
    """Return whether each word occurred in training, or None if that is not known."""
    known = model.known_words
    if words is None or not len(known):
        return None
    keys = word_keys(words, model.switches.normalize)
    found: Flags = known.take(np.searchsorted(known, keys), mode="clip") == keys
    return found
