/* ../../reference/tallies.py specifies each function. */
#pragma once

#include <stdint.h>

typedef struct {
    int64_t tokens, entries;
    int64_t *offsets;
    int32_t *rows;
    float *values;
} Rows;

/* These two return a negative number where an offset, a row or a label is out of range. */
int mark_all(Rows features, const int32_t *gold, const uint8_t *sets, int64_t set_count,
             int64_t labels, int64_t first, int64_t count, uint8_t *bits);
int64_t renumber_all(Rows features, const int32_t *numbers, int64_t count);

/* Returns how many bits are set, and lists them unless `places` is NULL. */
int64_t list_bits(const uint8_t *bits, int64_t size, int64_t *places);
