"""The C twin of reference/vectors.py."""

from libc.stdint cimport int64_t

from crftag.kernels.native.buffers cimport f32, u8


cdef extern from "steps.h" nogil:
    double c_dot "dot"(int64_t, const float *, const float *)
    double c_combine "combine"(int64_t, float *, const float *, float, const float *, const float *)
    void c_penalize "penalize"(
        int64_t, float *, const float *, float, const float *, double *, double *
    )
    void c_pseudo_gradient "pseudo_gradient"(int64_t, float *, const float *, const float *, float)
    double c_step_in_orthant "step_in_orthant"(
        int64_t, float *, const float *, float, const float *, const float *
    )
    double c_multiply "multiply"(
        int64_t, float *, float, const float *, const float *, const float *
    )
    void c_cap "cap"(int64_t, float *, const float *, float)
    bint c_factorize "factorize"(int64_t, float *, const float *)
    void c_solve "solve"(int64_t, const float *, float *)
    void c_shrink "shrink"(int64_t, float *, const float *, float)
    void truncate_weights(int64_t, float *, const float *, float, float *)


cdef struct Vectors:
    int64_t size
    float *at[4]


cdef Vectors vectors_of(tuple written, tuple read) except *:
    """Return pointers to vectors of one size, those that are written first."""
    cdef Vectors vectors
    vectors.size = len((written + read)[0])
    for number, vector in enumerate(written + read):
        if vector is not None and len(vector) != vectors.size:
            raise ValueError("the vectors differ in size")
        vectors.at[number] = f32(vector, number < len(written))
    return vectors


def dot(a, b):
    cdef Vectors v = vectors_of((), (a, b))
    with nogil:
        total = c_dot(v.size, v.at[0], v.at[1])
    return total


def multiply(out, float factor, a, b, against):
    cdef Vectors v = vectors_of((out,), (a, b, against))
    with nogil:
        total = c_multiply(v.size, v.at[0], factor, v.at[1], v.at[2], v.at[3])
    return total


def combine(out, a, float factor, b, against=None):
    cdef Vectors v = vectors_of((out,), (a, b, against))
    with nogil:
        total = c_combine(v.size, v.at[0], v.at[1], factor, v.at[2], v.at[3])
    return total


def penalize(gradient, weights, float l2, trainable):
    cdef Vectors v = vectors_of((gradient,), (weights, trainable))
    cdef double magnitudes, squares
    with nogil:
        c_penalize(v.size, v.at[0], v.at[1], l2, v.at[2], &magnitudes, &squares)
    return magnitudes, squares


def pseudo_gradient(out, gradient, weights, float l1):
    cdef Vectors v = vectors_of((out,), (gradient, weights))
    with nogil:
        c_pseudo_gradient(v.size, v.at[0], v.at[1], v.at[2], l1)


def step_in_orthant(out, weights, float step, direction, slope):
    cdef Vectors v = vectors_of((out,), (weights, direction, slope))
    with nogil:
        total = c_step_in_orthant(v.size, v.at[0], v.at[1], step, v.at[2], v.at[3])
    return total


def cap(diagonal, change, float product):
    cdef Vectors v = vectors_of((diagonal,), (change,))
    with nogil:
        c_cap(v.size, v.at[0], v.at[1], product)


def factorize(matrix, diagonal):
    cdef Vectors v = vectors_of((matrix,), (diagonal, matrix[0]))
    with nogil:
        done = c_factorize(v.size, v.at[0], v.at[1])
    return done


def solve(factor, vector):
    cdef Vectors v = vectors_of((vector,), (factor, factor[0]))
    c_solve(v.size, v.at[1], v.at[0])


def shrink(weights, rates, float amount):
    cdef Vectors v = vectors_of((weights,), (rates,))
    with nogil:
        c_shrink(v.size, v.at[0], v.at[1], amount)


def truncate(weights, rates, float owed, paid):
    cdef Vectors v = vectors_of((weights, paid), (rates,))
    with nogil:
        truncate_weights(v.size, v.at[0], v.at[2], owed, v.at[1])


cdef extern from "packed.h" nogil:
    ctypedef struct Packed:
        const unsigned char *used
        const unsigned char *codes
        const float *common
        const float *rare
        int64_t code_count, rare_count
    bint c_unpack "unpack"(int64_t, float *, Packed)


def unpack(out, used, codes, common, rare):
    if len(used) != -(-len(out) // 8) or len(common) != 255:
        return False
    cdef Packed packed = Packed(u8(used), u8(codes), f32(common), f32(rare), len(codes), len(rare))
    cdef Vectors v = vectors_of((out,), ())
    cdef bint fits
    with nogil:
        fits = c_unpack(v.size, v.at[0], packed)
    return fits
