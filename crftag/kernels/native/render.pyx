"""The C twin of reference/render.py."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport int64_t, uint8_t

from crftag.kernels.native.buffers cimport f64, i64, u8

import numpy as np

from crftag.kernels.arrays import Strings


cdef extern from "render.h" nogil:
    enum: LONGEST_ESCAPE, LONGEST_INTEGER, LONGEST_PROBABILITY, SLACK

    ctypedef struct Texts:
        const uint8_t *data
        const int64_t *starts
        const int64_t *ends
        int64_t size, step

    void write_escaped(const Texts *, int64_t, uint8_t *, int64_t *)
    void write_concatenated(const Texts *, int64_t, int64_t, uint8_t *, int64_t *)
    void write_joined(const Texts *, const int64_t *, int64_t, const Texts *, uint8_t *, int64_t *)
    void prepare_numbers()
    void write_integers(const int64_t *, int64_t, uint8_t *, int64_t *)
    void write_probabilities(
        const double *, int64_t, int64_t, const Texts *, int, uint8_t *, int64_t *
    )


prepare_numbers()


cdef class Input:
    """Strings, or plain bytes that stand for any number of equal strings, as C sees them."""

    cdef Texts texts
    cdef object arrays
    cdef int64_t count, total
    cdef int64_t[2] bounds

    def __cinit__(self, strings):
        if isinstance(strings, bytes):
            self.arrays = data = strings + bytes(SLACK)
            self.count, self.bounds[1] = 1, len(strings)
            self.texts.starts, self.texts.ends = &self.bounds[0], &self.bounds[1]
        else:
            starts, ends = np.ascontiguousarray(strings.starts), np.ascontiguousarray(strings.ends)
            data, self.arrays, self.count = strings.data, (strings, starts, ends), len(starts)
            self.texts.starts, self.texts.ends, self.texts.step = i64(starts), i64(ends), 1
        self.texts.data, self.texts.size = u8(data), len(data)
        cdef int64_t n
        for n in range(self.count):
            self.total += self.texts.ends[n] - self.texts.starts[n]


cdef class Output:
    """Room for `count` strings of at most `size` bytes in all."""

    cdef uint8_t *text
    cdef int64_t *ends
    cdef int64_t count
    cdef object offsets

    def __cinit__(self, int64_t count, int64_t size):
        self.count, self.offsets = count, np.zeros(count + 1, np.int64)
        self.ends = i64(self.offsets, True)
        self.text = <uint8_t *>PyMem_Malloc(size + SLACK)
        if not self.text:
            raise MemoryError

    def __dealloc__(self):
        PyMem_Free(self.text)

    cdef strings(self):
        data = PyBytes_FromStringAndSize(<char *>self.text, self.ends[self.count])
        return Strings(data, self.offsets[:-1], self.offsets[1:])


def escaped(strings):
    cdef Input given = Input(strings)
    cdef Output out = Output(given.count, LONGEST_ESCAPE * given.total)
    with nogil:
        write_escaped(&given.texts, out.count, out.text, out.ends)
    return out.strings()


def integers(values):
    cdef const int64_t *numbers = i64(values)
    cdef Output out = Output(len(values), LONGEST_INTEGER * len(values))
    with nogil:
        write_integers(numbers, out.count, out.text, out.ends)
    return out.strings()


def probabilities(values, prefixes, bint fixed):
    cdef Input before = Input(prefixes)
    if values.shape[1] != before.count:
        raise ValueError("a kernel expected a prefix for each column")
    cdef const double *numbers = f64(values)
    cdef Output out = Output(
        len(values), len(values) * (before.total + LONGEST_PROBABILITY * before.count)
    )
    with nogil:
        write_probabilities(
            numbers, out.count, before.count, &before.texts, fixed, out.text, out.ends
        )
    return out.strings()


def concatenated(parts):
    (count,) = {len(part) for part in parts if not isinstance(part, bytes)}
    inputs = [Input(part) for part in parts]
    cdef Input given
    cdef int64_t size = 0, width = len(inputs)
    for given in inputs:
        size += given.total * (1 if given.texts.step else count)
    cdef Output out = Output(count, size)
    cdef Texts *columns = <Texts *>PyMem_Malloc(width * sizeof(Texts))
    if not columns:
        raise MemoryError
    for column, given in enumerate(inputs):
        columns[column] = given.texts
    with nogil:
        write_concatenated(columns, width, out.count, out.text, out.ends)
    PyMem_Free(columns)
    return out.strings()


def joined(strings, offsets, bytes separator):
    cdef Input given = Input(strings), between = Input(separator)
    cdef const int64_t *runs = i64(offsets)
    cdef Output out = Output(len(offsets) - 1, given.total + given.count * between.total)
    with nogil:
        write_joined(&given.texts, runs, out.count, &between.texts, out.text, out.ends)
    return out.strings()
