/* ../../reference/tallies.py specifies each function. */
#pragma once

#include <stdint.h>

typedef struct {
    int64_t tokens, entries;
    int64_t *offsets;
    int32_t *rows;
    float *values;
} Rows;

/* `members` is (rows, labels), and `sums` (labels, width, width). */
typedef struct {
    int64_t rows, labels, width;
    const int32_t *members;
    float *sums;
} Blocks;

/* These three return a negative number where an offset, a row or a label is out of range. */
int mark_all(Rows features, const int32_t *gold, const uint8_t *sets, int64_t set_count,
             int64_t labels, int64_t first, int64_t count, uint8_t *bits);
int64_t renumber_all(Rows features, const int32_t *numbers, int64_t count);
/* `places` and `values` are scratch, with room for the features of any token. */
int add_all_products(Rows features, const float *amounts, Blocks blocks, int32_t *places,
                     float *values);

/* Returns how many bits are set, and lists them unless `places` is NULL. */
int64_t list_bits(const uint8_t *bits, int64_t size, int64_t *places);
