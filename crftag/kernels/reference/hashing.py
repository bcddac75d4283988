"""Hashing strings, combining hashes into feature keys, and a table from keys to rows.

H(s) = Σ (s_i + 1) · B^(len(s) - 1 - i) mod 2^64, so that H(ab) = H(a) · B^len(b) + H(b).

A table is (N, 3) int32: the low and high half of a key, and its row, or -1 in an empty slot.
A key lies in the first free slot from its home onwards. At least one slot is always empty.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from crftag.kernels.arrays import Array, Floats, Hashes, Ids, Offsets, Strings, offsets_of, ranges
from crftag.kernels.recipes import MAX_KEYS_PER_TOKEN, REACH, Padded, Pieces, Recipes, Tokens

BASE = np.uint64(0x9E3779B97F4A7C15)
_MIXER = np.uint64(0xD6E8FEB86659FD93)
_HALF = np.uint64(32)


def hash_strings(strings: Strings) -> Hashes:
    """Return H(s) for each string."""
    return _with_powers(strings)[:, 0].copy()


def _with_powers(strings: Strings) -> Hashes:
    """Return (N, 2): H(s) and B^len(s)."""
    lengths = strings.ends - strings.starts
    powers = np.ones(lengths.max(initial=0) + 1, np.uint64)
    np.cumprod(np.full(len(powers) - 1, BASE), out=powers[1:])
    places = ranges(strings.starts, lengths)
    digits = np.frombuffer(strings.data, np.uint8)[places].astype(np.uint64) + np.uint64(1)
    sums = np.zeros(len(places) + 1, np.uint64)
    np.cumsum(digits * powers[np.repeat(strings.ends - 1, lengths) - places], out=sums[1:])
    return np.stack([np.diff(sums[offsets_of(lengths)]), powers[lengths]], axis=1)


def to_pieces(
    fields: Sequence[tuple[Strings, list[int] | Array | None]], count: int, first: int, shift: int
) -> Pieces:
    """Return what some tokens add to a pool that has `first` pieces and `shift` bytes.

    fields: the values of each, and how many of them each of the `count` tokens has (None: one).
    The pieces are in the order of the fields, and the cells in the order of the tokens.
    """
    data = b"".join(values.data for values, _ in fields)
    if max(first + sum(len(values) for values, _ in fields), shift + len(data)) >= 1 << 31:
        raise MemoryError
    hashes, spans, cells = [], [], np.empty((count, len(fields), 2), np.int32)
    for field, (values, given) in enumerate(fields):
        counts = np.ones(count, np.int64) if given is None else np.asarray(given, np.int64)
        if len(counts) != count or counts.sum() != len(values):
            raise ValueError("a field needs a count for each token, and as many values in all")
        hashes.append(_with_powers(values))
        spans.append(np.stack([values.starts, values.ends], axis=1).astype(np.int32) + shift)
        cells[:, field, 0] = (first + offsets_of(counts)[:-1]) * (counts > 0)
        cells[:, field, 1] = counts
        first, shift = first + len(values), shift + len(values.data)
    text = np.frombuffer(data, np.uint8)
    return Pieces(np.concatenate(hashes), np.concatenate(spans), text, None, cells.reshape(-1, 2))


def pack(strings: Strings) -> bytes:
    """Return the strings one after another."""
    return b"".join(strings.to_bytes())


def pack_with_prefixes(tails: Strings, shared: Array) -> bytes:
    """Like `pack`, where string i is `shared[i]` bytes of the one before it and then its tail."""
    whole = [b""]
    for tail, length in zip(tails.to_bytes(), shared.tolist(), strict=True):
        if length > len(whole[-1]):
            raise ValueError("a prefix is longer than the string before it")
        whole.append(whole[-1][:length] + tail)
    return b"".join(whole)


def mix(keys: Hashes) -> Hashes:
    """Spread every bit of each key over the high bits. Different keys stay different."""
    mixed: Hashes = (keys ^ (keys >> _HALF)) * _MIXER
    return mixed


def _homes(table: Ids, keys: Hashes) -> Offsets:
    return ((mix(keys) >> _HALF) * np.uint64(len(table)) >> _HALF).astype(np.int64)


def _halves(keys: Hashes) -> Ids:
    return np.stack([keys, keys >> _HALF], axis=1).astype(np.uint32).view(np.int32)


def find(table: Ids, keys: Hashes) -> Ids:
    """Return each key's row, or -1."""
    rows = np.full(len(keys), -1, np.int32)
    pending, places, halves = np.arange(len(keys)), _homes(table, keys), _halves(keys)
    while len(pending):
        slots = table[places]
        done = (slots[:, 2] < 0) | ((slots[:, 0] == halves[:, 0]) & (slots[:, 1] == halves[:, 1]))
        rows[pending[done]] = slots[done, 2]
        pending, places, halves = pending[~done], (places[~done] + 1) % len(table), halves[~done]
    return rows


