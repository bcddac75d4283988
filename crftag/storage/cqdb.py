"""CRFsuite's table of strings. Integers are little-endian uint32, and offsets count from its start.

A header and the places of 256 hash tables; records of id, length and the string with its NUL; the
tables, of (hash, record) slots; and the record of each id.
"""

from __future__ import annotations

import struct
from collections.abc import Sequence

import numpy as np

from crftag.kernels.arrays import Array, Strings, offsets_of, ranges
from crftag.storage.foreign import damaged

_HEADER = struct.Struct("<4s5I")  # magic, size, flags, byte order mark, strings, place of the ids
_RECORD = struct.Struct("<2I")
_MAGIC, _ORDER, _TABLES = b"CQDB", 0x62445371, 256
_RECORDS_FROM = _HEADER.size + 8 * _TABLES


def hashes_of(names: Sequence[bytes]) -> Array:
    """Return Jenkins' lookup3 (`hashlittle`, seed 0) of each name with its NUL."""
    lengths = np.fromiter(map(len, names), np.int64, len(names)) + 1
    sizes = -(-lengths // 12)
    padded = b"".join(name.ljust(12 * size, b"\0") for name, size in zip(names, sizes, strict=True))
    blocks, firsts = np.frombuffer(padded, "<u4").reshape(-1, 3), offsets_of(sizes)[:-1]
    state = np.tile((lengths + 0xDEADBEEF).astype(np.uint32), (3, 1)) + blocks[firsts].T
    longer, block = np.arange(len(names)), 1
    while len(longer := longer[sizes[longer] > block]):
        v = state[:, longer]
        for i, bits in enumerate((4, 6, 8, 16, 19, 4)):
            v[i % 3] = (v[i % 3] - v[(i + 2) % 3]) ^ _rotated(v[(i + 2) % 3], bits)
            v[(i + 2) % 3] += v[(i + 1) % 3]
        state[:, longer] = v + blocks[firsts[longer] + block].T
        block += 1
    for i, bits in enumerate((14, 11, 25, 16, 4, 14, 24)):
        other = state[(i + 1) % 3]
        state[(i + 2) % 3] = (state[(i + 2) % 3] ^ other) - _rotated(other, bits)
    hashes: Array = state[2]
    return hashes


def _rotated(words: Array, bits: int) -> Array:
    rotated: Array = (words << np.uint32(bits)) | (words >> np.uint32(32 - bits))
    return rotated


def words_at(data: bytes, places: Array) -> Array:
    """Return the integers that start at these bytes, which need not be aligned."""
    if len(places) and not 0 <= places.min() <= places.max() <= len(data) - 4:
        raise damaged("an offset points outside it")
    return np.ndarray(max(len(data) - 3, 0), "<u4", data, strides=(1,))[places].astype(np.int64)


def pack(names: Sequence[bytes]) -> bytes:
    """Return the table in which `names[i]` has id i."""
    records = [_RECORD.pack(id_, len(name) + 1) + name + b"\0" for id_, name in enumerate(names)]
    places = _RECORDS_FROM + offsets_of(list(map(len, records)))
    hashes = hashes_of(names)
    # CRFsuite infers the number of strings from that of the slots, so it must be just twice that.
    sizes = 2 * np.bincount(hashes % _TABLES, minlength=_TABLES)
    tables = [[0] * size for size in sizes.tolist()]
    for number, hashed in enumerate(hashes.tolist(), 1):
        table = tables[hashed % _TABLES]
        slot = (hashed >> 8) % len(table)
        while table[slot]:
            slot = (slot + 1) % len(table)
        table[slot] = number
    slots = np.array([number for table in tables for number in table], np.int64)
    entries = np.stack([np.append(0, hashes)[slots], np.append(0, places[:-1])[slots]], axis=1)
    starts = places[-1] + 8 * offsets_of(sizes)
    index = np.stack([starts[:-1] * (sizes > 0), sizes], axis=1)
    size = starts[-1] + 4 * len(names)
    header = _HEADER.pack(_MAGIC, size, 0, _ORDER, len(names), starts[-1] * bool(names))
    pieces = [array.astype("<u4").tobytes() for array in (index, entries, places[:-1])]
    return b"".join([header, pieces[0], *records, *pieces[1:]])


def unpack(data: bytes) -> list[bytes]:
    """Return the strings by id. The hashes are checked too, which shows damage to a string."""
    if len(data) < _RECORDS_FROM:
        raise damaged("a table of names is cut short")
    magic, _, _, order, count, ids = _HEADER.unpack_from(data)
    starts, sizes = words_at(data, np.arange(_HEADER.size, _RECORDS_FROM, 4)).reshape(-1, 2).T
    if (magic, order) != (_MAGIC, _ORDER) or not sizes.sum() == 2 * count <= len(data):
        raise damaged("the header of a table of names is inconsistent")
    places = words_at(data, ids + 4 * np.arange(count))
    lengths = words_at(data, places + 4)
    if (words_at(data, places) != np.arange(count)).any() or lengths.sum() > len(data):
        raise damaged("a table of names is out of order")
    names = Strings(data, places + _RECORD.size, places + _RECORD.size + lengths - 1).to_bytes()
    slots = np.repeat(starts, sizes) + 8 * ranges(np.zeros_like(sizes), sizes)
    records = words_at(data, slots + 4)
    stored = np.stack([records, words_at(data, slots)])[:, records > 0]
    wanted = np.stack([places, hashes_of(names)])
    if not np.array_equal(stored[:, stored[0].argsort()], wanted[:, places.argsort()]):
        raise damaged("a name does not match its hash")
    return names
