# Checked pointers into arrays. Typed memoryviews would do the same at several times the cost in
# build time and import time. A pointer is valid for as long as the caller holds the array.

from cpython.buffer cimport (
    PyBUF_C_CONTIGUOUS, PyBUF_FORMAT, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer,
)
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint64_t
from libc.string cimport strchr, strlen


cdef inline void *address(
    object array, const char *codes, Py_ssize_t size, bint writable
) except? NULL:
    """Return the start of a contiguous array of one of the struct `codes`, or NULL for None."""
    cdef Py_buffer view
    if array is None:
        return NULL
    PyObject_GetBuffer(
        array, &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT | (PyBUF_WRITABLE if writable else 0)
    )
    cdef void *start = view.buf
    cdef bint fits = view.itemsize == size and strchr(codes, view.format[strlen(view.format) - 1])
    PyBuffer_Release(&view)
    if not fits:
        raise TypeError(f"a kernel expected {size}-byte items of kind {codes.decode()}")
    return start


cdef inline uint8_t *u8(object array, bint writable=False) except? NULL:
    return <uint8_t *>address(array, "B?", 1, writable)


cdef inline uint16_t *u16(object array, bint writable=False) except? NULL:
    return <uint16_t *>address(array, "H", 2, writable)


cdef inline int32_t *i32(object array, bint writable=False) except? NULL:
    return <int32_t *>address(array, "il", 4, writable)


cdef inline int64_t *i64(object array, bint writable=False) except? NULL:
    if sizeof(long) == 4 and not writable and array is not None and array.itemsize == 4:
        from crftag.kernels.arrays import widened

        array = widened(array)
    return <int64_t *>address(array, "lq", 8, writable)


cdef inline uint64_t *u64(object array, bint writable=False) except? NULL:
    return <uint64_t *>address(array, "LQ", 8, writable)


cdef inline float *f32(object array, bint writable=False) except? NULL:
    return <float *>address(array, "f", 4, writable)


cdef inline double *f64(object array, bint writable=False) except? NULL:
    return <double *>address(array, "d", 8, writable)
