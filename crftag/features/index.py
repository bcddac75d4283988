"""From feature keys to rows of weights: built while training reads, then frozen."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from crftag import kernels
from crftag.errors import ModelError, SettingsError
from crftag.features.growable_array import GrowableArray
from crftag.features.keys import MAX_KEYS, Keys, KeyTable, keys_of, slots_for
from crftag.frozen import dataclass
from crftag.kernels.arrays import Array, Floats, Hashes, Ids, Offsets, Strings, narrowed, offsets_of
from crftag.kernels.batch import Rows

MAX_HASH_BITS = 30
LONGEST_PREFIX = 63  # that a stored name takes from the one before, which bounds their total size


class LazyArray(Protocol):
    @property
    def dtype(self) -> np.dtype[Any]: ...

    @property
    def ndim(self) -> int: ...

    def __len__(self) -> int: ...

    def __array__(self) -> Array: ...


def _bucket(keys: Hashes, bits: int | None) -> Hashes:
    keys = np.ascontiguousarray(keys, np.uint64)
    return keys if bits is None else kernels.hashing.mix(keys) >> np.uint64(64 - bits)


def _valid_bits(bits: object) -> bool:
    return bits is None or (type(bits) is int and 1 <= bits <= MAX_HASH_BITS)


def _strings(data: bytes, lengths: Array) -> Strings:
    offsets = offsets_of(lengths)
    return Strings(data, offsets[:-1], offsets[1:])


def _damaged() -> ModelError:
    return ModelError("the feature index is damaged", "Copy the model again, or retrain it.")


def _checked_names(data: LazyArray, stored_lengths: LazyArray) -> Strings:
    lengths = np.asarray(stored_lengths).astype(np.int64)
    if lengths.min(initial=0) < 0 or lengths.sum() != len(data):
        raise _damaged()
    return _strings(np.asarray(data).tobytes(), lengths)


def _without_prefixes(names: Strings) -> dict[str, Array]:
    """Return the sections in which each name lacks the start that it shares with the last."""
    data, starts = np.frombuffer(names.data, np.uint8), names.starts
    lengths, shared = names.ends - starts, np.zeros(len(names), np.uint8)
    rows = np.arange(1, len(names))
    for at in range(LONGEST_PREFIX):
        rows = rows[(lengths[rows] > at) & (lengths[rows - 1] > at)]
        rows = rows[data[starts[rows] + at] == data[starts[rows - 1] + at]]
        shared[rows] += 1
    tails = kernels.hashing.pack(Strings(names.data, starts + shared, names.ends))
    return {
        "names": np.frombuffer(tails, np.uint8),
        "name_lengths": narrowed(lengths - shared),
        "name_prefixes": shared,
    }


def _with_prefixes(tails: Strings, shared: Array, hash_bits: int | None) -> FeatureIndex:
    if shared.dtype != np.uint8 or shared.ndim != 1 or shared.max(initial=0) > LONGEST_PREFIX:
        raise _damaged()
    data = kernels.hashing.pack_with_prefixes(tails, shared)
    names = _strings(data, tails.ends - tails.starts + shared)
    lengths = (names.ends - names.starts).astype(np.int32)
    slots = _slots(_bucket(keys_of(names), hash_bits))
    return FeatureIndex(slots, np.frombuffer(data, np.uint8), lengths, hash_bits)


@dataclass(frozen=True, eq=False)
class FeatureIndex:
    """The features that a model knows. Its arrays may be mapped from a file, and are not copied.

    The names and their lengths may still be compressed. `np.asarray` gives them.
    With `hash_bits`, features in the same bucket share a row, which has the first one's name.
    """

    slots: Ids
    name_data: LazyArray
    name_lengths: LazyArray
    hash_bits: int | None = None

    @staticmethod
    def from_names(names: Strings, hash_bits: int | None = None) -> FeatureIndex:
        """Return the index in which `names[r]` has row r. Raises ValueError for a repeated name."""
        return _freeze(_bucket(keys_of(names), hash_bits), names, hash_bits)

    def __len__(self) -> int:
        return len(self.name_lengths)

    def find(self, keys: Hashes) -> Ids:
        """Return the row of each key, or -1."""
        return kernels.hashing.find(self.slots, _bucket(keys, self.hash_bits))

    def lookup(self, keys: Keys) -> Rows:
        """Return each token's rows, without the features that are unknown."""
        return self.rows_of(keys.offsets, keys.keys, keys.values)

    def rows_of(self, offsets: Offsets, keys: Hashes, values: Floats | None) -> Rows:
        buckets = _bucket(keys, self.hash_bits)
        return Rows(*kernels.hashing.look_up(self.slots, offsets, buckets, values))

    def names(self) -> Strings:
        return _checked_names(self.name_data, self.name_lengths)

    def keys(self) -> Hashes:
        """Return the key of each row's name."""
        return (
            keys_of(self.names())
            if self.hash_bits
            else kernels.hashing.keys_by_row(self.slots, len(self))
        )

    def select(self, order: Array) -> FeatureIndex:
        """Return the index whose row r is this one's row `order[r]`."""
        keys = kernels.hashing.keys_by_row(self.slots, len(self))[order]
        return _freeze(keys, self.names().take(order), self.hash_bits)

    def to_stored(self, form: str = "plain") -> tuple[dict[str, Any], dict[str, Any]]:
        """form: `plain` stores the table, `packed` its keys, and `compact` only the names."""
        header = {"hash_bits": self.hash_bits}
        if form == "compact":
            return header, _without_prefixes(self.names())
        lengths, sections = self.name_lengths, dict[str, Any](names=self.name_data)
        if form == "plain":
            sections["slots"] = self.slots
            lengths = np.asarray(lengths).astype(np.int32, copy=False)
        else:
            sections["keys"] = kernels.hashing.keys_by_row(self.slots, len(self))
            lengths = narrowed(lengths) if isinstance(lengths, np.ndarray) else lengths
        return header, {**sections, "name_lengths": lengths}

    @staticmethod
    def from_stored(header: Mapping[str, Any], sections: Mapping[str, Any]) -> FeatureIndex:
        """Rebuild an index, having checked that every probe ends and gives a row that exists."""
        try:
            bits, data, lengths = header["hash_bits"], sections["names"], sections["name_lengths"]
            if not (
                _valid_bits(bits)
                and lengths.dtype in (np.uint8, np.uint16, np.uint32, np.int32)
                and data.dtype == np.uint8
                and data.ndim == lengths.ndim == 1
                and len(lengths) <= MAX_KEYS
            ):
                raise _damaged()
            if "slots" in sections:
                slots = _checked_slots(sections["slots"], len(lengths))
            elif "keys" in sections:
                slots = _slots(sections["keys"].reshape(len(lengths)))
            else:
                return _with_prefixes(
                    _checked_names(data, lengths), sections["name_prefixes"], bits
                )
        except (KeyError, TypeError, ValueError):
            raise _damaged() from None
        return FeatureIndex(slots, data, lengths, bits)


