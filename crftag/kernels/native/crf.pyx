"""The C twin of reference/crf.py."""

import os

import numpy as np

from crftag.kernels.lattice import Posterior

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t

from crftag.kernels.native.buffers cimport f32, f64, i32, i64, u8, u16


cdef extern from "interface.h" nogil:
    ctypedef bint bool
    enum: MOST_TOGETHER
    enum: WIDEST_BEAM

    ctypedef struct Rows:
        const int64_t *offsets
        const int32_t *rows
        const float *values

    ctypedef struct Batch:
        const int64_t *offsets
        Rows state, transition
        const float *vectors
        const int32_t *labels
        const uint8_t *label_sets
        const float *weights

    ctypedef struct Shape:
        int64_t labels, stride, transition_rows, vector_rows, full_rows, dense_at, sparse_at
        const int32_t *sparse_offsets
        const uint16_t *sparse_labels

    ctypedef struct LabelParts:
        Shape shape
        const int32_t *offsets
        const int32_t *ids

    ctypedef struct Sums:
        int64_t tokens, count, parts, stride
        const float *scores
        const int32_t *windows
        const int64_t *places
        const int64_t *shifts

    ctypedef struct Edges:
        int64_t labels, stride
        const float *bigrams
        const float *start
        const float *end
        const float *transition_weights
        Rows transition

    ctypedef struct Lattice:
        int64_t sentences
        const int64_t *offsets
        const float *scores
        Edges edges
        bool pruned

    ctypedef struct Results "Posterior":
        double *log_partitions
        float *marginals
        int64_t pair_count
        const int32_t *pairs
        float *pair_marginals

    ctypedef struct Lesson:
        Batch batch
        Shape shape
        LabelParts parts
        const int64_t *sentences
        int64_t count, beam
        double loss

    ctypedef struct Margin:
        double exponent, limit, slack
        bool adaptive
        double *scratch

    ctypedef struct Kernels:
        const char *name
        bool state_scores(
            const Batch *, int64_t, const Shape *, const LabelParts *, const float *, float *,
            void *,
        ) nogil
        void add_sums(const Sums *, float *) nogil
        bool viterbi(const Lattice *, int32_t *, double *, void *) nogil
        bool prune(const Lattice *, int64_t, float *, int32_t *, double *) nogil
        bool forward_backward(const Lattice *, const Results *, void *) nogil
        bool add_gradient(Lesson *, const float *, float *, float *) nogil
        bool descend(Lesson *, int64_t, const float *, float *, const float *) nogil
        bool correct(Lesson *, const float *, float *, float *, float *, const Margin *) nogil

    const Kernels *choose_kernels(const char *name)


cdef const Kernels *kernels


def use(str name):
    """Switch to an instruction set if this processor has it, and otherwise to its best."""
    global kernels
    kernels = choose_kernels(name.encode(errors="replace"))


use(os.environ.get("CRFTAG_KERNELS", ""))


cdef Rows rows_of(rows) except *:
    if rows is None or not len(rows.rows):
        return Rows(NULL, NULL, NULL)
    return Rows(i64(rows.offsets), i32(rows.rows), f32(rows.values))


cdef Batch batch_of(batch, shape) except *:
    require(batch.vectors is None or batch.vectors.shape[1] == shape.vector_rows)
    return Batch(
        i64(batch.offsets),
        Rows(i64(batch.state.offsets), i32(batch.state.rows), f32(batch.state.values)),
        rows_of(batch.transition),
        f32(batch.vectors),
        i32(batch.labels),
        u8(batch.label_sets),
        f32(batch.weights),
    )


cdef Shape shape_at(shape, int64_t start) except *:
    _, _, _, _, dense_at, _, _, sparse_at, _ = shape.bounds
    return Shape(
        shape.labels,
        shape.stride,
        shape.transition_rows,
        shape.vector_rows,
        shape.full_rows,
        start + dense_at,
        start + sparse_at,
        i32(shape.sparse_offsets),
        u16(shape.sparse_labels),
    )


cdef Shape shape_of(weights) except *:
    require(len(weights.values) == weights.shape.size)
    return shape_at(weights.shape, 0)


cdef LabelParts parts_of(shape) except *:
    cdef LabelParts parts
    parts.offsets = parts.ids = NULL
    shared = shape.shared
    if shared is None:
        return parts
    require(shared.state_rows == shape.state_rows and shared.vector_rows == shape.vector_rows)
    require(len(shared.members.offsets) == shape.labels + 1)
    _, _, _, _, _, _, start, _, _ = shape.bounds
    return LabelParts(shape_at(shared, start), i32(shared.members.offsets), i32(shared.members.ids))


cdef Lattice lattice_of(lattice) except *:
    labels, stride = lattice.bigrams.shape
    require(stride % 8 == 0 and 0 < labels <= stride == len(lattice.start) == len(lattice.end))
    require(lattice.scores.shape == (lattice.offsets[len(lattice.offsets) - 1], stride))
    cdef Edges edges = Edges(
        labels,
        stride,
        f32(lattice.bigrams),
        f32(lattice.start),
        f32(lattice.end),
        f32(lattice.transition_weights),
        rows_of(lattice.transition),
    )
    if edges.transition.offsets:
        require(lattice.transition_weights.shape[1:] == (labels, stride))
    return Lattice(
        len(lattice.offsets) - 1, i64(lattice.offsets), f32(lattice.scores), edges, lattice.pruned
    )


cdef const void *view(weights, lattice, void *shape, void *parts, void *chain) except NULL:
    (<Shape *>shape)[0], (<LabelParts *>parts)[0] = shape_of(weights), parts_of(weights.shape)
    (<Lattice *>chain)[0] = lattice_of(lattice)
    return kernels


