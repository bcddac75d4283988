"""A template as arrays: what the hashing kernels combine into keys and names."""

from __future__ import annotations

from typing import NamedTuple

from crftag.kernels.arrays import Array, Floats, Hashes, Ids, Offsets

# Where a slot counts its offset from.
HERE, FIRST, LAST = range(3)
# Positions outside the sentence are distinguished up to this distance.
REACH = 8
MAX_SLOTS = 32
MAX_KEYS_PER_TOKEN = 1 << 16


class Pieces(NamedTuple):
    """The V strings that names are made of, and C cells, each a run of them.

    A cell holds the values that one field has for one distinct token.

    hashes: (V, 2) H(s) and B^len(s).
    spans: (V, 2) where each starts and ends in `data`, which is of bytes.
    numbers: (V) the factor that each gives to a feature's value; None means all ones.
    cells: (C, 2) the first piece and how many there are. Even an empty cell names a piece.
    """

    hashes: Hashes
    spans: Ids
    data: Array
    numbers: Floats | None
    cells: Ids


class Recipes(NamedTuple):
    """R recipes for names. Each is a head, then a value and a tail for each of its slots.

    heads: (R) pieces.
    bounds: (R + 1) which slots each recipe has.
    slots: (N, 6) source, field, anchor, offset, outside, tail. Inside the sentence a slot reads
        the cell `Tokens.cells[source, position] + field`. At k places before the first token it
        reads `outside + k - 1`, and at k after the last `outside + REACH + k - 1`.
    """

    heads: Ids
    bounds: Ids
    slots: Ids


class Tokens(NamedTuple):
    """offsets: (S + 1) sentence boundaries. cells: (sources, T) the first cell of each token."""

    offsets: Offsets
    cells: Ids


class Padded(NamedTuple):
    """One source's cells, with ~k around each sentence for the k-th of a slot's outside cells.

    places: (T) where each token is. keys: for the window of cells that starts at each place.
    """

    cells: Ids
    places: Offsets
    keys: Hashes
