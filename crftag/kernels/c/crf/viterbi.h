/* The best path. The forward pass keeps only maxima, which vectorise well; the way back finds the
 * one predecessor that it needs at each token. */
#pragma once
#include "edges.h"
#include "window.h"

typedef struct {
    const Edges *edges;
    Arena *arena;
    float *padding, *scratch, *best;
} Viterbi;

/* out[j] = max_i before[i] + matrix[i][j] */
INLINE void best_tile(int vectors, int64_t column, const float *before, const float *matrix,
                      int64_t labels, int64_t stride, float *out) {
    Vec best[3] = {splat(-INFINITY), splat(-INFINITY), splat(-INFINITY)};
    for (int64_t i = 0; i < labels; i++)
        for (int v = 0; v < vectors; v++)
            best[v] = maximum(best[v], before[i] + AT(matrix + i * stride + column + v * LANES));
    for (int v = 0; v < vectors; v++)
        AT(out + column + v * LANES) = best[v];
}

/* Add scores to a row, then take its maximum out so that a long sentence loses no precision. */
INLINE float add_and_level(const Viterbi *work, float *row, const float *scores) {
    Vec tops = splat(-INFINITY);
    EACH_VECTOR(j, work->edges->stride) {
        AT(row + j) += AT(scores + j) + AT(work->padding + j);
        tops = maximum(tops, AT(row + j));
    }
    float top = max_of(tops);
    if (top > -INFINITY)
        EACH_VECTOR(j, work->edges->stride) AT(row + j) -= top;
    return top;
}

/* The lowest i with the greatest row[i] + column[i * step]. */
INLINE int32_t best_label(const float *row, const float *column, int64_t step, int64_t labels) {
    float top = -INFINITY;
    int32_t label = 0;
    for (int32_t i = 0; i < labels; i++) {
        float score = row[i] + column[i * step];
        label = score > top ? i : label;
        top = score > top ? score : top;
    }
    return label;
}

/* Decode the sentence that starts at token `first` of the batch. */
static bool best_path(Viterbi *work, const float *scores, int64_t first, int64_t length,
                      int32_t *path, double *score) {
    const Edges *edges = work->edges;
    const int64_t labels = edges->labels, stride = edges->stride;
    if (!work->scratch) {
        if (!RESERVE(work->arena, work->padding, stride) ||
            !RESERVE(work->arena, work->scratch, labels * stride))
            return false;
        fill_padding(edges, work->padding);
    }
    if (!RESERVE(work->arena, work->best, length * stride))
        return false;
    float *row = work->best;
    memcpy(row, edges->start, stride * sizeof(float));
    double total = add_and_level(work, row, scores);
    for (int64_t t = 1; t < length; t++, row += stride) {
        const float *matrix = edges_into(edges, first + t, work->scratch);
        EACH_TILE(0, stride, best_tile, row, matrix, labels, stride, row + stride)
        total += add_and_level(work, row + stride, scores + t * stride);
    }
    int32_t label = path[length - 1] = best_label(row, edges->end, 1, labels);
    *score = total + row[label] + edges->end[label];
    for (int64_t t = length - 1; t > 0; t--) {
        row -= stride;
        const float *matrix = edges_into(edges, first + t, work->scratch);
        label = path[t - 1] = best_label(row, matrix + label, stride, labels);
    }
    return true;
}
