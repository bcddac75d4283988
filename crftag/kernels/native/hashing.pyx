"""The C twin of reference/hashing.py."""

from cpython.bytes cimport PyBytes_AsString, PyBytes_FromStringAndSize
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint64_t

from crftag.kernels.native.buffers cimport f32, i32, i64, u8, u64

import numpy as np

from crftag.kernels import arrays
from crftag.kernels.recipes import Padded, Pieces


cdef extern from "hashing.h" nogil:
    ctypedef struct Strings:
        const uint8_t *data
        const int64_t *starts
        const int64_t *ends
        int64_t count
    ctypedef struct Hash:
        pass
    ctypedef struct Entry
    ctypedef struct Cell:
        pass
    ctypedef struct Span:
        pass
    ctypedef struct Slot
    ctypedef struct Draft:
        pass
    ctypedef struct Names:
        uint8_t *data
        int64_t room
    ctypedef struct Table:
        Entry *entries
        int64_t size
    ctypedef struct Extraction:
        int64_t recipes, sentences, tokens
        const int32_t *heads
        const int32_t *bounds
        const Slot *slots
        const Hash *hashes
        const Span *spans
        const uint8_t *data
        const float *numbers
        const Cell *cells
        const int64_t *offsets
        const int32_t *token_cells

    int64_t total_length(Strings, int64_t)
    void hash_all(Strings, uint64_t *)
    void store_pieces(Strings, int32_t, Hash *, Span *)
    int64_t store_cells(const int64_t *, int64_t, int32_t, int64_t, Cell *)
    void pack_all(Strings, uint8_t *)
    bint restore_prefixes(Strings, const uint8_t *, uint8_t *)
    void mix_all(const uint64_t *, int64_t, uint64_t *)
    void find_all(Table, const uint64_t *, int64_t, int32_t *)
    int64_t insert_all(Table, int32_t, const uint64_t *, int64_t, int32_t *, int64_t *)
    bint fill_table(Table, const uint64_t *, int32_t)
    void list_keys_by_row(Table, int64_t, uint64_t *)
    int64_t drop_unknown(const int64_t *, int64_t, int32_t *, const float *, int64_t *, float *)
    bint holds_rows(Table, int64_t)
    bint tally_all(int64_t *, int64_t, const int32_t *, int64_t)
    void find_latest(const int32_t *, const int32_t *, int64_t, int64_t *, int64_t *)
    int64_t combine_all(
        const Extraction *, Draft *, const int64_t *, int64_t, int64_t, int64_t *, uint64_t *,
        float *
    )
    void trace_all(const Extraction *, int32_t *)
    void pad_all(const int64_t *, int64_t, const int32_t *, int32_t, int32_t, int32_t *, int64_t *)
    void hash_windows(const int32_t *, int64_t, int64_t, uint64_t *)
    void spell_all(const Extraction *, const int64_t *, const int64_t *, int64_t, int64_t *, Names)


cdef class _Checked:
    """Strings that lie within their data. Holds the contiguous arrays that `view` points into."""

    cdef Strings view
    cdef int64_t length
    cdef object starts, ends

    def __init__(self, strings):
        self.starts = np.ascontiguousarray(strings.starts, np.int64)
        self.ends = np.ascontiguousarray(strings.ends, np.int64)
        if len(self.starts) != len(self.ends):
            raise ValueError("strings need as many ends as starts")
        self.view = Strings(u8(strings.data), i64(self.starts), i64(self.ends), len(self.starts))
        self.length = total_length(self.view, len(strings.data))
        if self.length < 0:
            raise ValueError("a string lies outside its data")


cdef Table _table(table, bint writable=False) except *:
    if table.shape[1:] != (3,) or not len(table):
        raise ValueError("a table has at least one slot of three numbers")
    return Table(<Entry *>i32(table, writable), len(table))


cdef int _check_offsets(offsets, int64_t total) except -1:
    cdef const int64_t *bounds = i64(offsets)
    cdef int64_t i, count = len(offsets)
    cdef bint fits = count > 0 and bounds[0] == 0 and bounds[count - 1] == total
    for i in range(1, count):
        fits &= bounds[i - 1] <= bounds[i]
    if not fits:
        raise ValueError("offsets must rise from 0 to the number of items")
    return 0


