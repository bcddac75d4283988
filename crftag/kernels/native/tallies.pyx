"""The C twin of reference/tallies.py."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from crftag.kernels.native.buffers cimport f32, i32, i64, u8

import numpy as np


cdef extern from "passes.h" nogil:
    ctypedef struct Rows:
        int64_t tokens
        int64_t entries
        int64_t *offsets
        int32_t *rows
        float *values

    ctypedef struct Blocks:
        int64_t rows, labels, width
        const int32_t *members
        float *sums

    int mark_all(Rows, const int32_t *, const uint8_t *, int64_t, int64_t, int64_t, int64_t,
                 uint8_t *)
    int64_t renumber_all(Rows, const int32_t *, int64_t)
    int add_all_products(Rows, const float *, Blocks, int32_t *, float *)
    int64_t list_bits(const uint8_t *, int64_t, int64_t *)


cdef Rows _rows(features, bint writable) except *:
    if features.values is not None and len(features.values) != len(features.rows):
        raise ValueError("there must be a value for each row")
    return Rows(
        len(features.offsets) - 1,
        len(features.rows),
        i64(features.offsets, writable),
        i32(features.rows, writable),
        f32(features.values, writable),
    )


def pairs(features, gold, sets, int64_t first, int64_t count):
    cdef Rows rows = _rows(features, False)
    if len(gold) != rows.tokens:
        raise ValueError("there must be a label for each token")
    cdef int64_t set_count = sets.shape[0], labels = sets.shape[1]
    marks = np.zeros((int(count) * labels + 7) // 8, np.uint8)
    cdef int64_t found, size = len(marks)
    cdef const int32_t *own = i32(gold)
    cdef const uint8_t *choices = u8(sets)
    cdef uint8_t *bits = u8(marks, True)
    with nogil:
        found = mark_all(rows, own, choices, set_count, labels, first, count, bits)
    if found < 0:
        raise IndexError("an offset or a label is out of range")
    codes = np.empty(list_bits(bits, size, NULL), np.int64)
    list_bits(bits, size, i64(codes, True))
    codes += first * labels
    return codes


def renumber(features, numbers):
    cdef Rows rows = _rows(features, True)
    cdef const int32_t *new = i32(numbers)
    cdef int64_t kept, count = len(numbers)
    with nogil:
        kept = renumber_all(rows, new, count)
    if kept < 0:
        raise IndexError("an offset or a row is out of range")
    return kept


def add_products(features, amounts, members, sums):
    cdef Rows rows = _rows(features, False)
    count, labels = members.shape
    width = sums.shape[1]
    if amounts.shape != (rows.tokens, labels) or sums.shape != (labels, width, width):
        raise ValueError("the shapes of a kernel's arguments do not agree")
    cdef Blocks blocks = Blocks(count, labels, width, i32(members), f32(sums, True))
    most = np.diff(features.offsets).max(initial=0)
    scratch = np.empty(most, np.int32), np.empty(most, np.float32)
    cdef int32_t *places = i32(scratch[0], True)
    cdef float *values = f32(scratch[1], True)
    cdef const float *factors = f32(amounts)
    with nogil:
        done = add_all_products(rows, factors, blocks, places, values)
    if done < 0:
        raise IndexError("an offset is out of range")
