"""Splitting lines into fields, and joining fields into lines. See the twin in `reference`."""

from cpython.bytes cimport PyBytes_AsString, PyBytes_FromStringAndSize
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport int32_t, int64_t, uint8_t

from crftag.kernels.native.buffers cimport i32, i64, u8

import numpy as np

from crftag.kernels.arrays import Strings


cdef extern from "slices.h" nogil:
    ctypedef struct Slices:
        const uint8_t *data
        int64_t size
        const int64_t *starts
        const int64_t *ends

    int64_t total_length(Slices, int64_t)
    int64_t most_lines(const uint8_t *, int64_t)
    int64_t find_lines(const uint8_t *, int64_t, int64_t *, int64_t *, int64_t *)
    int64_t find_tabbed_fields(Slices, int64_t, bint, int64_t, int64_t *, int64_t *, int64_t *)
    int64_t find_spaced_fields(Slices, int64_t, int64_t, int64_t *, int64_t *, int64_t *)
    int64_t number_strings(Slices, int64_t, int32_t *, int64_t *)
    void interleave_parts(const Slices *, int64_t, int64_t, uint8_t *, int64_t)

    int64_t escape_value(const uint8_t *, int64_t, uint8_t *)


cdef int64_t view(object part, int64_t count, Slices *slices, list held) except -1:
    """Point `slices` at checked strings, which `held` keeps alive, and return their length."""
    data, starts, ends = part, None, None
    if not isinstance(part, bytes):
        data = part.data
        starts = np.ascontiguousarray(part.starts, np.int64)
        ends = np.ascontiguousarray(part.ends, np.int64)
        if len(starts) != count or len(ends) != count:
            raise ValueError("the parts differ in length")
    held.append((data, starts, ends))
    slices[0] = Slices(u8(data), len(data), i64(starts), i64(ends))
    cdef int64_t total = total_length(slices[0], count)
    if total < 0:
        raise ValueError("a string lies outside its data")
    return total


def split_lines(data):
    cdef const uint8_t *text = u8(data)
    cdef int64_t size = len(data)
    cdef int64_t count = most_lines(text, size)
    offsets, starts, ends = np.empty((3, count + 1), np.int64)
    cdef int64_t *offsets_at = i64(offsets, True)
    cdef int64_t *starts_at = i64(starts, True)
    cdef int64_t *ends_at = i64(ends, True)
    with nogil:
        count = find_lines(text, size, offsets_at, starts_at, ends_at)
    return offsets[: count + 1], Strings(data, starts[:count], ends[:count])


def split_fields(lines, bint tabs, bint trim=True):
    cdef Slices slices
    cdef int64_t count = len(lines), found
    cdef int64_t *starts_at
    cdef int64_t *ends_at
    held = []
    # Room for fields of two bytes and a separator; a second pass is rare.
    cdef int64_t room = view(lines, count, &slices, held) // 3 + count
    offsets = np.empty(count + 1, np.int64)
    cdef int64_t *offsets_at = i64(offsets, True)
    while True:
        starts, ends = np.empty((2, room), np.int64)
        starts_at, ends_at = i64(starts, True), i64(ends, True)
        with nogil:
            if tabs:
                found = find_tabbed_fields(
                    slices, count, trim, room, offsets_at, starts_at, ends_at
                )
            else:
                found = find_spaced_fields(slices, count, room, offsets_at, starts_at, ends_at)
        if found <= room:
            return offsets, Strings(lines.data, starts[:found], ends[:found])
        room = found


def intern(strings):
    cdef Slices slices
    cdef int64_t count = len(strings), distinct
    held = []
    view(strings, count, &slices, held)
    ids, firsts = np.empty(count, np.int32), np.empty(count, np.int64)
    cdef int32_t *ids_at = i32(ids, True)
    cdef int64_t *firsts_at = i64(firsts, True)
    with nogil:
        distinct = number_strings(slices, count, ids_at, firsts_at)
    if distinct < 0:
        raise MemoryError
    return ids, strings.take(firsts[:distinct])


def interleave(parts, int64_t count):
    cdef int64_t width = len(parts), size = 0, i
    cdef uint8_t *out
    cdef Slices *slices = <Slices *>PyMem_Malloc(width * sizeof(Slices))
    if not slices:
        raise MemoryError
    held = []
    try:
        for i in range(width):
            size += view(parts[i], count, slices + i, held)
        joined = PyBytes_FromStringAndSize(NULL, size)
        out = <uint8_t *>PyBytes_AsString(joined)
        with nogil:
            interleave_parts(slices, width, count, out, size)
        return joined
    finally:
        PyMem_Free(slices)


def encode_values(list texts):
    cdef Py_ssize_t length, at = 0, size = 0, i
    cdef const char *utf8
    for text in texts:
        size += len(<str?>text)
    offsets = np.empty(len(texts) + 1, np.int64)
    cdef int64_t *bounds = i64(offsets, True)
    # No character takes more than four bytes, with or without a backslash.
    cdef uint8_t *out = <uint8_t *>PyMem_Malloc(4 * size)
    if not out:
        raise MemoryError
    try:
        bounds[0] = 0
        for i in range(len(texts)):
            try:
                utf8 = PyUnicode_AsUTF8AndSize(texts[i], &length)
            except UnicodeEncodeError:
                held = texts[i].encode("utf-8", "surrogatepass")
                utf8, length = held, len(held)
            at += escape_value(<const uint8_t *>utf8, length, out + at)
            bounds[i + 1] = at
        return Strings(PyBytes_FromStringAndSize(<char *>out, at), offsets[:-1], offsets[1:])
    finally:
        PyMem_Free(out)