cdef Lesson lesson_of(batch, sentences, weights, int64_t beam, tuple vectors) except *:
    require(0 <= beam <= WIDEST_BEAM)
    require(batch.labels is not None)
    require(batch.vectors is not None or not weights.shape.vector_rows)
    for vector in vectors:
        require(vector is None or len(vector) == len(weights.values))
    return Lesson(
        batch_of(batch, weights.shape),
        shape_of(weights),
        parts_of(weights.shape),
        i64(sentences),
        len(sentences),
        beam,
        0,
    )


cdef int require(bint holds) except -1:
    if not holds:
        raise ValueError("the shapes of a kernel's arguments do not agree")
    return 0


cdef int allocated(bint fine) except -1:
    if not fine:
        raise MemoryError
    return 0


def instruction_set():
    return kernels.name.decode()


def state_scores(batch, weights):
    cdef Batch source = batch_of(batch, weights.shape)
    cdef Shape shape = shape_of(weights)
    cdef LabelParts parts = parts_of(weights.shape)
    cdef int64_t sentences = batch.sentences
    # The rows start at a cache line, so that no vector of them lies across two.
    cdef int64_t size = batch.tokens * shape.stride
    room = np.empty(size + 16, np.float32)
    cdef int64_t skipped = (-<size_t>f32(room) & 63) // 4
    scores = room[skipped : skipped + size].reshape(-1, shape.stride)
    cdef float *values = f32(weights.values)
    cdef float *out = f32(scores, True)
    with nogil:
        fine = kernels.state_scores(&source, sentences, &shape, &parts, values, out, NULL)
    allocated(fine)
    return scores


def add_sums(scores, sums):
    _, parts, stride = sums.scores.shape
    require(scores.shape == (len(sums.places), stride) and stride % 8 == 0)
    require(0 < parts == len(sums.shifts))
    cdef Sums source = Sums(
        len(scores),
        len(sums.windows),
        parts,
        stride,
        f32(sums.scores),
        i32(sums.windows),
        i64(sums.places),
        i64(sums.shifts),
    )
    cdef float *out = f32(scores, True)
    with nogil:
        kernels.add_sums(&source, out)


def viterbi(lattice):
    cdef Lattice source = lattice_of(lattice)
    labels, scores = np.empty(len(lattice.scores), np.int32), np.empty(source.sentences)
    cdef int32_t *labels_out = i32(labels, True)
    cdef double *scores_out = f64(scores, True)
    with nogil:
        fine = kernels.viterbi(&source, labels_out, scores_out, NULL)
    allocated(fine)
    return labels, scores


def prune(lattice, int64_t beam):
    require(0 < beam <= WIDEST_BEAM)
    cdef Lattice source = lattice_of(lattice)
    labels, scores = np.empty(len(lattice.scores), np.int32), np.empty(source.sentences)
    cdef float *pruned = f32(lattice.scores, True)
    cdef int32_t *labels_out = i32(labels, True)
    cdef double *scores_out = f64(scores, True)
    with nogil:
        fine = kernels.prune(&source, beam, pruned, labels_out, scores_out)
    allocated(fine)
    return labels, scores


def forward_backward(lattice, pairs=None):
    cdef Lattice source = lattice_of(lattice)
    count = 0 if pairs is None else len(pairs)
    posterior = Posterior(
        np.empty(source.sentences),
        np.empty(lattice.scores.shape, np.float32),
        np.zeros((len(lattice.scores), count), np.float32),
    )
    cdef Results results = Results(
        f64(posterior.log_partitions, True),
        f32(posterior.marginals, True),
        count,
        i32(pairs),
        f32(posterior.pair_marginals, True),
    )
    with nogil:
        fine = kernels.forward_backward(&source, &results, NULL)
    allocated(fine)
    return posterior


def add_gradient(batch, sentences, weights, gradient, curvature=None, beam=0):
    cdef Lesson lesson = lesson_of(batch, sentences, weights, beam, (gradient, curvature))
    cdef float *values = f32(weights.values)
    cdef float *gradient_out = f32(gradient, True)
    cdef float *curvature_out = f32(curvature, True)
    with nogil:
        fine = kernels.add_gradient(&lesson, values, gradient_out, curvature_out)
    allocated(fine)
    return lesson.loss


def descend(batch, sentences, int64_t together, steps, weights, rates, beam=0):
    cdef Lesson lesson = lesson_of(batch, sentences, weights, beam, (rates,))
    require(0 < together <= MOST_TOGETHER and len(steps) * together >= lesson.count)
    cdef float *sizes = f32(steps)
    cdef float *values = f32(weights.values, True)
    cdef float *scales = f32(rates)
    with nogil:
        fine = kernels.descend(&lesson, together, sizes, values, scales)
    allocated(fine)
    return lesson.loss


def correct(batch, sentences, ages, weights, rates, lag, beam=0, margin=None):
    cdef Lesson lesson = lesson_of(batch, sentences, weights, beam, (rates, lag))
    require(len(ages) == lesson.count)
    cdef float *times = f32(ages)
    cdef float *values = f32(weights.values, True)
    cdef float *scales = f32(rates, margin is not None and margin.adaptive)
    cdef float *lag_out = f32(lag, True)
    cdef Margin rule
    cdef Margin *chosen = NULL
    if margin is not None:
        scratch = np.zeros(len(lag))
        rule.exponent, rule.limit, rule.slack, rule.adaptive = margin
        rule.scratch, chosen = f64(scratch, True), &rule
    with nogil:
        fine = kernels.correct(&lesson, times, values, scales, lag_out, chosen)
    allocated(fine)
    return lesson.loss
