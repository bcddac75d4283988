"""The C twin of reference/short.py."""

from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy

from crftag.kernels.native.buffers cimport f32, i32, i64, u8, u64
from crftag.kernels.native.crf cimport view

from numpy import empty, float32


cdef extern from "short.h" nogil:
    enum: NEAREST, MAX_TOKEN_BYTES, NO_MEMORY, DECLINED, DONE
    ctypedef struct Hash
    ctypedef struct Slot
    ctypedef struct Part
    ctypedef struct Mark
    ctypedef struct Entry
    ctypedef struct Kernels
    ctypedef struct LabelParts:
        pass
    ctypedef struct Lattice:
        pass
    ctypedef struct Shape:
        int64_t stride
    ctypedef struct Scan:
        int32_t kind, before, limit
    ctypedef struct Cell:
        int32_t first, count
    ctypedef struct Span:
        int32_t start, end
    ctypedef struct Table:
        Entry *entries
        int64_t size
    ctypedef struct Sizes:
        int64_t pieces, cells, bytes

    ctypedef struct Spans:
        int64_t count
        int64_t *starts
        int64_t *ends
        int32_t *types
        double *probabilities

    ctypedef struct Model:
        int64_t sources, part_count, hash_bits, max_values, max_bytes, beam, join_count
        const int32_t *heads
        const int32_t *bounds
        const Slot *slots
        const Part *parts
        Table index
        const Kernels *kernels
        Shape shape
        LabelParts label_parts
        const float *weights
        Lattice chain
        const int32_t *learnt
        const int32_t *types
        const int32_t *joins
        const float *mask
        const float *bias
        const uint8_t *continues

    ctypedef struct Tagger:
        Model model
        int64_t max_tokens, tokens
        Spans spans_found
        Sizes used
        Span *spans
        uint8_t *data
        int64_t *numbers
        int32_t *fresh
        int32_t *path
        float *scores

    int open_tagger(Tagger *, Sizes, const Hash *, const Cell *)
    void close_tagger(Tagger *)
    void start_sentence(Tagger *, int64_t)
    void key_text(Tagger *, int64_t, const uint8_t *, int64_t)
    void key_scan(Tagger *, Scan, const Mark *, int64_t)
    int64_t find_cells(Tagger *, int64_t)
    Cell *new_cells(Tagger *, int64_t)
    int add_piece(Tagger *, const uint8_t *, int64_t, bint)
    void store_values(Tagger *, int64_t, int64_t, int64_t)
    int score_sentence(Tagger *)
    int choose_path(Tagger *)
    int find_spans(Tagger *)


cdef struct Source:
    int64_t column, fields, mark_count  # The column is -1 for a scan.
    Scan scan
    const Mark *marks


# Taking the GIL back can take milliseconds, so it is released only for this many label pairs.
cdef int64_t LONG_WORK = 1 << 20


cdef int checked(int status) except -1:
    if status == NO_MEMORY:
        raise MemoryError
    return status


