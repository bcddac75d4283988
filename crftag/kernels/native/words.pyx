"""The C twin of reference/words.py. A call costs little, since it may be for one word."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.dict cimport PyDict_GetItem
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from cpython.object cimport PyObject
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8, PyUnicode_Substring
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memcmp, memset

from crftag.kernels.native.buffers cimport i64

from numpy import empty, int64

from crftag.kernels.arrays import Strings


cdef extern from "utf8.h" nogil:
    uint32_t next_character(const uint8_t *, int64_t *)
    int64_t spell_characters(const uint8_t *, int64_t, uint8_t *, int64_t, int64_t *)


cdef int64_t FEW_SUBSTRINGS = 64  # which are quicker to make than their arrays


cdef struct Text:
    const uint8_t *data
    Py_ssize_t length


cdef struct Buffer:
    uint8_t *data
    int64_t room


cdef inline object read(text, Text *out):
    """Point `out` at a string's UTF-8, and return what must be held while that is used."""
    try:
        out.data = <const uint8_t *>PyUnicode_AsUTF8AndSize(text, &out.length)
    except UnicodeEncodeError:
        text = text.encode("utf-8", "surrogatepass")
        out[0] = Text(<bytes>text, len(text))
    return text


cdef inline str look_up(table, uint32_t code):
    """Indexing a subclass of dict is slow, so it is left to the codes that are missing."""
    cdef PyObject *found = PyDict_GetItem(table, code)
    return <object>found if found else table[code]


cdef inline int reserve(Buffer *buffer, int64_t size) except -1:
    cdef void *data
    if size >= buffer.room:
        data = PyMem_Realloc(buffer.data, 2 * size + 64)
        if not data:
            raise MemoryError
        buffer[0] = Buffer(<uint8_t *>data, 2 * size + 64)
    return 0


def translated(list words, table, bint squeeze=False):
    cdef Buffer out = Buffer(NULL, 0)
    cdef Text word, piece
    cdef Text known[128]  # the texts of the ASCII characters that have been met
    cdef int64_t at, size, last, k
    cdef uint32_t code
    cdef list results = [], pieces = []
    memset(known, 0, sizeof(known))
    try:
        reserve(&out, 0)
        for text in words:
            held, at, size, last = read(text, &word), 0, 0, 0
            while at < word.length:
                code = next_character(word.data, &at)
                if code < 128 and known[code].data:
                    piece = known[code]
                else:
                    spelt = read(look_up(table, code), &piece)
                    if code < 128:
                        known[code] = piece
                        pieces.append(spelt)
                if not piece.length or (
                    squeeze
                    and piece.length == last
                    and not memcmp(piece.data, out.data + size - last, last)
                ):
                    continue
                reserve(&out, size + piece.length)
                for k in range(piece.length):
                    out.data[size + k] = piece.data[k]
                size, last = size + piece.length, piece.length
            if size != word.length or memcmp(out.data, word.data, size):
                text = PyUnicode_DecodeUTF8(<char *>out.data, size, "surrogatepass")
            results.append(text)
        return results
    finally:
        PyMem_Free(out.data)


def stripped(list words, marks, str part):
    cdef Py_ssize_t start, end, length
    cdef bint before = part == "before", after = part == "after"
    cdef list results = []
    cdef str word
    for word in words:
        start, end, length = 0, len(word), len(word)
        while end and look_up(marks, word[end - 1]):
            end -= 1
        while not after and start < end and look_up(marks, word[start]):
            start += 1
        if before:
            start, end = 0, start
        elif after or not end:
            start, end = end, length
        results.append(PyUnicode_Substring(word, start, end))
    return results


cdef inline int64_t first_start(int64_t last, bint at_end) noexcept:
    """last: the last place at which a substring can start, which is negative if none can."""
    return max(last, 0) if at_end else 0


cdef inline int64_t end_of_starts(int64_t last, bint anywhere, bint at_end) noexcept:
    return 0 if last < 0 else last + 1 if anywhere or at_end else 1


def substrings(list words, sizes, str where):
    cdef bint anywhere = where == "anywhere", at_end = where == "end"
    cdef int64_t size, last, at, count, total = 0
    cdef list counts = [], lengths = list(sizes)
    for text in words:
        count = 0
        for size in lengths:
            if size < 1:
                raise ValueError("a substring has at least one character")
            last = len(<str?>text) - size
            count += end_of_starts(last, anywhere, at_end) - first_start(last, at_end)
        counts.append(count)
        total += count
    if total > FEW_SUBSTRINGS:
        return encoded_substrings(words, lengths, anywhere, at_end, total), counts
    cdef list items = []
    for text in words:
        for size in lengths:
            last = len(<str>text) - size
            for at in range(first_start(last, at_end), end_of_starts(last, anywhere, at_end)):
                items.append(PyUnicode_Substring(text, at, at + size))
    return items, counts


cdef object encoded_substrings(list words, list lengths, bint anywhere, bint at_end, int64_t total):
    cdef int64_t size, last, at, count = 0, written = 0
    starts, ends = empty(total, int64), empty(total, int64)
    cdef int64_t *firsts = i64(starts, True)
    cdef int64_t *lasts = i64(ends, True)
    cdef int64_t *bounds
    cdef Buffer out = Buffer(NULL, 0), scratch = Buffer(NULL, 0)
    cdef Text word
    try:
        for text in words:
            held = read(text, &word)
            reserve(&out, written + 2 * word.length)
            reserve(&scratch, (word.length + 1) * sizeof(int64_t))
            bounds = <int64_t *>scratch.data
            written = spell_characters(word.data, word.length, out.data, written, bounds)
            for size in lengths:
                last = len(<str>text) - size
                for at in range(first_start(last, at_end), end_of_starts(last, anywhere, at_end)):
                    firsts[count], lasts[count] = bounds[at], bounds[at + size]
                    count += 1
        return Strings(PyBytes_FromStringAndSize(<char *>out.data, written), starts, ends)
    finally:
        PyMem_Free(out.data)
        PyMem_Free(scratch.data)


def searched(list words, regex, reach, str wanted):
    cdef bint texts = wanted == "texts", misses = wanted == "misses"
    cdef Py_ssize_t limit = -1 if reach is None else reach
    cdef list items = [], counts = []
    search = regex.search
    for word in words:
        found = search(word, len(word) - limit) if 0 <= limit < len(word) else search(word)
        if not texts:
            found = "" if (found is None) == misses else None
        elif found is not None:
            found = found[1 if regex.groups else 0]
        if found is not None:
            items.append(found)
        counts.append(found is not None)
    return items, counts
