#include "slices.h"

#include <string.h>

#define ONES UINT64_C(0x0101010101010101)

/* Returns the first place in [at, end) whose byte is below `limit`, or `end`. Fields are too short
 * to repay a call of memchr, so eight bytes are tested at a time in a register. */
static inline int64_t next_below(const uint8_t *data, int64_t size, int64_t at, int64_t end,
                                 uint8_t limit) {
#if defined(__GNUC__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    for (; at < end && at + 8 <= size; at += 8) {
        uint64_t word;
        memcpy(&word, data + at, 8);
        uint64_t below = (word - ONES * limit) & ~word & (ONES * 0x80);
        if (below) {
            at += __builtin_ctzll(below) / 8;
            return at < end ? at : end;
        }
    }
#endif
    while (at < end && data[at] >= limit)
        at++;
    return at < end ? at : end;
}

static inline bool is_gap(uint8_t byte) {
    return byte == ' ' || byte == '\t';
}

static inline bool is_padding(uint8_t byte) {
    return is_gap(byte) || byte == '\v' || byte == '\f' || byte == 0x1a;
}

int64_t most_lines(const uint8_t *data, int64_t size) {
    int64_t count = 1;
    for (int64_t at = 0; at < size; at += 240) {
        /* A byte-wide sum lets the compiler count a whole vector at a time. */
        uint8_t ends = 0;
        int64_t stop = size - at < 240 ? size - at : 240;
        for (int64_t i = 0; i < stop; i++)
            ends += (data[at + i] == '\n') | (data[at + i] == '\r');
        count += ends;
    }
    return count;
}

int64_t find_lines(const uint8_t *data, int64_t size, int64_t *offsets, int64_t *starts,
                   int64_t *ends) {
    int64_t count = 0, at = 0;
    int64_t returns_end = 0; /* of the last run of CRs, which is scanned only once */
    while (at < size) {
        int64_t start = at, end = next_below(data, size, at, size, '\r' + 1);
        while (end < size && data[end] != '\n' && data[end] != '\r')
            end = next_below(data, size, end + 1, size, '\r' + 1);
        offsets[count] = at;
        at = end < size ? end + 1 : size;
        if (end < size && data[end] == '\r' && end >= returns_end) {
            for (returns_end = end; returns_end < size && data[returns_end] == '\r';)
                returns_end++;
            if (returns_end < size && data[returns_end] == '\n')
                at = returns_end + 1;
        }
        while (end > start && is_padding(data[end - 1]))
            end--;
        while (end - start >= 3 && memcmp(data + start, "\xef\xbb\xbf", 3) == 0 &&
               !(end - start > 3 && is_gap(data[start + 3])))
            start += 3;
        starts[count] = start;
        ends[count++] = end;
    }
    offsets[count] = size;
    return count;
}

int64_t find_tabbed_fields(Slices lines, int64_t count, bool trim, int64_t room, int64_t *offsets,
                           int64_t *starts, int64_t *ends) {
    const uint8_t *data = lines.data;
    int64_t found = 0;
    for (int64_t line = 0; line < count; line++) {
        offsets[line] = found;
        int64_t at = lines.starts[line], stop = lines.ends[line];
        if (at == stop)
            continue;
        while (at <= stop) {
            int64_t start = at, end = next_below(data, lines.size, at, stop, '\t' + 1);
            while (end < stop && data[end] != '\t')
                end = next_below(data, lines.size, end + 1, stop, '\t' + 1);
            at = end + 1;
            if (trim) {
                int64_t first = start;
                while (first < end && data[first] == ' ')
                    first++;
                if (first < end)
                    for (start = first; data[end - 1] == ' ';)
                        end--;
            }
            if (found < room) {
                starts[found] = start;
                ends[found] = end;
            }
            found++;
        }
    }
    return offsets[count] = found;
}

int64_t find_spaced_fields(Slices lines, int64_t count, int64_t room, int64_t *offsets,
                           int64_t *starts, int64_t *ends) {
    const uint8_t *data = lines.data;
    int64_t found = 0;
    for (int64_t line = 0; line < count; line++) {
        offsets[line] = found;
        for (int64_t at = lines.starts[line], stop = lines.ends[line]; at < stop; at++) {
            if (is_gap(data[at]))
                continue;
            int64_t start = at;
            do
                at = next_below(data, lines.size, at + 1, stop, ' ' + 1);
            while (at < stop && !is_gap(data[at]));
            if (found < room) {
                starts[found] = start;
                ends[found] = at;
            }
            found++;
        }
    }
    return offsets[count] = found;
}
