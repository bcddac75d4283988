"""Lexicons, word classes and word vectors, as a model stores them.

Each is a few arrays in which words are sorted hashes, so that loading a model builds nothing.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from crftag import kernels
from crftag.corpus.sentences import Sentences
from crftag.features.keys import keys_of
from crftag.features.operations.context import ContextFunction, FieldReader, TokenValues
from crftag.features.operations.values import Function, Values, encode_text
from crftag.features.spec import Field
from crftag.kernels.arrays import Array, Flags, Hashes, Offsets, offsets_of, ranges

MAX_ENTRY_WORDS = 50
_ROLES = "BIES"
# The type and dimensions of each table. `beginnings` has the keys of the entries' prefixes.
_LAYOUTS = {
    "keys": ("uint64", 1),
    "beginnings": ("uint64", 1),
    "classes": ("int32", 1),
    "names": ("uint8", 1),
    "vectors": ("float32", 2),
}


def word_keys(words: list[str]) -> Hashes:
    return keys_of(encode_text(words))


def extend(keys: Hashes, words: Hashes) -> Hashes:
    """Return the keys of entries that are one word longer. The empty entry has key 0."""
    return kernels.hashing.mix(keys + np.uint64(1)) + words


def search(keys: Hashes, wanted: Hashes) -> tuple[Flags, Offsets]:
    places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return keys[places] == wanted, places


def _matches(tables: Mapping[str, Array], wanted: Hashes) -> tuple[Offsets, Array]:
    """Return how many classes each key has, and those classes."""
    starts = np.searchsorted(tables["keys"], wanted)
    counts = np.searchsorted(tables["keys"], wanted, "right") - starts
    return counts, tables["classes"][ranges(starts, counts)]


def _class_names(tables: Mapping[str, Array]) -> list[str]:
    return tables["names"].tobytes().decode().split("\n")


def word_classes(field: Field) -> Function:
    names = _class_names(field.tables)

    def look_up(words: list[str]) -> Values:
        counts, classes = _matches(field.tables, word_keys(words))
        return Values([names[number] for number in classes.tolist()], counts)

    return look_up


def lexicon(field: Field) -> ContextFunction:
    """Give each token its role in every entry that covers it, such as `B-city`."""
    names = [f"-{name}" if name else "" for name in _class_names(field.tables)]
    width = len(_ROLES) * len(names)

    def token_values(sentences: Sentences, read: FieldReader) -> TokenValues:
        found = _roles(field.tables, sentences.offsets, *read(str(field.source))[:2], width)
        owners, codes = np.divmod(found, width)
        counts = np.bincount(owners, minlength=sentences.tokens)
        starts = offsets_of(counts)
        mix = kernels.hashing.mix
        keys = np.zeros(sentences.tokens, np.uint64)
        np.add.at(keys, owners, mix(mix(codes.astype(np.uint64) + np.uint64(1))))

        def values(tokens: Offsets) -> Values:
            chosen = codes[ranges(starts[tokens], counts[tokens])].tolist()
            return Values([_ROLES[code % 4] + names[code // 4] for code in chosen], counts[tokens])

        return TokenValues(keys, values)

    return token_values


def _roles(
    tables: Mapping[str, Array], offsets: Offsets, present: Flags, words: Hashes, width: int
) -> Offsets:
    """Return `token · width + 4 · class + role` for all matches, sorted and without repeats."""
    limits = np.repeat(offsets[1:], np.diff(offsets))
    starts, keys = np.arange(len(words)), np.zeros(len(words), np.uint64)
    found = [np.zeros(0, np.int64)]
    for size in range(1, MAX_ENTRY_WORDS + 1):
        active = starts + size <= limits[starts]
        active[active] = present[starts[active] + size - 1]
        starts = starts[active]
        keys = extend(keys[active], words[starts + size - 1])
        counts, classes = _matches(tables, keys)
        codes = np.repeat(starts, counts) * width + 4 * classes.astype(np.int64)
        roles = "S" if size == 1 else "B" + "I" * (size - 2) + "E"
        found += [codes + step * width + _ROLES.index(role) for step, role in enumerate(roles)]
        active = search(tables["beginnings"], keys)[0]
        starts, keys = starts[active], keys[active]
        if not len(starts):
            break
    return np.unique(np.concatenate(found))


def check_tables(field: Field) -> None:
    """Raise ValueError for stored tables that are inconsistent."""
    if not (tables := field.tables):
        return
    for name, table in tables.items():
        if (table.dtype.name, table.ndim) != _LAYOUTS[name] or not (table.size or name == "names"):
            raise ValueError(name)
    entries = tables["vectors" if "vectors" in tables else "classes"]
    if len(entries) != len(tables["keys"]) or (tables["keys"][1:] < tables["keys"][:-1]).any():
        raise ValueError("keys")
    low, high = (-np.inf, np.inf) if "vectors" in tables else (-1, len(_class_names(tables)))
    if not low < entries.min() <= entries.max() < high:
        raise ValueError("entries")
