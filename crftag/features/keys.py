"""Features as 64-bit hashes of their names, and the hash table that numbers them."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from crftag import kernels
from crftag.errors import LimitError
from crftag.frozen import dataclass
from crftag.kernels.arrays import Array, Floats, Hashes, Ids, Offsets, Strings

MAX_KEYS = 1 << 30
# The table grows for this many keys at a time, so that a long run of repeats costs no memory.
_STEP = 1 << 16


def keys_of(names: Strings) -> Hashes:
    return kernels.hashing.hash_strings(names)


@dataclass(frozen=True, eq=False)
class Keys:
    """The features of T tokens: those of token t are `keys[offsets[t]:offsets[t + 1]]`.

    values: one for each key; None means all ones.
    names_at: returns the names of the keys at some positions.
    lines: returns for each key the index of its line in `Template.lines`.
    """

    offsets: Offsets
    keys: Hashes
    values: Floats | None
    names_at: Callable[[Array], Strings]
    lines: Callable[[], Ids]

    @staticmethod
    def from_names(offsets: Offsets, names: Strings, values: Floats | None = None) -> Keys:
        """Return the keys of features that the caller has named. They all count as line 0."""
        return Keys(
            np.ascontiguousarray(offsets, np.int64),
            keys_of(names),
            None if values is None else np.ascontiguousarray(values, np.float32),
            names.take,
            lambda: np.zeros(len(names), np.int32),
        )

    def names(self) -> Strings:
        return self.names_at(np.arange(len(self.keys)))


def slots_for(keys: Hashes, size: int) -> Ids:
    """Return the slots of a table in which `keys[r]` has row r."""
    slots = np.empty((size, 3), np.int32)
    if not kernels.hashing.fill(slots, keys):
        raise ValueError("two features have the same key")
    return slots


class KeyTable:
    """A hash table that numbers keys in order of first appearance."""

    def __init__(self, capacity: int = 0) -> None:
        self._slots = np.full((2 * capacity + 1, 3), -1, np.int32)
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def keys(self) -> Hashes:
        return kernels.hashing.keys_by_row(self._slots, self._count)

    def find(self, keys: Hashes) -> Ids:
        return kernels.hashing.find(self._slots, keys)

    def add(self, keys: Hashes) -> tuple[Ids, Offsets]:
        """Return each key's row, and the positions at which new keys first appear."""
        if len(keys) > _STEP:
            starts = range(0, len(keys), _STEP)
            steps = [(start, *self.add(keys[start : start + _STEP])) for start in starts]
            return (
                np.concatenate([rows for _, rows, _ in steps]),
                np.concatenate([new + start for start, _, new in steps]),
            )
        needed = self._count + len(keys)
        if needed > MAX_KEYS:
            raise LimitError(f"more than {MAX_KEYS:,} distinct features", "Use --hash-bits.")
        if 4 * needed >= 3 * len(self._slots):
            old_keys = self.keys()
            del self._slots  # The old table and the new need not fit in memory together.
            self._slots = slots_for(old_keys, 5 * needed // 2 + 1)
        rows, new = kernels.hashing.insert(self._slots, self._count, keys)
        self._count += len(new)
        return rows, new