def _checked_slots(stored: Array, rows: int) -> Ids:
    slots = np.ascontiguousarray(stored).reshape(-1, 3)
    fits = slots.dtype == np.int32 and rows < len(slots) <= 2 * MAX_KEYS
    if not (fits and kernels.hashing.is_sound(slots, rows)):
        raise _damaged()
    return slots


def _slots(keys: Hashes) -> Ids:
    return slots_for(keys.astype(np.uint64, casting="no", copy=False), 7 * len(keys) // 4 + 1)


def _freeze(keys: Hashes, names: Strings, hash_bits: int | None) -> FeatureIndex:
    return FeatureIndex(
        _slots(keys),
        np.frombuffer(kernels.hashing.pack(names), np.uint8),
        (names.ends - names.starts).astype(np.int32),
        hash_bits,
    )


class IndexBuilder:
    """Assigns rows to features in order of first appearance, and counts them."""

    def __init__(self, hash_bits: int | None = None) -> None:
        if not _valid_bits(hash_bits):
            raise SettingsError(f"--hash-bits must be a whole number from 1 to {MAX_HASH_BITS}")
        self.hash_bits = hash_bits
        self._table = KeyTable()
        self._counts = GrowableArray(np.zeros(0, np.int64))
        self._name_lengths = GrowableArray(np.zeros(0, np.int32))
        self._name_data: list[bytes] = []

    def __len__(self) -> int:
        return len(self._counts)

    @property
    def counts(self) -> Offsets:
        """How often each row has occurred."""
        return self._counts.view

    @property
    def collision_rate(self) -> float:
        """The expected fraction of features that collide: the fraction of buckets in use."""
        return 0.0 if self.hash_bits is None else len(self) / (1 << self.hash_bits)

    def add(self, keys: Keys) -> Rows:
        rows, new = self._table.add(_bucket(keys.keys, self.hash_bits))
        if len(new):
            names = keys.names_at(new)
            self._name_data.append(kernels.hashing.pack(names))
            self._name_lengths.extend(names.ends - names.starts)
            self._counts.extend(np.zeros(len(new), np.int64))
        kernels.hashing.tally(self._counts.view, rows)
        return Rows(keys.offsets, rows, keys.values)

    def close(self) -> None:
        """Free the table of keys and the room to grow. No feature can be added after this."""
        del self._table
        self._counts = GrowableArray(self._counts.view.copy())
        self._name_lengths = GrowableArray(self._name_lengths.view.copy())

    def names(self) -> Strings:
        self._name_data = [b"".join(self._name_data)]
        return _strings(self._name_data[0], self._name_lengths.view)

    def build(self, order: Array | None = None) -> FeatureIndex:
        """Return the index whose row r is this builder's row `order[r]`; by default, all rows."""
        chosen = slice(None) if order is None else order
        return FeatureIndex.from_names(self.names().take(chosen), self.hash_bits)
