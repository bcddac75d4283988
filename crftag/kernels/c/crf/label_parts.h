/* State scores of labels that may have parts. The parts are scored as labels are, from weights of
 * their own, and each label then gains the scores of its parts. */
#pragma once
#include "state_features.h"

enum { PART_VECTORS = 4, PART_TOKENS = PART_VECTORS * LANES };

typedef struct {
    const LabelParts *parts;
    Features own, shared;
    float *rows;     /* (T, the stride of the parts): their scores, or amounts for their weights */
    float *by_part;  /* (P, PART_TOKENS) the scores of a few tokens, transposed */
    float *by_label; /* (PART_VECTORS, W, LANES) */
} Scorer;

INLINE bool has_parts(const Scorer *scorer) {
    return scorer->parts->offsets != NULL;
}

INLINE Scorer scorer_of(const Shape *shape, const LabelParts *parts, const float *companion) {
    return (Scorer){.parts = parts,
                    .own = {.shape = shape, .companion = companion},
                    .shared = {.shape = &parts->shape, .companion = companion}};
}

/* Each lane is a token, so that one addition serves a part of a label for all of them. */
static void add_part_scores(const Scorer *scorer, float *scores) {
    const int64_t labels = scorer->own.shape->labels, stride = scorer->own.shape->stride;
    const Shape *shape = scorer->shared.shape;
    const int32_t *offsets = scorer->parts->offsets, *ids = scorer->parts->ids;
    float *by_part = scorer->by_part, *by_label = scorer->by_label;
    for (int64_t t = 0; t < scorer->own.tokens; t += PART_TOKENS) {
        const int64_t left = scorer->own.tokens - t;
        const int64_t count = left < PART_TOKENS ? left : PART_TOKENS;
        for (int64_t lane = 0; lane < count; lane++)
            for (int64_t p = 0; p < shape->labels; p++)
                by_part[p * PART_TOKENS + lane] = scorer->rows[(t + lane) * shape->stride + p];
        for (int64_t j = 0; j < labels; j++) {
            Vec sums[PART_VECTORS] = {{0}};
            for (int32_t at = offsets[j]; at < offsets[j + 1]; at++)
                for (int v = 0; v < PART_VECTORS; v++)
                    sums[v] += AT(by_part + ids[at] * PART_TOKENS + v * LANES);
            for (int v = 0; v < PART_VECTORS; v++)
                AT(by_label + (v * stride + j) * LANES) = sums[v];
        }
        EACH_VECTOR(first, count) {
            EACH_VECTOR(j, stride) {
                Vec block[LANES];
                transpose(by_label + first * stride + j * LANES, block);
                for (int64_t lane = 0; lane < LANES && first + lane < count; lane++)
                    AT(scores + (t + first + lane) * stride + j) += block[lane];
            }
        }
    }
}

/* Write the (T, W) state scores of a window. */
static bool score_states(Scorer *scorer, Arena *arena, const Batch *batch, const Window *window,
                         const float *weights, float *scores) {
    if (!list_features(&scorer->own, arena, batch, window, weights))
        return false;
    gather(&scorer->own, weights, scores);
    if (!has_parts(scorer))
        return true;
    const int64_t stride = scorer->shared.shape->stride;
    if (!RESERVE(arena, scorer->rows, tokens_in(window) * stride) ||
        !RESERVE(arena, scorer->by_part, stride * PART_TOKENS) ||
        !RESERVE(arena, scorer->by_label, scorer->own.shape->stride * PART_TOKENS) ||
        !list_features(&scorer->shared, arena, batch, window, weights))
        return false;
    gather(&scorer->shared, weights, scorer->rows);
    add_part_scores(scorer, scores);
    return true;
}

/* Give each part the sum of the (T, W) amounts of its labels. Zeros cost almost nothing. */
static void sum_by_part(const Scorer *scorer, const float *amounts, float *sums) {
    const int64_t labels = scorer->own.shape->labels, stride = scorer->own.shape->stride;
    const int64_t width = scorer->shared.shape->stride;
    const int32_t *offsets = scorer->parts->offsets, *ids = scorer->parts->ids;
    memset(sums, 0, scorer->own.tokens * width * sizeof(float));
    for (int64_t t = 0; t < scorer->own.tokens; t++, amounts += stride, sums += width) {
        EACH_VECTOR(from, stride) {
            for (unsigned bits = bits_of(AT(amounts + from) != 0); bits; bits &= bits - 1) {
                const int64_t j = from + __builtin_ctz(bits);
                if (j < labels)
                    for (int32_t at = offsets[j]; at < offsets[j + 1]; at++)
                        sums[ids[at]] += amounts[j];
            }
        }
    }
}

/* `scatter`, onto the weights of the labels and those of their parts. */
INLINE void scatter_states(const Scorer *scorer, const float *amounts, float *target,
                           const float *rates) {
    scatter(&scorer->own, amounts, target, rates);
    if (has_parts(scorer)) {
        sum_by_part(scorer, amounts, scorer->rows);
        scatter(&scorer->shared, scorer->rows, target, rates);
    }
}