def look_up(
    table: Ids, offsets: Offsets, keys: Hashes, values: Floats | None
) -> tuple[Offsets, Ids, Floats | None]:
    """Return the offsets, rows and values of each token's keys, without the unknown ones."""
    rows = find(table, keys)
    known = rows >= 0
    return offsets_of(known)[offsets], rows[known], None if values is None else values[known]


def insert(table: Ids, count: int, keys: Hashes) -> tuple[Ids, Offsets]:
    """Give new keys the rows from `count` on. Return each key's row, and where the new ones are.

    The table holds `count` keys and must have more free slots than there are `keys`.
    """
    if count + len(keys) >= len(table):
        raise ValueError("the table has no room")
    rows = find(table, keys)
    unknown = np.flatnonzero(rows < 0)
    new = unknown[np.sort(np.unique(keys[unknown], return_index=True)[1])]
    # Of keys that collide the lowest row takes the slot, as if inserted one at a time.
    places, pending = _homes(table, keys[new]), np.arange(len(new))
    while len(pending):
        owners = table[places[pending], 2] - count
        wins = (owners == -1 - count) | (owners > pending)
        ousted = np.unique(owners[wins & (owners >= 0)])
        claims = pending[wins]
        claims = claims[np.unique(places[claims], return_index=True)[1]]
        table[places[claims], 2] = claims + count
        pending = np.union1d(np.setdiff1d(pending, claims), ousted)
        places[pending] = (places[pending] + 1) % len(table)
    table[places, :2] = _halves(keys[new])
    rows[unknown] = find(table, keys[unknown])
    return rows, new


def fill(table: Ids, keys: Hashes) -> bool:
    """Overwrite the table so that `keys[r]` has row r. Return whether the keys were distinct."""
    table.fill(-1)
    return len(insert(table, 0, keys)[1]) == len(keys)


def keys_by_row(table: Ids, count: int) -> Hashes:
    """Return the key of each of the table's `count` rows."""
    low, high, rows = table[table[:, 2] >= 0].view(np.uint32).T.astype(np.uint64)
    keys = np.zeros(count, np.uint64)
    keys[rows] = high << _HALF | low
    return keys


def is_sound(table: Ids, count: int) -> bool:
    """Return whether the table holds `count` rows, each below `count`, and an empty slot."""
    rows = table[:, 2]
    return bool(rows.min() == -1 and rows.max() < count and np.count_nonzero(rows >= 0) == count)


def tally(counts: Offsets, rows: Ids) -> None:
    """Add one to the count of each row, as often as it occurs."""
    np.add.at(counts, rows, 1)


def latest(rows: Ids, wanted: Ids, count: int) -> Offsets:
    """Return for each t the last s < t with rows[s] = wanted[t], or -1.

    Rows are below `count`, and a negative one equals nothing.
    """
    last = [-1] * count
    found = []
    for place, (row, sought) in enumerate(zip(rows.tolist(), wanted.tolist(), strict=True)):
        found.append(last[sought] if sought >= 0 else -1)
        if row >= 0:
            last[row] = place
    return np.array(found, np.int64)


def combine(
    recipes: Recipes,
    pieces: Pieces,
    tokens: Tokens,
    expected: int = 0,
    parts: Offsets | None = None,
) -> tuple[Offsets, Hashes, Floats | None]:
    """Return the offsets, keys and values of every token's features.

    A recipe gives a key for each choice of one value from each slot, the last slot changing
    fastest. `expected` is a guess at the number of keys. Raises OverflowError, with the token as
    its argument, where one has too many.

    parts: (K + 1) boundaries among the recipes. The offsets are then those of each token's K parts.
    """
    offsets = offsets_of(_counts(recipes, pieces, tokens))
    keys = np.zeros(offsets[-1], np.uint64)
    values = None if pieces.numbers is None else np.ones(len(keys), np.float32)
    for _, places, chosen in _choices(recipes, pieces, tokens, offsets):
        key = np.zeros(len(places), np.uint64)
        for piece in chosen:
            key = key * pieces.hashes[piece, 1] + pieces.hashes[piece, 0]
            if values is not None and pieces.numbers is not None:
                with np.errstate(over="ignore", invalid="ignore"):
                    values[places] *= pieces.numbers[piece]
        keys[places] = key
    if parts is not None:
        counts = [_product(slots, len(offsets) - 1) for slots in _cells(recipes, pieces, tokens)]
        sums = [sum(counts[a:b], np.zeros_like(offsets[1:])) for a, b in pairwise(parts)]
        offsets = offsets_of(np.array(sums, np.int64).T.ravel())
    return offsets, keys, values