cdef Extraction _extraction(recipes, pieces, tokens) except *:
    cdef Extraction job
    job.recipes, job.heads, job.bounds = len(recipes.heads), i32(recipes.heads), i32(recipes.bounds)
    job.slots = <Slot *>i32(recipes.slots)
    job.hashes, job.spans = <Hash *>u64(pieces.hashes), <Span *>i32(pieces.spans)
    job.data, job.numbers = u8(pieces.data), f32(pieces.numbers)
    job.cells = <Cell *>i32(pieces.cells)
    job.sentences, job.tokens = len(tokens.offsets) - 1, tokens.cells.shape[1]
    job.offsets, job.token_cells = i64(tokens.offsets), i32(tokens.cells)
    _check_offsets(tokens.offsets, job.tokens)
    return job


def hash_strings(strings):
    cdef _Checked checked = _Checked(strings)
    hashes = np.empty(checked.view.count, np.uint64)
    cdef uint64_t *out = u64(hashes, True)
    with nogil:
        hash_all(checked.view, out)
    return hashes


def to_pieces(fields, int64_t count, int32_t first, int32_t shift):
    cdef _Checked checked
    cdef int64_t at = 0, field, width = len(fields)
    total = sum([len(values.starts) for values, _ in fields])
    data = b"".join([values.data for values, _ in fields])
    if max(first + total, shift + len(data)) > INT32_MAX:
        raise MemoryError
    hashes, spans = np.empty((total, 2), np.uint64), np.empty((total, 2), np.int32)
    cells = np.empty((count * width, 2), np.int32)
    cdef Hash *out_hashes = <Hash *>u64(hashes, True)
    cdef Span *out_spans = <Span *>i32(spans, True)
    cdef Cell *out_cells = <Cell *>i32(cells, True)
    for field, (values, counts) in enumerate(fields):
        checked = _Checked(values)
        if counts is not None:
            counts = np.ascontiguousarray(counts, np.int64)
        if (counts is not None and len(counts) != count) or checked.view.count != store_cells(
            i64(counts), count, first + at, width, out_cells + field
        ):
            raise ValueError("a field needs a count for each token, and as many values in all")
        store_pieces(checked.view, shift, out_hashes + at, out_spans + at)
        at += checked.view.count
        shift += len(values.data)
    return Pieces(hashes, spans, np.frombuffer(data, np.uint8), None, cells)


def pack(strings):
    cdef _Checked checked = _Checked(strings)
    packed = PyBytes_FromStringAndSize(NULL, checked.length)
    cdef uint8_t *out = <uint8_t *>PyBytes_AsString(packed)
    with nogil:
        pack_all(checked.view, out)
    return packed


def pack_with_prefixes(tails, shared):
    cdef _Checked checked = _Checked(tails)
    if len(shared) != checked.view.count:
        raise ValueError("there must be a prefix for each string")
    packed = PyBytes_FromStringAndSize(NULL, checked.length + int(shared.sum(dtype=np.int64)))
    if not restore_prefixes(checked.view, u8(shared), <uint8_t *>PyBytes_AsString(packed)):
        raise ValueError("a prefix is longer than the string before it")
    return packed


def mix(keys):
    mixed = np.empty(len(keys), np.uint64)
    mix_all(u64(keys), len(keys), u64(mixed, True))
    return mixed


def find(table, keys):
    cdef Table entries = _table(table)
    cdef int64_t count = len(keys)
    rows = np.empty(count, np.int32)
    cdef const uint64_t *wanted = u64(keys)
    cdef int32_t *out = i32(rows, True)
    with nogil:
        find_all(entries, wanted, count, out)
    return rows


def look_up(table, offsets, keys, values):
    _check_offsets(offsets, len(keys))
    if values is not None and len(values) != len(keys):
        raise ValueError("there must be a value for each key")
    rows = find(table, keys)
    kept_offsets = np.empty(len(offsets), np.int64)
    kept_values = None if values is None else np.empty(len(keys), np.float32)
    cdef int64_t kept, tokens = len(offsets) - 1
    cdef const int64_t *bounds = i64(offsets)
    cdef const float *numbers = f32(values)
    cdef int32_t *found = i32(rows, True)
    cdef int64_t *out_bounds = i64(kept_offsets, True)
    cdef float *out_numbers = f32(kept_values, True)
    with nogil:
        kept = drop_unknown(bounds, tokens, found, numbers, out_bounds, out_numbers)
    return kept_offsets, rows[:kept], None if values is None else kept_values[:kept]


def insert(table, int32_t count, keys):
    cdef Table entries = _table(table, True)
    cdef int64_t added, length = len(keys)
    if count + length >= entries.size:
        raise ValueError("the table has no room")
    rows, new = np.empty(length, np.int32), np.empty(length, np.int64)
    cdef const uint64_t *wanted = u64(keys)
    cdef int32_t *out_rows = i32(rows, True)
    cdef int64_t *out_new = i64(new, True)
    with nogil:
        added = insert_all(entries, count, wanted, length, out_rows, out_new)
    return rows, new[:added]


