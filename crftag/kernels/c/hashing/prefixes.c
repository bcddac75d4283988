// Strings that are stored without the prefix that each shares with the one before.

#include "hashing.h"

#include <string.h>

int restore_prefixes(Strings tails, const uint8_t *shared, uint8_t *packed) {
    int64_t before = 0;
    for (int64_t i = 0; i < tails.count; i++) {
        int64_t length = tails.ends[i] - tails.starts[i];
        if (shared[i] > before)
            return 0;
        if (shared[i])
            memcpy(packed, packed - before, shared[i]);
        if (length)
            memcpy(packed + shared[i], tails.data + tails.starts[i], (size_t)length);
        before = shared[i] + length;
        packed += before;
    }
    return 1;
}
