// The polynomial hash: H(s c) = H(s) * B + c + 1, modulo 2^64.

#include "hashing.h"

#include <string.h>

#define BASE UINT64_C(0x9E3779B97F4A7C15)

static inline Hash hash_of(Strings strings, int64_t i) {
    Hash result = {0, 1};
    for (int64_t at = strings.starts[i]; at < strings.ends[i]; at++) {
        result.hash = result.hash * BASE + strings.data[at] + 1;
        result.power *= BASE;
    }
    return result;
}

int64_t total_length(Strings strings, int64_t size) {
    int64_t total = 0;
    for (int64_t i = 0; i < strings.count; i++) {
        int64_t start = strings.starts[i], end = strings.ends[i];
        if (start < 0 || end < start || end > size)
            return -1;
        total += end - start;
    }
    return total;
}

void hash_all(Strings strings, uint64_t *hashes) {
    for (int64_t i = 0; i < strings.count; i++)
        hashes[i] = hash_of(strings, i).hash;
}

void hash_with_powers(Strings strings, Hash *hashes) {
    for (int64_t i = 0; i < strings.count; i++)
        hashes[i] = hash_of(strings, i);
}

void pack_all(Strings strings, uint8_t *packed) {
    for (int64_t i = 0; i < strings.count; i++) {
        int64_t length = strings.ends[i] - strings.starts[i];
        memcpy(packed, strings.data + strings.starts[i], (size_t)length);
        packed += length;
    }
}
