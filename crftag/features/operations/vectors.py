"""The `vectors` operation: looking up words in a table that the model stores.

A plain table has sorted `keys` and their `vectors`. A standardised one has:

keys: (N) the sorted hashes of its words or word pieces.
rows: (N, 1) the row of each, or for pieces (N, 2) its rows at the start of a word and inside one.
vectors: (R, D) in 8 bits, and `steps`: (D) what 1 stands for in each dimension.
folds: whether its words are all in lower case, and whether they are all without accents.
common: the hashes of its commonest words in lower case, if it ranks them; they show its language.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from crftag.features.keys import keys_of
from crftag.features.operations import resources
from crftag.features.operations.values import DenseFunction, Words
from crftag.features.spec import Field, Slot
from crftag.kernels.arrays import Array, Flags, Floats, Offsets, Strings, offsets_of, ranges
from crftag.kernels.recipes import HERE
from crftag.normalization import normalized

PLACES = "-1..1"  # where --vectors reads the field
CONTEXT_WIDTH = 32  # the dimensions of a standardised vector that other tokens see
MAX_PIECE_BYTES = 24
MAX_WORD_BYTES = 64  # The rest of an unknown word is not split into pieces.


def is_standardized(field: Field) -> bool:
    return field.op == "vectors" and bool(field.options.get("standardize"))


def width(field: Field) -> int:
    return int(field.tables["vectors"].shape[1])


def width_at(field: Field, slot: Slot) -> int:
    """Return how many of a standardised field's dimensions a slot reads."""
    return (
        width(field)
        if (slot.anchor, slot.offset) == (HERE, 0)
        else min(width(field), CONTEXT_WIDTH)
    )


def token_vectors(field: Field) -> DenseFunction:
    def look_up(words: Words) -> Floats:
        vectors = np.zeros((len(words.distinct) + 1, width(field)), np.float32)
        vectors[:-1] = word_vectors(field, words.distinct)
        return vectors[words.ids]

    return look_up


def word_vectors(field: Field, words: list[str]) -> Floats:
    """Return (V, D): each word's vector, or zeros if it has none."""
    tables = field.tables
    if not is_standardized(field):
        known, places = resources.search(tables["keys"], resources.word_keys(words))
        return np.where(known[:, None], tables["vectors"][places], np.float32(0))
    rows = whole_word_rows(tables, words)
    vectors: Floats = tables["vectors"].take(rows, axis=0).astype(np.float32)
    if len(unknown := np.flatnonzero(rows < 0)):
        # Sums of small whole numbers are exact, so no word's vector depends on the others.
        sums, lengths = np.zeros((len(unknown), width(field)), np.float32), np.zeros(len(unknown))
        for pieces in split_words(tables, [words[at] for at in unknown.tolist()]):
            sizes = pieces.sizes.astype(np.float32)
            sums[pieces.words] += tables["vectors"].take(pieces.rows, axis=0) * sizes[:, None]
            lengths[pieces.words] += sizes
        vectors[unknown] = sums / np.maximum(lengths, 1).astype(np.float32)[:, None]
    vectors *= tables["steps"] * np.float32(field.options["scale"])
    return vectors


def without_accents(word: str) -> str:
    """Remove accents as uncased BERT does, which leaves other characters decomposed."""
    if word.isascii():
        return word
    return "".join(c for c in normalized("NFD", word) if unicodedata.category(c) != "Mn")


def _folded(tables: Mapping[str, Array], words: list[str]) -> list[str]:
    lower, plain = tables["folds"].tolist()
    words = [word.lower() for word in words] if lower else words
    return list(map(without_accents, words)) if plain else words


def _find(tables: Mapping[str, Array], words: Strings) -> tuple[Flags, Offsets]:
    return resources.search(tables["keys"], keys_of(words))


def whole_word_rows(tables: Mapping[str, Array], words: list[str]) -> Array:
    """Return the row of each word as written, else in lower case, capitalised or folded; or −1."""
    forms: list[Callable[[str], str]] = [str, str.lower, str.capitalize]
    if tables["folds"][1]:
        forms.append(lambda word: _folded(tables, [word])[0])
    rows, left = np.full(len(words), -1), np.arange(len(words))
    for form in forms:
        if not len(left):
            break
        known, places = _find(tables, Strings.from_texts([form(words[at]) for at in left.tolist()]))
        rows[left[known]] = tables["rows"][places[known], 0]
        left = left[~known]
    return rows


class WordPieces(NamedTuple):
    """At most one piece of each word: which word, its row and its length in bytes."""

    words: Offsets
    rows: Array
    sizes: Offsets


def split_words(tables: Mapping[str, Array], words: list[str]) -> list[WordPieces]:
    """Take the longest entry that starts each word, and so on. Bytes that start none are passed."""
    text = Strings.from_texts(_folded(tables, words))
    at, ends = text.starts.copy(), np.minimum(text.ends, text.starts + MAX_WORD_BYTES)
    found: list[WordPieces] = []
    active = np.flatnonzero(at < ends)
    while len(active):
        counts = np.minimum(ends[active] - at[active], MAX_PIECE_BYTES)
        sizes, starts = ranges(np.ones_like(counts), counts), at[active].repeat(counts)
        known, places = _find(tables, Strings(text.data, starts, starts + sizes))
        firsts = offsets_of(counts)[:-1]
        longest = np.maximum.reduceat(sizes * known, firsts)
        matched = longest > 0
        entries = places[(firsts + longest - 1)[matched]]
        rows = tables["rows"][entries, -1 if found else 0]
        found.append(WordPieces(active[matched], rows, longest[matched]))
        at[active] += np.maximum(longest, 1)
        active = active[at[active] < ends[active]]
    return found


def check(field: Field) -> None:
    if not is_standardized(field):
        resources.check_tables(field)
        return
    names = ("keys", "rows", "vectors", "steps", "folds")
    keys, rows, vectors, steps, folds = tables = [field.tables[name] for name in names]
    if not (
        [table.dtype.name for table in tables] == ["uint64", "int32", "int8", "float32", "bool"]
        and [table.ndim for table in tables] == [1, 2, 2, 1, 1]
        and rows.shape in ((len(keys), 1), (len(keys), 2))
        and (vectors.shape[1], len(folds)) == (len(steps), 2)
        and (field.tables["common"].dtype.name, field.tables["common"].ndim) == ("uint64", 1)
        and 0 <= rows.min() <= rows.max() < len(vectors)
        and 0 <= steps.min() <= steps.max() < 1e6
        and (keys[:-1] <= keys[1:]).all()
    ):
        raise ValueError("vectors")
