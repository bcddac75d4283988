"""The C twin of reference/texts.py."""

from cpython.unicode cimport PyUnicode_Substring
from libc.stdint cimport int32_t, int64_t, uint8_t

from crftag.kernels.native.buffers cimport f64, i32, i64, u8

from numpy import empty, int64

from crftag.kernels.characters import WAYS


cdef extern from "tokens.h" nogil:
    ctypedef struct Text:
        const uint8_t *classes
        int64_t length
        int way
    int64_t split_text(Text, int64_t *, int64_t *)


cdef object new_tuple = tuple.__new__


def split(classes, way):
    cdef Text text = Text(u8(classes), len(classes), WAYS.index(way))
    starts, ends = empty(text.length, int64), empty(text.length, int64)
    cdef int64_t count = split_text(text, i64(starts, True), i64(ends, True))
    return starts[:count].copy(), ends[:count].copy()


def slices(str text, starts, ends):
    cdef const int64_t *firsts = i64(starts)
    cdef const int64_t *lasts = i64(ends)
    cdef Py_ssize_t t, count = min(len(starts), len(ends))
    return [PyUnicode_Substring(text, firsts[t], lasts[t]) for t in range(count)]


def by_text(texts, starts, ends, labels, names, spans, type_names, span_class):
    span_starts, span_ends, types, probabilities = spans
    cdef Py_ssize_t tokens = len(starts), span_count = len(types)
    if not tokens == len(ends) == len(labels) or any([len(each) != span_count for each in spans]):
        raise ValueError("the shapes of a kernel's arguments do not agree")
    cdef const int64_t *firsts = i64(starts)
    cdef const int64_t *lasts = i64(ends)
    cdef const int32_t *ids = i32(labels)
    cdef const int64_t *opening = i64(span_starts)
    cdef const int64_t *closing = i64(span_ends)
    cdef const int32_t *kinds = i32(types)
    cdef const double *weights = f64(probabilities)
    cdef Py_ssize_t first, t = 0, span = 0, origin = 0, limit, start, end, at
    cdef list words, offsets, own_labels, own_spans
    for text in texts:
        first, limit = t, origin + len(<str?>text) + 1
        while t < tokens and firsts[t] < limit:
            t += 1
        words = [
            PyUnicode_Substring(text, firsts[at] - origin, lasts[at] - origin)
            for at in range(first, t)
        ]
        offsets = [(firsts[at] - origin, lasts[at] - origin) for at in range(first, t)]
        own_labels, own_spans = [names[ids[at]] for at in range(first, t)], []
        while span < span_count and opening[span] < t:
            if not first <= opening[span] < closing[span] <= t:
                raise ValueError("a span lies outside its text")
            start, end = firsts[opening[span]] - origin, lasts[closing[span] - 1] - origin
            if closing[span] == opening[span] + 1:
                covered = words[opening[span] - first]
            else:
                covered = PyUnicode_Substring(text, start, end)
            fields = type_names[kinds[span]], start, end, covered, weights[span]
            own_spans.append(new_tuple(span_class, fields))
            span += 1
        origin = limit
        yield words, offsets, own_labels, own_spans
