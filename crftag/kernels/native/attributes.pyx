"""Feature dicts as names and values. See the twin in `reference`.

This walks Python objects, so it has no C beside it and keeps the GIL. It knows only Python's own
strings, numbers, dicts, and lists of names or floats, and hands everything else to the twin.
"""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from libc.math cimport NAN, fabs
from libc.stdint cimport int64_t
from libc.stdio cimport snprintf
from libc.string cimport memcpy

from crftag.kernels.native.buffers cimport i64

import numpy as np

from crftag.kernels.arrays import Strings
from crftag.kernels.reference.attributes import (
    DEEPEST, LARGEST, UnreadableError, of_entry, of_token,
)


cdef extern from "Python.h":
    """
    #ifdef Py_LIMITED_API /* The stable ABI has no quick way to tell. */
    #define PyUnicode_IS_ASCII(text) 0
    #endif
    """
    bint PyUnicode_IS_ASCII(object)
    const char *PyUnicode_AsUTF8AndSize(object, Py_ssize_t *) except NULL


cdef double largest = LARGEST
cdef int deepest = DEEPEST
cdef object ndarray = np.ndarray


@cython.final
cdef class Buffer:
    cdef char *data
    cdef Py_ssize_t size, room

    def __dealloc__(self):
        PyMem_Free(self.data)

    cdef inline int add(self, const void *source, Py_ssize_t size) except -1:
        cdef void *larger
        if self.size + size >= self.room:
            larger = PyMem_Realloc(self.data, 2 * (self.size + size) + 1024)
            if not larger:
                raise MemoryError
            self.data, self.room = <char *>larger, 2 * (self.size + size) + 1024
        memcpy(self.data + self.size, source, size)
        self.size += size
        return 0

    cdef inline int add_text(self, str text) except -1:
        cdef Py_ssize_t size
        cdef const char *source
        if PyUnicode_IS_ASCII(text):
            source = PyUnicode_AsUTF8AndSize(text, &size)
            return self.add(source, size)
        # Asking other text for its UTF-8 would leave a copy in each of the caller's strings.
        encoded = text.encode("utf-8", "surrogatepass")
        return self.add(<const char *>encoded, len(encoded))

    cdef bytes contents(self):
        return PyBytes_FromStringAndSize(self.data, self.size)


@cython.final
cdef class Features:
    cdef Buffer names, bounds, values
    cdef Buffer prefix  # the keys of the dicts around the entry that is being read
    cdef set vectors
    cdef int64_t count
    cdef bint valued

    def __cinit__(self, set vectors):
        self.vectors = vectors
        self.names, self.bounds, self.values, self.prefix = Buffer(), Buffer(), Buffer(), Buffer()
        self.bounds.add(&self.count, sizeof(int64_t))

    cdef inline int finish(self, float value) except -1:
        """End the name that is being written."""
        cdef int64_t end = self.names.size
        self.count += 1
        self.valued |= value != 1
        self.bounds.add(&end, sizeof(int64_t))
        return self.values.add(&value, sizeof(float))

    cdef int extend(self, object features) except -1:
        cdef bytes name
        for plain, value in features:
            name = bytes(plain)
            self.names.add(<const char *>name, len(name))
            self.finish(value)
        return 0

    cdef inline int begin(self, str name) except -1:
        if self.prefix.size:
            self.names.add(self.prefix.data, self.prefix.size)
        return self.names.add_text(name)

    cdef inline int add_pair(self, str key, str value) except -1:
        self.begin(key)
        self.names.add(b":", 1)
        self.names.add_text(value)
        return self.finish(1)

    cdef int add_entry(self, object key, object value, int depth) except -1:
        cdef double number = NAN
        if type(key) is str:
            if type(value) is str:
                return self.add_pair(key, value)
            if value is True or value is False:
                number = value is True
            elif isinstance(value, float) or (type(value) is int and abs(value) <= LARGEST):
                number = value
            elif type(value) is dict and depth < deepest:
                return self.add_nested(key, value, depth + 1)
            elif type(value) is list and are_names(value):
                for name in <list>value:
                    self.add_pair(key, name)
                return 0
            elif type(value) is list and are_floats(value):
                return self.add_vector(key, value)
            elif type(value) is ndarray and value.dtype.kind == "f":
                return self.add_entry(key, value.tolist(), depth)
        if not fabs(number) <= largest:
            return self.extend(of_entry(key, value, self.vectors, self.prefix.contents(), depth))
        self.begin(key)
        return self.finish(<float>number)

    cdef int add_vector(self, str key, list numbers) except -1:
        cdef char suffix[24]
        cdef bytes name = self.prefix.contents() + key.encode("utf-8", "surrogatepass")
        cdef Py_ssize_t index
        self.vectors.add((name, len(numbers)))
        for index in range(len(numbers)):
            self.names.add(<const char *>name, len(name))
            self.names.add(suffix, snprintf(suffix, sizeof(suffix), ":%lld", <long long>index))
            self.finish(<float><double>numbers[index])
        return 0

    cdef int add_nested(self, str key, dict entries, int depth) except -1:
        cdef Py_ssize_t outer = self.prefix.size
        self.prefix.add_text(key)
        self.prefix.add(b":", 1)
        for inner_key, value in entries.items():
            self.add_entry(inner_key, value, depth)
        self.prefix.size = outer
        return 0

    cdef int add_token(self, object token) except -1:
        if type(token) is dict:
            for key, value in (<dict>token).items():
                self.add_entry(key, value, 0)
        elif type(token) is list and are_names(token):
            for name in <list>token:
                self.begin(name)
                self.finish(1)
        else:
            self.extend(of_token(token, self.vectors))
        return 0


cdef inline bint are_names(list items) except -1:
    for item in items:
        if type(item) is not str:
            return False
    return True


cdef inline bint are_floats(list items) except -1:
    for item in items:
        if type(item) is not float or not fabs(item) <= largest:
            return False
    return True


def flatten(list tokens, set vectors):
    cdef Features features = Features(vectors)
    cdef Py_ssize_t index, count = len(tokens)
    offsets = np.zeros(count + 1, np.int64)
    cdef int64_t *offsets_at = i64(offsets, True)
    for index in range(count):
        try:
            features.add_token(tokens[index])
        except UnreadableError as error:
            raise UnreadableError(*error.args, index) from None
        offsets_at[index + 1] = features.count
    bounds = np.frombuffer(features.bounds.contents(), np.int64)
    values = np.frombuffer(features.values.contents(), np.float32) if features.valued else None
    return offsets, Strings(features.names.contents(), bounds[:-1], bounds[1:]), values