cdef class SentenceTagger:
    cdef Tagger own
    cdef Source *sources
    cdef int64_t columns, label_pairs
    cdef const int32_t *reported
    cdef tuple names, type_names
    cdef object fields_of, held

    def __cinit__(self, features, decoding):
        cdef Model *model = &self.own.model
        self.held = features, decoding  # whose arrays the model points into
        self.fields_of, self.columns = features.fields_of, features.columns
        recipes, constants = features.recipes, features.constants
        model.heads, model.bounds = i32(recipes.heads), i32(recipes.bounds)
        model.slots, model.parts = <Slot *>i32(recipes.slots), <Part *>i32(features.parts)
        model.sources, model.part_count = len(features.sources), len(features.parts)
        model.index = Table(<Entry *>i32(features.slots), len(features.slots))
        model.hash_bits, model.weights = features.hash_bits or 0, f32(features.weights.values)
        model.max_values, model.max_bytes = features.max_values, features.max_bytes
        model.kernels = <const Kernels *>view(
            features.weights, decoding.chain, &model.shape, &model.label_parts, &model.chain
        )
        model.learnt, model.types = i32(decoding.learnt), i32(decoding.types)
        model.mask = f32(decoding.mask)
        model.bias = f32(decoding.bias if decoding.bias.any() else None)
        model.joins, model.join_count = i32(decoding.joins), len(decoding.joins)
        model.continues, model.beam = u8(decoding.continues), decoding.beam
        self.names, self.reported = decoding.names, i32(decoding.reported)
        self.type_names, self.label_pairs = decoding.type_names, decoding.continues.size

        self.sources = <Source *>calloc(model.sources + 1, sizeof(Source))
        if not self.sources:
            raise MemoryError
        cdef Source *source = self.sources
        for origin, source.fields, marks in features.sources:
            source.marks, source.mark_count = <Mark *>i32(marks), len(marks)
            if isinstance(origin, int):
                source.column = origin
            else:
                source.column, source.scan = -1, Scan(origin.kind, origin.before, origin.limit)
            source += 1
        cdef Sizes sizes = Sizes(len(constants.hashes), len(constants.cells), 0)
        cdef const Hash *hashes = <Hash *>u64(constants.hashes)
        checked(open_tagger(&self.own, sizes, hashes, <Cell *>i32(constants.cells)))

    def __dealloc__(self):
        free(self.sources)
        close_tagger(&self.own)

    def labels(self, tokens):
        return self.path() if self.read(tokens) and self.run(choose_path) else None

    def spans(self, tokens):
        if not (self.read(tokens) and self.run(choose_path) and self.run(find_spans)):
            return None
        cdef Spans found = self.own.spans_found
        cdef int64_t at
        return self.path(), [
            (self.type_names[found.types[at]], found.starts[at], found.ends[at],
             found.probabilities[at])
            for at in range(found.count)
        ]

    def scores(self, tokens):
        if not self.read(tokens):
            return None
        cdef int64_t count = self.own.tokens, stride = self.own.model.shape.stride
        scores = empty((count, stride), float32)
        memcpy(f32(scores, True), self.own.scores, count * stride * sizeof(float))
        return scores

    cdef list path(self):
        cdef int64_t t
        return [self.names[self.reported[self.own.path[t]]] for t in range(self.own.tokens)]

    cdef int run(self, int (*step)(Tagger *) noexcept nogil) except -1:
        if self.own.tokens * self.label_pairs < LONG_WORK:
            return checked(step(&self.own))
        with nogil:
            status = step(&self.own)
        return checked(status)

    cdef int read(self, given) except -1:
        """Set the sentence's state scores."""
        if type(given) not in (list, tuple) or not 0 < len(given) <= self.own.max_tokens:
            return DECLINED
        cdef tuple tokens = tuple(given)  # which no other thread can change
        if not 0 < len(tokens) <= self.own.max_tokens or not are_plain(tokens, self.columns):
            return DECLINED
        start_sentence(&self.own, len(tokens))
        cdef int64_t number, fresh
        cdef Source *source
        for number in range(self.own.model.sources):
            source = self.sources + number
            if source.column < 0:
                key_scan(&self.own, source.scan, source.marks, source.mark_count)
            elif not self.key_column(tokens, source.column):
                return DECLINED
            fresh = find_cells(&self.own, number)
            if fresh:
                if not self.store(tokens, number, fresh):
                    return DECLINED
                find_cells(&self.own, number)
        return checked(score_sentence(&self.own))

    cdef int key_column(self, tuple tokens, int64_t column) except -1:
        cdef Py_ssize_t t, length
        cdef const uint8_t *text
        for t in range(len(tokens)):
            text = utf8(cell_of(tokens[t], column), &length)
            if not text or length > MAX_TOKEN_BYTES:
                return DECLINED
            key_text(&self.own, t, text, length)
        return DONE

    cdef object value_at(self, tuple tokens, const Source *source, int64_t token):
        if source.column >= 0:
            return cell_of(tokens[token], source.column)
        cdef int64_t number = self.own.numbers[token]
        if source.scan.kind != NEAREST:
            return number
        if number < 0:
            return b""
        return self.own.data[self.own.spans[number].start : self.own.spans[number].end]

    cdef int store(self, tuple tokens, int64_t number, int64_t fresh) except -1:
        cdef const Source *source = self.sources + number
        cdef int64_t value, field, fields = source.fields
        cdef int32_t first, count
        values = [self.value_at(tokens, source, self.own.fresh[value]) for value in range(fresh)]
        cdef list found = self.fields_of(number, values)
        cdef Cell *cells = new_cells(&self.own, fresh * fields)
        if not cells:
            return DECLINED
        for field in range(fields):
            own, first = found[field], self.own.used.pieces
            items, counts = (own, None) if type(own) is list else (own[0], own[1])
            if not self.add_pieces(items):
                return DECLINED
            for value in range(fresh):
                count = 1 if counts is None else counts[value]
                if not 0 <= count <= self.own.used.pieces - first:
                    raise ValueError("a field has fewer values than its counts")
                cells[value * fields + field] = Cell(first if count else 0, count)
                first += count
        store_values(&self.own, number, fresh, fields)
        return DONE

    cdef int add_pieces(self, items) except -1:
        cdef Py_ssize_t at, length
        cdef const uint8_t *text
        if type(items) is list:
            for item in <list>items:
                text = utf8(item, &length)
                if not (text and add_piece(&self.own, text, length, False)):
                    return DECLINED
            return DONE
        firsts = items.starts
        cdef const int64_t *starts = i64(firsts)
        cdef const int64_t *ends = i64(items.ends)
        text = <bytes?>items.data
        for at in range(len(firsts)):
            if not add_piece(&self.own, text + starts[at], ends[at] - starts[at], True):
                return DECLINED
        return DONE


cdef const uint8_t *utf8(text, Py_ssize_t *length) except? NULL:
    """Return NULL for a string with half of a surrogate pair."""
    try:
        return <const uint8_t *>PyUnicode_AsUTF8AndSize(text, length)
    except UnicodeEncodeError:
        return NULL


cdef bint are_plain(tuple tokens, int64_t columns) except -1:
    for token in tokens:
        if type(token) is str and columns == 1:
            continue
        if type(token) not in (tuple, list) or len(token) != columns:
            return False
        for cell in token:
            if type(cell) is not str:
                return False
    return True


cdef object cell_of(token, Py_ssize_t column):
    return token if type(token) is str else token[column]
