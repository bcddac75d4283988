"""The C twin of reference/context.py."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from crftag.kernels.native.buffers cimport i64, u8

import numpy as np


cdef extern from "scan.h" nogil:
    ctypedef struct Scan:
        int32_t kind, before, limit
    void scan_sentence(Scan, int64_t, int64_t, const uint8_t *, int64_t *)


def scan(rule, offsets, marked):
    cdef Scan own = Scan(rule.kind, rule.before, rule.limit)
    cdef int64_t s, sentences = len(offsets) - 1, tokens = len(marked)
    numbers = np.zeros(tokens, np.int64)
    cdef const int64_t *bounds = i64(offsets)
    cdef const uint8_t *marks = u8(marked)
    cdef int64_t *out = i64(numbers, True)
    for s in range(sentences):
        if not 0 <= bounds[s] <= bounds[s + 1] <= tokens:
            raise ValueError("offsets must rise from 0 to the number of tokens")
        scan_sentence(own, bounds[s], bounds[s + 1], marks, out)
    return numbers
