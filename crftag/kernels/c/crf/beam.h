/* Beam search: Viterbi that goes on from only the best few labels of each token. A token costs
 * K rows of the transition scores in place of all L. */
#pragma once
#include "viterbi.h"

static const float MARGIN = 8.0f; /* as in ../../reference/beam.py */

typedef struct {
    const Edges *edges;
    Arena *arena;
    int64_t width;
    float *padding, *row;     /* (W) */
    float *summed;            /* (K, W): rows of edges that depend on the input */
    int32_t *passed;          /* (W): the labels above some floor, */
    float *passed_scores;     /* and their scores */
    int32_t *counts, *labels; /* (T) and (T, K): the labels that are kept, ascending */
    float *scores;            /* (T, K): of the best path to each, less that of the token's best */
} Beam;

static bool prepare_beam(Beam *beam) {
    const int64_t stride = beam->edges->stride;
    if (!RESERVE(beam->arena, beam->padding, stride) || !RESERVE(beam->arena, beam->row, stride) ||
        !RESERVE(beam->arena, beam->summed, beam->width * stride) ||
        !RESERVE(beam->arena, beam->passed, stride) ||
        !RESERVE(beam->arena, beam->passed_scores, stride + LANES))
        return false;
    fill_padding(beam->edges, beam->padding);
    return true;
}

INLINE int32_t sum_of_ints(IntVec v) {
    return (int32_t)sum_of(__builtin_convertvector(v, Vec));
}

INLINE int64_t count_above(const float *row, int64_t length, float floor) {
    IntVec count = {0};
    EACH_VECTOR(j, length) count -= AT(row + j) > floor;
    return sum_of_ints(count);
}

/* List the places of a row whose values are above `floor`, and return how many. */
INLINE int64_t list_above(const float *row, int64_t length, float floor, int32_t *places) {
    int64_t count = 0;
    for (int64_t from = 0; from < length; from += 64) {
        uint64_t bits = 0;
        EACH_VECTOR(j, length - from < 64 ? length - from : 64)
        bits |= (uint64_t)bits_of(AT(row + from + j) > floor) << j;
        for (; bits; bits &= bits - 1)
            places[count++] = from + __builtin_ctzll(bits);
    }
    return count;
}

/* Keep the best labels of `beam->row`, whose maximum is 0, and return how many. Bisection finds a
 * floor that not many more than K pass, and those are ranked by counting their betters. */
static int64_t keep_best(Beam *beam, int32_t *labels, float *scores) {
    const int64_t stride = beam->edges->stride, width = beam->width;
    float floor = -INFINITY, ceiling = 0;
    if (width < beam->edges->labels) {
        int64_t count = count_above(beam->row, stride, floor = -MARGIN);
        for (int step = 0; step < 20 && count > 2 * width; step++) {
            float middle = (floor + ceiling) / 2;
            int64_t above = count_above(beam->row, stride, middle);
            if (above >= width)
                floor = middle, count = above;
            else
                ceiling = middle;
        }
    }
    const int64_t count = list_above(beam->row, stride, floor, beam->passed);
    float *passed = beam->passed_scores;
    for (int64_t k = 0; k < count; k++)
        passed[k] = beam->row[beam->passed[k]];
    AT(passed + count) = splat(-INFINITY);
    float least = floor;
    int64_t kept = 0, ties = 0;
    if (count > width) {
        least = 0;
        for (int64_t k = 0; k < count; k++)
            least = fminf(least, count_above(passed, count, passed[k]) < width ? passed[k] : 0);
        ties = width - count_above(passed, count, least);
    }
    for (int64_t k = 0; k < count && kept < width; k++) {
        bool tied = passed[k] == least;
        labels[kept] = beam->passed[k];
        scores[kept] = passed[k];
        kept += (passed[k] > least) | (tied & (ties > 0));
        ties -= tied;
    }
    return kept;
}

INLINE void beam_tile(int vectors, int64_t column, const float *before, const float *const *rows,
                      int64_t count, float *out) {
    Vec best[3] = {splat(-INFINITY), splat(-INFINITY), splat(-INFINITY)};
    for (int64_t k = 0; k < count; k++)
        for (int v = 0; v < vectors; v++)
            best[v] = maximum(best[v], before[k] + AT(rows[k] + column + v * LANES));
    for (int v = 0; v < vectors; v++)
        AT(out + column + v * LANES) = best[v];
}

/* Set `beam->row` to the best score with which each label is reached from those kept at t - 1. */
static void extend(Beam *beam, int64_t t, int64_t token) {
    const Edges *edges = beam->edges;
    const int64_t count = beam->counts[t - 1], at = (t - 1) * beam->width;
    const float *rows[WIDEST_BEAM];
    for (int64_t k = 0; k < count; k++)
        rows[k] = edges_from(edges, token, beam->labels[at + k], beam->summed + k * edges->stride);
    EACH_TILE(0, edges->stride, beam_tile, beam->scores + at, rows, count, beam->row)
}

static void trace_back(const Beam *beam, int64_t first, int64_t length, int32_t *path) {
    for (int64_t t = length - 1; t >= 0; t--) {
        const int32_t *labels = beam->labels + t * beam->width;
        float top = -INFINITY;
        int32_t best = labels[0];
        for (int64_t k = 0; k < beam->counts[t]; k++) {
            float score = beam->scores[t * beam->width + k];
            if (t < length - 1)
                score += edge_into(beam->edges, first + t + 1, labels[k], path[t + 1]);
            best = score > top ? labels[k] : best;
            top = score > top ? score : top;
        }
        path[t] = best;
    }
}

/* Search the sentence that starts at token `first` of the batch. The score is that of the best
 * path, which is written if `path` is not NULL. It is -inf if the beam has no legal path. */
static bool search(Beam *beam, const float *scores, int64_t first, int64_t length, int32_t *path,
                   double *score) {
    const Edges *edges = beam->edges;
    const int64_t stride = edges->stride, width = beam->width;
    if (!RESERVE(beam->arena, beam->counts, length) ||
        !RESERVE(beam->arena, beam->labels, length * width) ||
        !RESERVE(beam->arena, beam->scores, length * width))
        return false;
    memset(beam->counts, 0, length * sizeof(int32_t));
    *score = 0;
    for (int64_t t = 0; t < length; t++) {
        if (t == 0)
            memcpy(beam->row, edges->start, stride * sizeof(float));
        else
            extend(beam, t, first + t);
        if (t == length - 1)
            add_scaled(beam->row, 1, edges->end, stride);
        float top =
            add_and_level(beam->row, beam->row, scores + t * stride, beam->padding, 0, stride);
        EACH_VECTOR(j, stride) AT(beam->row + j) -= top;
        *score += top;
        beam->counts[t] = keep_best(beam, beam->labels + t * width, beam->scores + t * width);
        if (beam->counts[t] == 0) {
            *score = -INFINITY;
            if (path)
                memset(path, 0, length * sizeof(int32_t));
            return true;
        }
    }
    if (path)
        trace_back(beam, first, length, path);
    return true;
}

INLINE void forbid_all(float *scores, int64_t count) {
    EACH_VECTOR(j, count) AT(scores + j) = splat(-INFINITY);
}

/* Copy the scores of the labels that the last search kept. */
static void copy_kept(const Beam *beam, int64_t length, const float *scores, float *out) {
    for (int64_t t = 0; t < length; t++) {
        for (int64_t k = 0; k < beam->counts[t]; k++) {
            int64_t cell = t * beam->edges->stride + beam->labels[t * beam->width + k];
            out[cell] = scores[cell];
        }
    }
}
