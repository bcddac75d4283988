/* The best path. The forward pass keeps only maxima, which vectorise well; the way back finds the
 * one predecessor that it needs at each token. */
#pragma once
#include "edges.h"
#include "window.h"

typedef struct {
    const Edges *edges;
    Arena *arena;
    float *padding, *scratch, *best;
    float *arrivals; /* the bigrams transposed: a row for each label; may be NULL */
    float *reach;    /* the largest bigram score from each label */
    int32_t *rivals; /* the previous labels that may matter at a token */
} Viterbi;

enum { MANY_LABELS = 64 };

/* out[j] = max_i before[i] + matrix[i][j], over the i in `rivals`, or with no list the first. */
INLINE void best_tile(int vectors, int64_t column, const float *before, const float *matrix,
                      const int32_t *rivals, int64_t count, int64_t stride, float *out) {
    Vec best[3] = {splat(-INFINITY), splat(-INFINITY), splat(-INFINITY)};
#pragma GCC unroll 4
    for (int64_t k = 0; k < count; k++) {
        int64_t i = rivals ? rivals[k] : k;
        for (int v = 0; v < vectors; v++)
            best[v] = maximum(best[v], before[i] + AT(matrix + i * stride + column + v * LANES));
    }
    for (int v = 0; v < vectors; v++)
        AT(out + column + v * LANES) = best[v];
}

/* Add scores to a row and take `level` out. Returns the row's maximum, or 0 if it has no path.
 * That is the next row's level, so a long sentence loses no precision and no step waits for it. */
INLINE float add_and_level(float *row, const float *scores, const float *padding, float level,
                           int64_t stride) {
    Vec tops = splat(-INFINITY);
    EACH_VECTOR(j, stride) {
        Vec sum = (AT(row + j) - level) + (AT(scores + j) + AT(padding + j));
        tops = maximum(tops, AT(row + j) = sum);
    }
    float top = max_of(tops);
    return top > -INFINITY ? top : 0;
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

/* The same for a step of 1, where `row` is -inf in its padding. No branch depends on a score. */
INLINE int32_t best_in_row(const float *row, const float *other, int64_t stride) {
    static const float NEGATED[] = {-0.0f, -1, -2, -3, -4, -5, -6, -7};
    Vec tops = splat(-INFINITY), lowest = splat(-INFINITY), labels = AT(NEGATED);
    EACH_VECTOR(i, stride) tops = maximum(tops, AT(row + i) + AT(other + i));
    REDUCE(tops, maximum);
    EACH_VECTOR(i, stride) {
        IntVec below = AT(row + i) + AT(other + i) < tops;
        lowest = maximum(lowest, labels + (Vec)(below & (IntVec)splat(-INFINITY)));
        labels -= LANES;
    }
    return (int32_t)-max_of(lowest);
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

/* Makes the way back quicker, at a cost that only many tokens repay. */
static bool transpose_bigrams(Viterbi *work) {
    const int64_t labels = work->edges->labels, stride = work->edges->stride;
    if (!RESERVE(work->arena, work->arrivals, labels * stride))
        return false;
    for (int64_t i = 0; i < labels; i++)
        for (int64_t j = 0; j < labels; j++)
            work->arrivals[j * stride + i] = work->edges->bigrams[i * stride + j];
    return true;
}

/* Returns the score of the best path. */
INLINE double decode(Viterbi *work, const int64_t stride, const float *scores, int64_t first,
                     int64_t length, int32_t *path) {
    const Edges own = *work->edges, *edges = &own; /* which no store can be thought to change */
    const int64_t labels = edges->labels;
    float *row = work->best;
    memcpy(row, edges->start, stride * sizeof(float));
    const float *padding = work->padding;
    float level = add_and_level(row, scores, padding, 0, stride);
    double total = 0;
    for (int64_t t = 1; t < length; t++, row += stride) {
        const float *matrix = edges_into(edges, first + t, work->scratch);
        if (stride >= MANY_LABELS && matrix == edges->bigrams) {
            int64_t count = list_rivals(work, row);
            EACH_TILE(0, stride, best_tile, row, matrix, work->rivals, count, stride, row + stride)
        } else {
            EACH_TILE(0, stride, best_tile, row, matrix, NULL, labels, stride, row + stride)
        }
        total += level;
        level = add_and_level(row + stride, scores + t * stride, padding, level, stride);
    }
    int32_t label = path[length - 1] = best_label(row, edges->end, 1, labels);
    total = total + row[label] + edges->end[label];
    for (int64_t t = length - 1; t > 0; t--) {
        row -= stride;
        const float *matrix = edges_into(edges, first + t, work->scratch);
        label = path[t - 1] = work->arrivals && matrix == edges->bigrams
                                  ? best_in_row(row, work->arrivals + label * stride, stride)
                                  : best_label(row, matrix + label, stride, labels);
    }
    return total;
}

/* Decode the sentence that starts at token `first` of the batch. */
static bool best_path(Viterbi *work, const float *scores, int64_t first, int64_t length,
                      int32_t *path, double *score) {
    const int64_t stride = work->edges->stride;
    if (!RESERVE(work->arena, work->best, length * stride))
        return false;
    /* Most tasks have few labels, and with a constant stride their loops unroll. */
    *score = stride == 8    ? decode(work, 8, scores, first, length, path)
             : stride == 16 ? decode(work, 16, scores, first, length, path)
             : stride == 24 ? decode(work, 24, scores, first, length, path)
                            : decode(work, stride, scores, first, length, path);
    return true;
}
