"""The C twin of reference/paths.py."""

from libc.stdint cimport int32_t, int64_t

from crftag.kernels.native.buffers cimport f32, f64, i32, i64

import numpy as np


cdef extern from "paths.h" nogil:
    ctypedef struct Lattice:
        int64_t sentences, labels, stride
        const int64_t *offsets
        const float *scores
        const float *bigrams
        const float *start
        const float *end
        const int64_t *transition_offsets
        const int32_t *transition_rows
        const float *transition_values
        const float *transition_weights

    ctypedef struct Chain:
        int64_t tokens, labels, stride, join_count
        const float *marginals
        const float *pair_marginals
        const int32_t *joins
        const int32_t *types

    double path_score(const Lattice *, int64_t, const int32_t *)
    int best_paths(const Lattice *, const int32_t *, const int64_t *, int32_t *, double *)
    int chain_spans(
        const Chain *, int64_t, const int64_t *, const int64_t *, const int32_t *, double *
    )


cdef Lattice view_of(lattice) except *:
    cdef Lattice view
    view.sentences = len(lattice.offsets) - 1
    view.labels, view.stride = lattice.bigrams.shape
    view.offsets, view.scores = i64(lattice.offsets), f32(lattice.scores)
    view.bigrams, view.start, view.end = f32(lattice.bigrams), f32(lattice.start), f32(lattice.end)
    view.transition_offsets = NULL
    rows = lattice.transition
    if rows is not None and lattice.transition_weights is not None:
        view.transition_offsets, view.transition_rows = i64(rows.offsets), i32(rows.rows)
        view.transition_values = f32(rows.values)
        view.transition_weights = f32(lattice.transition_weights)
    return view


def scores(lattice, labels):
    cdef Lattice view = view_of(lattice)
    result = np.empty(view.sentences)
    cdef double *totals = f64(result, True)
    cdef const int32_t *path = i32(labels)
    cdef int64_t sentence
    with nogil:
        for sentence in range(view.sentences):
            totals[sentence] = path_score(&view, sentence, path + view.offsets[sentence])
    return result


def nbest(lattice, best, counts):
    cdef Lattice view = view_of(lattice)
    labels = np.zeros((counts * np.diff(lattice.offsets)).sum(), np.int32)
    totals = np.full(counts.sum(), -np.inf)
    cdef const int32_t *first = i32(best)
    cdef const int64_t *wanted = i64(counts)
    cdef int32_t *paths = i32(labels, True)
    cdef double *path_scores = f64(totals, True)
    with nogil:
        status = best_paths(&view, first, wanted, paths, path_scores)
    if status:
        raise MemoryError
    return labels, totals


def span_probabilities(posterior, joins, types, starts, ends, kinds):
    cdef Chain chain
    chain.tokens, chain.stride = posterior.marginals.shape
    chain.labels, chain.join_count = len(types), len(joins)
    chain.marginals, chain.pair_marginals = f32(posterior.marginals), f32(posterior.pair_marginals)
    chain.joins, chain.types = i32(joins), i32(types)
    cdef int64_t count = len(starts)
    cdef const int64_t *firsts = i64(starts)
    cdef const int64_t *limits = i64(ends)
    cdef const int32_t *wanted = i32(kinds)
    result = np.empty(count)
    cdef double *probabilities = f64(result, True)
    with nogil:
        status = chain_spans(&chain, count, firsts, limits, wanted, probabilities)
    if status:
        raise MemoryError
    return result
