/* Dense features as matrix products: scores += X θ, and gradient += Xᵀ amounts.
 *
 * Both keep a block of the result in registers, so that each load feeds several multiplications.
 * Every sum runs in a fixed order, whichever block it falls in. */
#pragma once
#include "simd.h"

/* X: for each token of a window, its `width` values. Their weights are (width, stride). */
typedef struct {
    const float **tokens;
    int64_t count, width, stride;
} Dense;

enum { BLOCK_SUMS = 12, BLOCK_TOKENS = 32 };

/* Rows in a block whose rows are that many vectors long. More would not leave registers spare. */
#define ROWS_OF(vectors) ((vectors) == 3 ? 4 : 6)

INLINE void score_block(int rows, int vectors, const Dense dense, int64_t t, const float *weights,
                        float *scores) {
    const float *const *values = dense.tokens + t;
    Vec sums[BLOCK_SUMS];
    scores += t * dense.stride;
    for (int r = 0; r < rows; r++)
        for (int v = 0; v < vectors; v++)
            sums[r * vectors + v] = AT(scores + r * dense.stride + v * LANES);
    /* The next block usually follows this one in memory. Its address is only ever prefetched. */
    const uintptr_t next = (uintptr_t)(values[rows - 1] + dense.width);
    for (int64_t d = 0; d < dense.width; d++, weights += dense.stride) {
        __builtin_prefetch((const void *)(next + d * rows * sizeof(float)));
        for (int r = 0; r < rows; r++)
            for (int v = 0; v < vectors; v++)
                sums[r * vectors + v] += values[r][d] * AT(weights + v * LANES);
    }
    for (int r = 0; r < rows; r++)
        for (int v = 0; v < vectors; v++)
            AT(scores + r * dense.stride + v * LANES) = sums[r * vectors + v];
}

INLINE void score_tile(int vectors, int64_t column, const Dense dense, const float *weights,
                       float *scores) {
    int64_t t = 0;
    for (; t + ROWS_OF(vectors) <= dense.count; t += ROWS_OF(vectors))
        score_block(ROWS_OF(vectors), vectors, dense, t, weights + column, scores + column);
    for (; t < dense.count; t++)
        score_block(1, vectors, dense, t, weights + column, scores + column);
}

static void add_dense_scores(const Dense dense, const float *weights, float *scores) {
    EACH_TILE(0, dense.stride, score_tile, dense, weights, scores)
}

/* A few tokens, whose values stay in the cache while every weight takes its share of them. */
typedef struct {
    int64_t count, width, stride;
    const float *values[BLOCK_TOKENS], *amounts[BLOCK_TOKENS];
    float *target;
    const float *rates;
} Outer;

typedef enum { PLAIN, SQUARED, RATED } Factor;

INLINE void outer_block(int rows, int vectors, Factor kind, const Outer *outer, int64_t d,
                        int64_t column) {
    const int64_t stride = outer->stride, place = d * stride + column;
    float *target = outer->target + place;
    Vec sums[BLOCK_SUMS];
    for (int r = 0; r < rows; r++)
        for (int v = 0; v < vectors; v++)
            sums[r * vectors + v] = AT(target + r * stride + v * LANES);
    for (int64_t t = 0; t < outer->count; t++) {
        const float *values = outer->values[t] + d, *amounts = outer->amounts[t] + column;
        for (int r = 0; r < rows; r++) {
            Vec value = splat(kind == SQUARED ? values[r] * values[r] : values[r]);
            for (int v = 0; v < vectors; v++) {
                Vec factor = value;
                if (kind == RATED)
                    factor *= AT(outer->rates + place + r * stride + v * LANES);
                sums[r * vectors + v] += factor * AT(amounts + v * LANES);
            }
        }
    }
    for (int r = 0; r < rows; r++)
        for (int v = 0; v < vectors; v++)
            AT(target + r * stride + v * LANES) = sums[r * vectors + v];
}

INLINE void outer_tile(int vectors, int64_t column, Factor kind, const Outer *outer) {
    int64_t d = 0;
    for (; d + ROWS_OF(vectors) <= outer->width; d += ROWS_OF(vectors))
        outer_block(ROWS_OF(vectors), vectors, kind, outer, d, column);
    for (; d < outer->width; d++)
        outer_block(1, vectors, kind, outer, d, column);
}

/* target += Xᵀ amounts, with X squared or times `rates`. Rows of zeros cost nothing.
 */
static void add_dense_amounts(const Dense dense, bool squared, const float *amounts, float *target,
                              const float *rates) {
    Outer outer = {.width = dense.width, .stride = dense.stride, .target = target, .rates = rates};
    for (int64_t t = 0; t < dense.count;) {
        for (outer.count = 0; t < dense.count && outer.count < BLOCK_TOKENS; t++) {
            outer.values[outer.count] = dense.tokens[t];
            outer.amounts[outer.count] = amounts + t * dense.stride;
            outer.count += largest_magnitude(amounts + t * dense.stride, dense.stride) != 0;
        }
        if (rates) {
            EACH_TILE(0, dense.stride, outer_tile, RATED, &outer)
        } else if (squared) {
            EACH_TILE(0, dense.stride, outer_tile, SQUARED, &outer)
        } else {
            EACH_TILE(0, dense.stride, outer_tile, PLAIN, &outer)
        }
    }
}
