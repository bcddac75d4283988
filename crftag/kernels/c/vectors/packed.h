/* ../../reference/vectors.py specifies `unpack`. */
#pragma once

#include <stdint.h>

typedef struct {
    const uint8_t *used, *codes;
    const float *common, *rare;
    int64_t code_count, rare_count;
} Packed;

/* Returns whether the codes and the rare values were exactly as many as were needed. */
int unpack(int64_t size, float *out, Packed packed);
