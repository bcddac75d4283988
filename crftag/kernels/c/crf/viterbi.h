/* The best path. The forward pass keeps only maxima, which vectorise well; the way back finds the
 * one predecessor that it needs at each token. */
#pragma once
#include "edges.h"
#include "window.h"

typedef struct {
    const Edges *edges;
    Arena *arena;
    float *padding, *scratch, *best;
    float *reach;    /* the largest bigram score from each label */
    int32_t *rivals; /* the previous labels that may matter at a token */
} Viterbi;

enum { MANY_LABELS = 64 };

/* out[j] = max_i before[i] + matrix[i][j], over the i in `rivals`, or with no list the first. */
INLINE void best_tile(int vectors, int64_t column, const float *before, const float *matrix,
                      const int32_t *rivals, int64_t count, int64_t stride, float *out) {
    Vec best[3] = {splat(-INFINITY), splat(-INFINITY), splat(-INFINITY)};
    for (int64_t k = 0; k < count; k++) {
        int64_t i = rivals ? rivals[k] : k;
        for (int v = 0; v < vectors; v++)
            best[v] = maximum(best[v], before[i] + AT(matrix + i * stride + column + v * LANES));
    }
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

/* List the labels whose best bigram could beat the leader's worst. No other is the best way to any
 * label, and among hundreds few are left. Returns how many. */
static int64_t list_rivals(Viterbi *work, const float *row) {
    const Edges *edges = work->edges;
    int32_t leader = best_label(row, work->padding, 0, edges->labels);
    float worst = INFINITY;
    for (int64_t j = 0; j < edges->labels; j++) {
        float score = edges->bigrams[leader * edges->stride + j];
        worst = score < worst ? score : worst;
    }
    int64_t count = 0;
    for (int32_t i = 0; i < edges->labels; i++) {
        work->rivals[count] = i;
        count += row[i] + work->reach[i] >= row[leader] + worst;
    }
    return count;
}

/* Call before the first sentence, and whenever the bigram weights have changed. */
static bool prepare_viterbi(Viterbi *work) {
    const Edges *edges = work->edges;
    if (!RESERVE(work->arena, work->padding, edges->stride) ||
        !RESERVE(work->arena, work->scratch, edges->labels * edges->stride) ||
        !RESERVE(work->arena, work->reach, edges->labels) ||
        !RESERVE(work->arena, work->rivals, edges->labels))
        return false;
    fill_padding(edges, work->padding);
    for (int64_t i = 0; i < edges->labels; i++) {
        Vec tops = splat(-INFINITY);
        EACH_VECTOR(j, edges->stride) {
            tops =
                maximum(tops, AT(edges->bigrams + i * edges->stride + j) + AT(work->padding + j));
        }
        work->reach[i] = max_of(tops);
    }
    return true;
}

/* Decode the sentence that starts at token `first` of the batch. */
static bool best_path(Viterbi *work, const float *scores, int64_t first, int64_t length,
                      int32_t *path, double *score) {
    const Edges *edges = work->edges;
    const int64_t labels = edges->labels, stride = edges->stride;
    if (!RESERVE(work->arena, work->best, length * stride))
        return false;
    float *row = work->best;
    memcpy(row, edges->start, stride * sizeof(float));
    double total = add_and_level(work, row, scores);
    for (int64_t t = 1; t < length; t++, row += stride) {
        const float *matrix = edges_into(edges, first + t, work->scratch);
        if (labels >= MANY_LABELS && matrix == edges->bigrams) {
            int64_t count = list_rivals(work, row);
            EACH_TILE(0, stride, best_tile, row, matrix, work->rivals, count, stride, row + stride)
        } else {
            EACH_TILE(0, stride, best_tile, row, matrix, NULL, labels, stride, row + stride)
        }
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
