/* Up to four rows times a matrix. Rows that share a pass over the matrix hide each other's
 * latency and divide its memory traffic. */
#pragma once
#include "simd.h"

#ifndef WIDE_LANES
#define WIDE_LANES LANES
#endif

enum { ROWS_TOGETHER = 4, PANEL = 3 * WIDE_LANES };

typedef VECTOR(float, WIDE_LANES) WideVec;

/* Element (k, j) is values[k * row_step + j / PANEL * panel_step + j % PANEL]. */
typedef struct {
    const float *values;
    int64_t height, width, row_step, panel_step;
} Matrix;

INLINE Matrix by_rows(const float *values, int64_t height, int64_t width) {
    return (Matrix){values, height, width, width, PANEL};
}

/* Panels of PANEL columns lie one after another, so that a product reads memory in order. */
INLINE Matrix by_panels(const float *values, int64_t height, int64_t width) {
    return (Matrix){values, height, width, PANEL, height * PANEL};
}

INLINE int64_t panel_place(int64_t row, int64_t column, int64_t height) {
    return (column / PANEL * height + row) * PANEL + column % PANEL;
}

/* Element k of row r is in[r][k * step]. */
typedef struct {
    const float *in[ROWS_TOGETHER];
    float *out[ROWS_TOGETHER];
    int64_t step;
} Operands;

#define DEFINE_TILE(name, Type, lanes)                                                             \
    INLINE void name(int vectors, int64_t column, int count, const Operands *rows,                 \
                     const Matrix *matrix) {                                                       \
        const float *line = matrix->values + column / PANEL * matrix->panel_step + column % PANEL; \
        Type sums[ROWS_TOGETHER][3] = {{{0}}};                                                     \
        for (int64_t k = 0; k < matrix->height; k++, line += matrix->row_step)                     \
            for (int r = 0; r < count; r++)                                                        \
                for (int v = 0; v < vectors; v++)                                                  \
                    sums[r][v] += rows->in[r][k * rows->step] * *(Type *)(line + v * lanes);       \
        for (int r = 0; r < count; r++)                                                            \
            for (int v = 0; v < vectors; v++)                                                      \
                *(Type *)(rows->out[r] + column + v * lanes) = sums[r][v];                         \
    }

DEFINE_TILE(wide_tile, WideVec, WIDE_LANES)
DEFINE_TILE(narrow_tile, Vec, LANES)

INLINE void multiply_exactly(int count, const Operands *rows, const Matrix *matrix) {
    int64_t whole = matrix->width / PANEL * PANEL;
    for (int64_t column = 0; column < whole; column += PANEL)
        wide_tile(3, column, count, rows, matrix);
    EACH_TILE(whole, matrix->width, narrow_tile, count, rows, matrix)
}

/* out[r] = in[r] * matrix, for the first `count` rows. */
static void multiply(int count, const Operands *rows, const Matrix *matrix) {
    switch (count) {
    case 1:
        multiply_exactly(1, rows, matrix);
        break;
    case 2:
        multiply_exactly(2, rows, matrix);
        break;
    case 3:
        multiply_exactly(3, rows, matrix);
        break;
    default:
        multiply_exactly(4, rows, matrix);
    }
}
