"""The C twin of reference/texts.py."""

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.object cimport PyObject_GenericSetAttr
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


cdef extern from "Python.h":
    void PyObject_GC_UnTrack(void *)


cdef object new_tuple = tuple.__new__, new_object = object.__new__

# Short texts share the pairs of their offsets, by start and length, which spares most of a
# document's allocations.
cdef enum:
    SHARED_STARTS = 128
    SHARED_LENGTHS = 16
cdef list shared_pairs = [None] * (SHARED_STARTS * SHARED_LENGTHS)


cdef inline tuple pair(int64_t start, int64_t end):
    if not (0 <= start < SHARED_STARTS and 0 <= end - start < SHARED_LENGTHS):
        return start, end
    cdef Py_ssize_t at = start * SHARED_LENGTHS + end - start
    if shared_pairs[at] is None:
        shared_pairs[at] = start, end
    return shared_pairs[at]


def split(classes, way):
    cdef Text text = Text(u8(classes), len(classes), WAYS.index(way))
    starts, ends = empty(text.length, int64), empty(text.length, int64)
    cdef int64_t count = split_text(text, i64(starts, True), i64(ends, True))
    return starts[:count].copy(), ends[:count].copy()


def tokens(str text, classes, way):
    cdef Text view = Text(u8(classes), len(classes), WAYS.index(way))
    cdef int64_t *starts = <int64_t *>PyMem_Malloc(2 * view.length * sizeof(int64_t))
    if not starts:
        raise MemoryError
    cdef int64_t *ends = starts + view.length
    cdef int64_t t, count = split_text(view, starts, ends)
    try:
        words = [PyUnicode_Substring(text, starts[t], ends[t]) for t in range(count)]
        return words, [pair(starts[t], ends[t]) for t in range(count)]
    finally:
        PyMem_Free(starts)


cdef object text_span(
    tuple form, str text, list words, list offsets, kind, Py_ssize_t first, Py_ssize_t last, p
):
    if not 0 <= first < last <= len(offsets):
        raise ValueError("a span lies outside its text")
    start, end = offsets[first][0], offsets[last - 1][1]
    covered = words[first] if last == first + 1 else PyUnicode_Substring(text, start, end)
    span = new_tuple(form[1], (kind, start, end, covered, p))
    # It can be in no cycle. The collector would find that out for a plain tuple, but not for this.
    PyObject_GC_UnTrack(<void *>span)
    return span


cdef object filled(tuple form, text, words, offsets, list labels, spans, sentences):
    """Do as the frozen dataclass's `__init__`, in a fraction of its time."""
    made = new_object(form[0])
    PyObject_GenericSetAttr(made, "text", text)
    PyObject_GenericSetAttr(made, "tokens", words)
    PyObject_GenericSetAttr(made, "offsets", offsets)
    PyObject_GenericSetAttr(made, "labels", labels)
    PyObject_GenericSetAttr(made, "spans", spans)
    PyObject_GenericSetAttr(made, "layers", {form[2]: labels[:]})
    PyObject_GenericSetAttr(made, "sentences", sentences)
    return made


def document(tuple form, str text, list words, list offsets, list labels, list spans):
    found = [text_span(form, text, words, offsets, kind, a, b, p) for kind, a, b, p in spans]
    return filled(form, text, words, offsets, labels, found, [pair(0, len(words))])


def documents(tuple form, texts, starts, ends, sentences, labels, names, spans, type_names):
    span_starts, span_ends, types, probabilities = spans
    cdef Py_ssize_t count = len(starts), span_count = len(types), break_count = len(sentences)
    if not count == len(ends) == len(labels) or any([len(each) != span_count for each in spans]):
        raise ValueError("the shapes of a kernel's arguments do not agree")
    cdef const int64_t *firsts = i64(starts)
    cdef const int64_t *lasts = i64(ends)
    cdef const int64_t *breaks = i64(sentences)
    cdef const int32_t *ids = i32(labels)
    cdef const int64_t *opening = i64(span_starts)
    cdef const int64_t *closing = i64(span_ends)
    cdef const int32_t *kinds = i32(types)
    cdef const double *weights = f64(probabilities)
    cdef Py_ssize_t first, t = 0, s = 1, span = 0, origin = 0, limit, at
    cdef list words, offsets, found, bounds
    cdef tuple label_names = tuple(names), kind_names = tuple(type_names)
    for given in texts:
        text = given if type(given) is str else str.__str__(given)
        first, limit = t, origin + len(<str?>text) + 1
        while t < count and firsts[t] < limit:
            t += 1
        words = [
            PyUnicode_Substring(text, firsts[at] - origin, lasts[at] - origin)
            for at in range(first, t)
        ]
        offsets = [pair(firsts[at] - origin, lasts[at] - origin) for at in range(first, t)]
        found, bounds = [], []
        while span < span_count and opening[span] < t:
            found.append(text_span(
                form, text, words, offsets, kind_names[kinds[span]],
                opening[span] - first, closing[span] - first, weights[span],
            ))
            span += 1
        while s < break_count and breaks[s] <= t:
            bounds.append(pair(breaks[s - 1] - first, breaks[s] - first))
            s += 1
        own = [label_names[ids[at]] for at in range(first, t)]
        origin = limit
        yield filled(form, given, words, offsets, own, found, bounds)
