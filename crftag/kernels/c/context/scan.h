// Scans of a sentence, as in kernels/scans.py. reference/context.py is the specification.
#pragma once

#include <stdint.h>

enum { POSITION, QUANTILE, COUNT, NEAREST };

typedef struct {
    int32_t kind, before, limit;
} Scan;

// Sets the numbers of the tokens from `first` up to `end`, which are one sentence.
static inline void scan_sentence(Scan rule, int64_t first, int64_t end, const uint8_t *marked,
                                 int64_t *numbers) {
    const int64_t step = rule.before ? 1 : -1, start = rule.before ? first : end - 1;
    const int64_t stop = start + step * (end - first);
    if (rule.kind == POSITION) {
        for (int64_t t = first; t < end; t++)
            numbers[t] = (t == first) + 2 * (t == end - 1);
    } else if (rule.kind == QUANTILE) {
        for (int64_t t = first; t < end; t++)
            numbers[t] = 1 + (2 * (t - first) + 1) * rule.limit / (2 * (end - first));
    } else if (rule.kind == COUNT) {
        for (int64_t t = start, count = 0; t != stop; count += marked[t], t += step)
            numbers[t] = count < rule.limit ? count : rule.limit;
    } else {
        for (int64_t t = start, last = -1; t != stop; last = marked[t] ? t : last, t += step)
            numbers[t] = last;
    }
}
