/* The values of fields, spelt as in feature names: UTF-8, with a backslash before \ and &. */

#include "slices.h"

int64_t escape_value(const uint8_t *text, int64_t length, uint8_t *out) {
    int64_t size = 0;
    for (int64_t at = 0; at < length; at++) {
        if (text[at] == '\\' || text[at] == '&')
            out[size++] = '\\';
        out[size++] = text[at];
    }
    return size;
}

/* Stores where each character starts, then the end, and returns how many characters there are. */
static inline int64_t find_characters(const uint8_t *data, int64_t start, int64_t end,
                                      int64_t *bounds) {
    int64_t count = 0;
    for (int64_t at = start; at < end; at++) {
        if ((data[at] & 0xc0) != 0x80)
            bounds[count++] = at;
        if (data[at] == '\\')
            at++;
    }
    bounds[count] = end;
    return count;
}

int64_t find_substrings(Slices values, int64_t count, const int64_t *sizes, int64_t kinds,
                        int where, int64_t *bounds, int64_t *counts, int64_t *starts,
                        int64_t *ends) {
    int64_t found = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t length = find_characters(values.data, values.starts[i], values.ends[i], bounds);
        int64_t before = found;
        for (int64_t k = 0; k < kinds; k++) {
            int64_t size = sizes[k], last = length - size;
            if (last < 0)
                continue;
            for (int64_t at = where == AT_END ? last : 0; at <= (where == AT_START ? 0 : last);
                 at++) {
                starts[found] = bounds[at];
                ends[found++] = bounds[at + size];
            }
        }
        counts[i] = found - before;
    }
    return found;
}