def fill(table, keys):
    cdef Table entries = _table(table, True)
    cdef int32_t count = len(keys)
    if count >= entries.size:
        raise ValueError("the table has no room")
    cdef const uint64_t *given = u64(keys)
    cdef bint distinct
    table.fill(-1)
    with nogil:
        distinct = fill_table(entries, given, count)
    return distinct


def keys_by_row(table, count):
    keys = np.zeros(count + 1, np.uint64)
    list_keys_by_row(_table(table), len(keys) - 1, u64(keys, True))
    return keys[:count]


def is_sound(table, int64_t count):
    return bool(holds_rows(_table(table), count))


def tally(counts, rows):
    if not tally_all(i64(counts, True), len(counts), i32(rows), len(rows)):
        raise IndexError("a row has no count")


def latest(rows, wanted, count):
    if len(rows) != len(wanted) or max(rows.max(initial=-1), wanted.max(initial=-1)) >= count:
        raise ValueError("rows must be below their count, with one wanted for each")
    last, found = np.full(count, -1, np.int64), np.empty(len(rows), np.int64)
    find_latest(i32(rows), i32(wanted), len(rows), i64(last, True), i64(found, True))
    return found


def combine(recipes, pieces, tokens, int64_t expected=0, parts=None):
    cdef Extraction job = _extraction(recipes, pieces, tokens)
    cdef int64_t[2] whole = [0, job.recipes]
    cdef const int64_t *bounds = whole
    cdef int64_t count = 1
    if parts is not None:
        _check_offsets(parts, job.recipes)
        bounds, count = i64(parts), len(parts) - 1
    offsets = np.empty(job.tokens * count + 1, np.int64)
    keys = np.empty(expected, np.uint64)
    values = None if pieces.numbers is None else np.empty(expected, np.float32)
    scratch = np.empty(job.recipes * sizeof(Draft) // 8, np.uint64)
    cdef Draft *drafts = <Draft *>u64(scratch, True)
    cdef int64_t total
    cdef int64_t *out_offsets = i64(offsets, True)
    cdef uint64_t *out_keys = u64(keys, True)
    cdef float *out_values = f32(values, True)
    with nogil:
        total = combine_all(
            &job, drafts, bounds, count, expected, out_offsets, out_keys, out_values
        )
    if total < 0:
        raise OverflowError(-1 - total)
    if total > expected:
        del keys, values
        return combine(recipes, pieces, tokens, total, parts)
    return offsets, keys[:total], None if values is None else values[:total]


def pad(tokens, source, int32_t before, int32_t after, int64_t width):
    own = tokens.cells[source]
    _check_offsets(tokens.offsets, len(own))
    if min(before, after, width - 1) < 0:
        raise ValueError("padding cannot be negative, nor a window empty")
    cdef int64_t sentences = len(tokens.offsets) - 1
    cells = np.empty(len(own) + (before + after) * sentences, np.int32)
    places = np.empty(len(own), np.int64)
    keys = np.empty(max(len(cells) - width + 1, 0), np.uint64)
    cdef int32_t *padded = i32(cells, True)
    pad_all(i64(tokens.offsets), sentences, i32(own), before, after, padded, i64(places, True))
    hash_windows(padded, len(keys), width, u64(keys, True))
    return Padded(cells, places, keys)


def trace(recipes, pieces, tokens, offsets):
    cdef Extraction job = _extraction(recipes, pieces, tokens)
    origins = np.empty(offsets[job.tokens], np.int32)
    cdef int32_t *out = i32(origins, True)
    with nogil:
        trace_all(&job, out)
    return origins


def spell(recipes, pieces, tokens, offsets, positions):
    cdef Extraction job = _extraction(recipes, pieces, tokens)
    cdef int64_t count = len(positions)
    if count and not 0 <= positions.min() <= positions.max() < offsets[job.tokens]:
        raise IndexError("there is no key at that position")
    bounds = np.empty(count + 1, np.int64)
    cdef const int64_t *key_offsets = i64(offsets)
    cdef const int64_t *wanted = i64(positions)
    cdef int64_t *out_bounds = i64(bounds, True)
    cdef Names out
    # A guess at the room, and if that was short, the exact size.
    out_bounds[count] = 64 * count
    while True:
        names = np.empty(out_bounds[count], np.uint8)
        out = Names(u8(names, True), len(names))
        with nogil:
            spell_all(&job, key_offsets, wanted, count, out_bounds, out)
        if out_bounds[count] <= out.room:
            return arrays.Strings(names[: out_bounds[count]].tobytes(), bounds[:-1], bounds[1:])
