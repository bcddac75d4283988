#include "slices.h"

#include <string.h>

int64_t total_length(Slices strings, int64_t count) {
    if (!strings.starts)
        return strings.size * count;
    uint64_t total = 0, signs = 0; /* Unlike comparisons of 64 bits, signs vectorise everywhere. */
    for (int64_t i = 0; i < count; i++) {
        uint64_t start = (uint64_t)strings.starts[i], end = (uint64_t)strings.ends[i];
        signs |= start | end | (end - start) | ((uint64_t)strings.size - end);
        total += end - start;
    }
    return signs >> 63 ? -1 : (int64_t)total;
}

void interleave_parts(const Slices *parts, int64_t width, int64_t count, uint8_t *out,
                      int64_t size) {
    int64_t at = 0;
    for (int64_t i = 0; i < count; i++) {
        for (const Slices *part = parts; part < parts + width; part++) {
            int64_t start = part->starts ? part->starts[i] : 0;
            int64_t length = (part->starts ? part->ends[i] : part->size) - start;
            /* A copy of fixed size is two moves; what it writes too much is overwritten next. */
            if (length == 1)
                out[at] = part->data[start];
            else if (length <= 32 && start + 32 <= part->size && at + 32 <= size)
                memcpy(out + at, part->data + start, 32);
            else
                memcpy(out + at, part->data + start, (size_t)length);
            at += length;
        }
    }
}
