/* The best path. The forward pass keeps only maxima, which vectorise well; the way back finds the
 * one predecessor that it needs at each token. */
#pragma once
#include "edges.h"
#include "window.h"

typedef struct {
    const Edges *edges;
    Arena *arena;
    float *padding, *scratch;
    float *best;    /* (T, W) the best score of a path to each label, less the levels so far */
    float *reached; /* (T, W) the same before the token's own score is added */
    float *departures, *arrivals; /* the bigrams aligned, and transposed; may be NULL */
    float *reach;                 /* the largest bigram score from each label */
    int32_t *rivals;              /* the previous labels that may matter at a token */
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

/* Set `row` to `reached` plus scores, less `level`. Returns its maximum, or 0 if it has no path.
 * That is the next row's level, so a long sentence loses no precision and no step waits for it. */
INLINE float add_and_level(float *row, const float *reached, const float *scores,
                           const float *padding, float level, int64_t stride) {
    Vec tops = splat(-INFINITY);
    EACH_VECTOR(j, stride) {
        Vec sum = (AT(reached + j) - level) + (AT(scores + j) + AT(padding + j));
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

/* The same for a step of 1, where the greatest is known to be `top`. Each step back waits for the
 * last, and this way it need not wait for a maximum too. No branch depends on a score. */
INLINE int32_t label_with(float top, const float *row, const float *other, int64_t stride) {
    for (int64_t from = 0; from < stride; from += 64) {
        uint64_t bits = 0;
        EACH_VECTOR(i, stride - from < 64 ? stride - from : 64)
        bits |= (uint64_t)bits_of(AT(row + from + i) + AT(other + from + i) == top) << i;
        if (bits)
            return from + __builtin_ctzll(bits);
    }
    return 0;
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

/* Makes both ways quicker, at a cost that only many tokens repay. */
static bool copy_bigrams(Viterbi *work) {
    const int64_t labels = work->edges->labels, stride = work->edges->stride;
    if (!RESERVE(work->arena, work->arrivals, labels * stride) ||
        !RESERVE(work->arena, work->departures, labels * stride))
        return false;
    memcpy(work->departures, work->edges->bigrams, labels * stride * sizeof(float));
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
    float *row = work->best, *reached = work->reached;
    const float *padding = work->padding;
    float level = add_and_level(row, edges->start, scores, padding, 0, stride);
    double total = 0;
    for (int64_t t = 1; t < length; t++, row += stride) {
        reached += stride;
        const float *matrix = edges_into(edges, first + t, work->scratch);
        if (stride >= MANY_LABELS && matrix == edges->bigrams) {
            int64_t count = list_rivals(work, row);
            EACH_TILE(0, stride, best_tile, row, matrix, work->rivals, count, stride, reached)
        } else {
            EACH_TILE(0, stride, best_tile, row, matrix, NULL, labels, stride, reached)
        }
        total += level;
        level = add_and_level(row + stride, reached, scores + t * stride, padding, level, stride);
    }
    int32_t label = path[length - 1] = best_label(row, edges->end, 1, labels);
    total = total + row[label] + edges->end[label];
    for (int64_t t = length - 1; t > 0; t--, reached -= stride) {
        row -= stride;
        const float *matrix = edges_into(edges, first + t, work->scratch);
        label = path[t - 1] =
            work->arrivals && matrix == edges->bigrams
                ? label_with(reached[label], row, work->arrivals + label * stride, stride)
                : best_label(row, matrix + label, stride, labels);
    }
    return total;
}

/* Decode the sentence that starts at token `first` of the batch. */
static bool best_path(Viterbi *work, const float *scores, int64_t first, int64_t length,
                      int32_t *path, double *score) {
    const int64_t stride = work->edges->stride;
    if (!RESERVE(work->arena, work->best, length * stride) ||
        !RESERVE(work->arena, work->reached, length * stride))
        return false;
    /* Most tasks have few labels, and with a constant stride their loops unroll. */
    *score = stride == 8    ? decode(work, 8, scores, first, length, path)
             : stride == 16 ? decode(work, 16, scores, first, length, path)
             : stride == 24 ? decode(work, 24, scores, first, length, path)
                            : decode(work, stride, scores, first, length, path);
    return true;
}
