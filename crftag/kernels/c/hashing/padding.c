// Sentences with cells around them, so that a window may start anywhere.

#include "hashing.h"

void pad_all(const int64_t *offsets, int64_t sentences, const int32_t *cells, int32_t before,
             int32_t after, int32_t *restrict padded, int64_t *restrict places) {
    int64_t at = 0;
    for (int64_t s = 0; s < sentences; s++) {
        for (int32_t k = before - 1; k >= 0; k--)
            padded[at++] = ~k;
        for (int64_t t = offsets[s], end = offsets[s + 1]; t < end; t++, at++) {
            padded[at] = cells[t];
            places[t] = at;
        }
        for (int32_t k = 0; k < after; k++)
            padded[at++] = ~(REACH + k);
    }
}

void hash_windows(const int32_t *cells, int64_t count, int64_t width, uint64_t *restrict keys) {
    for (int64_t at = 0; at < count; at++)
        keys[at] = (uint32_t)cells[at];
    for (int64_t k = 1; k < width; k++)
        for (int64_t at = 0; at < count; at++)
            keys[at] = keys[at] * BASE + (uint32_t)cells[at + k];
}
