"""A model as the kernel of the short path takes it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from crftag.kernels.arrays import Flags, Floats, Ids
from crftag.kernels.lattice import Lattice
from crftag.kernels.recipes import Pieces, Recipes
from crftag.kernels.scans import Scan
from crftag.kernels.weights import Weights

MAX_TOKENS = 1000
MAX_TOKEN_BYTES = 1000

# Given a source and V of its values, returns for each of its fields a list of V texts, or the items
# and counts of its `Values`. A value is a token's text, a scan's number, or the piece that NEAREST
# has found.
FieldsOf: TypeAlias = Callable[[int, list[Any]], list[Any]]
# The type of a span, its first token, the token after it, and its probability.
TokenSpan: TypeAlias = tuple[str, int, int, float]


class Source(NamedTuple):
    """A column of the tokens or a scan of the sentence, and how many fields follow from it.

    marks: (M, 2) the earlier sources and their fields that must all have a value for the scan to
        count a token as marked. NEAREST finds the first piece of the first, or an empty piece.
    """

    origin: int | Scan
    fields: int
    marks: Ids


class Features(NamedTuple):
    """How to get from tokens, of some `columns` each, to their state scores.

    constants: the pieces and cells that the recipes name.
    parts: (P, 4) the end of each part's recipes, then the source, shift and width of the window
        of tokens from which its score follows. With a width of 0 it is not cached. A token's score
        is the sum of its parts, in order.
    slots, hash_bits: those of the feature index.
    max_values, max_bytes: how many values of sources to cache, and how much of the parts' scores.
    """

    columns: int
    sources: Sequence[Source]
    fields_of: FieldsOf
    constants: Pieces
    recipes: Recipes
    parts: Ids
    slots: Ids
    hash_bits: int | None
    weights: Weights
    max_values: int
    max_bytes: int


class Decoding(NamedTuple):
    """How to get from state scores to labels, through K states in rows of W.

    chain: a lattice of no sentences.
    learnt: (W) each state's label in the weights. mask: (W) is added to its score.
    bias: (W) is taken from its score when the path is chosen. beam: 0 for exact inference.
    reported: (K) each state's label in `names`. types: (K) its type in `type_names`, or −1.
    continues: (K, K) whether a state continues the span of the one before.
    joins: (P, 2) those of these pairs that are legal.
    """

    chain: Lattice
    learnt: Ids
    mask: Floats
    bias: Floats
    beam: int
    names: tuple[str, ...]
    reported: Ids
    type_names: tuple[str, ...]
    types: Ids
    continues: Flags
    joins: Ids
