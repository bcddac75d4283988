// The polynomial hash: H(s c) = H(s) * B + c + 1, modulo 2^64.

#include "hashing.h"

#include <string.h>

enum { SHORT = sizeof(uint64_t) };

static inline Hash hash_of(Strings strings, int64_t i) {
    Hash result = {0, 1};
    for (int64_t at = strings.starts[i]; at < strings.ends[i]; at++) {
        result.hash = result.hash * BASE + strings.data[at] + 1;
        result.power *= BASE;
    }
    return result;
}

int64_t total_length(Strings strings, int64_t size) {
    uint64_t total = 0, signs = 0;
    for (int64_t i = 0; i < strings.count; i++) {
        uint64_t start = (uint64_t)strings.starts[i], end = (uint64_t)strings.ends[i];
        signs |= start | end | (end - start) | ((uint64_t)size - end);
        total += end - start;
    }
    return signs >> 63 ? -1 : (int64_t)total;
}

void hash_all(Strings strings, uint64_t *hashes) {
    // Where a loop over a word ends cannot be predicted. So a short one is taken as the eight
    // bytes that end with it, with those before it cleared, and its ones are added together.
    uint64_t powers[SHORT], ones[SHORT + 1] = {0};
    uint8_t masks[2 * SHORT] = {0};
    for (int k = 0; k < SHORT; k++) {
        powers[k] = k ? powers[k - 1] * BASE : 1;
        ones[k + 1] = ones[k] + powers[k];
        masks[SHORT + k] = 0xff;
    }
    for (int64_t i = 0; i < strings.count; i++) {
        int64_t end = strings.ends[i], length = end - strings.starts[i];
        if (length > SHORT || end < SHORT) {
            hashes[i] = hash_of(strings, i).hash;
            continue;
        }
        uint64_t word, mask, hash = ones[length];
        uint8_t bytes[SHORT];
        memcpy(&word, strings.data + end - SHORT, SHORT);
        memcpy(&mask, masks + length, SHORT);
        word &= mask;
        memcpy(bytes, &word, SHORT);
        for (int k = 0; k < SHORT; k++)
            hash += bytes[SHORT - 1 - k] * powers[k];
        hashes[i] = hash;
    }
}

void store_pieces(Strings strings, int32_t shift, Hash *hashes, Span *spans) {
    for (int64_t i = 0; i < strings.count; i++) {
        hashes[i] = hash_of(strings, i);
        spans[i] = (Span){(int32_t)strings.starts[i] + shift, (int32_t)strings.ends[i] + shift};
    }
}

int64_t store_cells(const int64_t *counts, int64_t count, int32_t first, int64_t step,
                    Cell *cells) {
    int64_t total = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t own = counts ? counts[i] : 1;
        if (own < 0 || own > INT32_MAX - first - total)
            return -1;
        cells[i * step] = (Cell){own ? first + (int32_t)total : 0, (int32_t)own};
        total += own;
    }
    return total;
}

void pack_all(Strings strings, uint8_t *packed) {
    for (int64_t i = 0; i < strings.count; i++) {
        int64_t length = strings.ends[i] - strings.starts[i];
        memcpy(packed, strings.data + strings.starts[i], (size_t)length);
        packed += length;
    }
}