def pad(tokens: Tokens, source: int, before: int, after: int, width: int) -> Padded:
    """Put up to REACH outside cells on each side of each sentence, and hash each run of `width`."""
    offsets, left, right = tokens.offsets, np.arange(before), np.arange(after)
    moves = before + (before + after) * np.arange(len(offsets) - 1)
    places = np.repeat(moves, np.diff(offsets)) + np.arange(offsets[-1])
    cells = np.empty(len(places) + (before + after) * len(moves), np.int32)
    cells[places] = tokens.cells[source]
    cells[(offsets[:-1] + moves - 1)[:, None] - left] = ~left
    cells[(offsets[1:] + moves)[:, None] + right] = ~(REACH + right)
    keys = digits = cells.view(np.uint32).astype(np.uint64)
    for place in range(1, width):
        keys = keys[:-1] * BASE + digits[place:]
    return Padded(cells, places, keys)


def trace(recipes: Recipes, pieces: Pieces, tokens: Tokens, offsets: Offsets) -> Ids:
    """Return the recipe of each key of `combine`, whose offsets are given."""
    origins = np.zeros(offsets[-1], np.int32)
    for recipe, places, _ in _choices(recipes, pieces, tokens, offsets):
        origins[places] = recipe
    return origins


def spell(
    recipes: Recipes, pieces: Pieces, tokens: Tokens, offsets: Offsets, positions: Offsets
) -> Strings:
    """Return the names of the keys at these positions in the result of `combine`."""
    wanted = np.zeros(offsets[-1], bool)
    wanted[positions] = True
    texts = Strings(pieces.data.tobytes(), *pieces.spans.T.astype(np.int64))
    names: dict[int, bytes] = {}
    for _, places, parts in _choices(recipes, pieces, tokens, offsets):
        chosen = wanted[places]
        spelt = zip(*(texts.take(part[chosen]).to_bytes() for part in parts), strict=True)
        names.update(zip(places[chosen].tolist(), map(b"".join, spelt), strict=True))
    return Strings.from_bytes([names[position] for position in positions.tolist()])


def _cells(recipes: Recipes, pieces: Pieces, tokens: Tokens) -> Iterator[list[tuple[Ids, int]]]:
    """Yield for each recipe, for each slot, the (T, 2) cells that it reads and its tail."""
    lengths = np.diff(tokens.offsets)
    first, last = (
        np.repeat(tokens.offsets[:-1], lengths),
        np.repeat(tokens.offsets[1:] - 1, lengths),
    )
    anchors = (np.arange(len(first)), first, last)

    def read(source: int, field: int, anchor: int, offset: int, outside: int) -> Ids:
        at = anchors[anchor] + offset
        cells = tokens.cells[source][np.clip(at, first, last)] + field
        cells = np.where(at < first, outside + np.minimum(first - at, REACH) - 1, cells)
        cells = np.where(at > last, outside + REACH + np.minimum(at - last, REACH) - 1, cells)
        runs: Ids = pieces.cells[cells]
        return runs

    for start, end in zip(recipes.bounds[:-1], recipes.bounds[1:], strict=True):
        yield [(read(*slot[:5]), slot[5]) for slot in recipes.slots[start:end].tolist()]


def _product(slots: list[tuple[Ids, int]], length: int) -> Offsets:
    counts = np.ones(length, np.int64)
    for cells, _ in slots:
        counts = np.minimum(counts * cells[:, 1], MAX_KEYS_PER_TOKEN + 1)
    return counts


def _counts(recipes: Recipes, pieces: Pieces, tokens: Tokens) -> Offsets:
    counts = np.zeros(tokens.offsets[-1], np.int64)
    for slots in _cells(recipes, pieces, tokens):
        counts += _product(slots, len(counts))
    if (counts > MAX_KEYS_PER_TOKEN).any():
        raise OverflowError(int(np.argmax(counts > MAX_KEYS_PER_TOKEN)))
    return counts


def _choices(
    recipes: Recipes, pieces: Pieces, tokens: Tokens, offsets: Offsets
) -> Iterator[tuple[int, Offsets, list[Array]]]:
    """Yield each recipe, the positions of its keys, and the pieces of their names, in order."""
    cursors = offsets[:-1].copy()
    for recipe, slots in enumerate(_cells(recipes, pieces, tokens)):
        counts = _product(slots, len(cursors))
        places = ranges(cursors, counts)
        owners = np.repeat(np.arange(len(cursors)), counts)
        choice = places - cursors[owners]
        parts: list[Array] = []
        for cells, tail in reversed(slots):
            choice, value = np.divmod(choice, cells[owners, 1])
            parts += [np.full(len(places), tail), cells[owners, 0] + value]
        yield recipe, places, [np.full(len(places), recipes.heads[recipe]), *reversed(parts)]
        cursors += counts
