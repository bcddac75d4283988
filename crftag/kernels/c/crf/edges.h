/* Transition scores, and what becomes of the marginals of label pairs. */
#pragma once
#include "simd.h"

INLINE bool depend_on_input(const Edges *edges) {
    return edges->transition.offsets != NULL;
}

INLINE float value_at(const Rows *rows, int64_t at) {
    return rows->values ? rows->values[at] : 1.0f;
}

/* 0 for each label and -inf for the padding, to add to a row before its maximum is taken. */
static void fill_padding(const Edges *edges, float *padding) {
    for (int64_t j = 0; j < edges->stride; j++)
        padding[j] = j < edges->labels ? 0.0f : -INFINITY;
}

/* The (L, W) transition scores into a token of the batch, built in `scratch` if need be. */
INLINE const float *edges_into(const Edges *edges, int64_t token, float *scratch) {
    const Rows *rows = &edges->transition;
    if (!rows->offsets || rows->offsets[token] == rows->offsets[token + 1])
        return edges->bigrams;
    int64_t size = edges->labels * edges->stride;
    memcpy(scratch, edges->bigrams, size * sizeof(float));
    for (int64_t at = rows->offsets[token]; at < rows->offsets[token + 1]; at++)
        add_scaled(scratch, value_at(rows, at), edges->transition_weights + rows->rows[at] * size,
                   size);
    return scratch;
}

/* One row of that matrix, built in the (W) `scratch` if need be. */
INLINE const float *edges_from(const Edges *edges, int64_t token, int64_t previous,
                               float *scratch) {
    const Rows *rows = &edges->transition;
    const int64_t row = previous * edges->stride, size = edges->labels * edges->stride;
    if (!rows->offsets)
        return edges->bigrams + row;
    memcpy(scratch, edges->bigrams + row, edges->stride * sizeof(float));
    for (int64_t at = rows->offsets[token]; at < rows->offsets[token + 1]; at++)
        add_scaled(scratch, value_at(rows, at),
                   edges->transition_weights + rows->rows[at] * size + row, edges->stride);
    return scratch;
}

/* One entry of that matrix. */
INLINE float edge_into(const Edges *edges, int64_t token, int64_t previous, int64_t label) {
    const Rows *rows = &edges->transition;
    int64_t cell = previous * edges->stride + label, size = edges->labels * edges->stride;
    float score = edges->bigrams[cell];
    if (rows->offsets)
        for (int64_t at = rows->offsets[token]; at < rows->offsets[token + 1]; at++)
            score += value_at(rows, at) * edges->transition_weights[rows->rows[at] * size + cell];
    return score;
}

/* Training sums the marginals of all pairs, and tagging keeps those of a few. */
typedef struct {
    float *bigrams;             /* (L, W) sums */
    float *transitions;         /* (E, L, W) sums, times the features' values */
    float *squares;             /* the same, times their squares; may be NULL */
    const Posterior *posterior; /* set in place of the three above */
} PairSink;

/* Take weight * the (L, W) marginals of the pairs that end at a token of the batch. */
static void deliver(const PairSink *sink, const Edges *edges, int64_t token, const float *pairs,
                    float weight) {
    const Posterior *posterior = sink->posterior;
    if (posterior) {
        for (int64_t p = 0; p < posterior->pair_count; p++)
            posterior->pair_marginals[token * posterior->pair_count + p] =
                pairs[posterior->pairs[2 * p] * edges->stride + posterior->pairs[2 * p + 1]];
        return;
    }
    const Rows *rows = &edges->transition;
    int64_t size = edges->labels * edges->stride;
    add_scaled(sink->bigrams, weight, pairs, size);
    if (!rows->offsets)
        return;
    for (int64_t at = rows->offsets[token]; at < rows->offsets[token + 1]; at++) {
        float value = value_at(rows, at);
        add_scaled(sink->transitions + rows->rows[at] * size, weight * value, pairs, size);
        if (sink->squares)
            add_scaled(sink->squares + rows->rows[at] * size, weight * value * value, pairs, size);
    }
}

/* The same for one pair that is certain. */
INLINE void deliver_one(const PairSink *sink, const Edges *edges, int64_t token, int64_t previous,
                        int64_t label, float weight) {
    const Rows *rows = &edges->transition;
    int64_t cell = previous * edges->stride + label, size = edges->labels * edges->stride;
    sink->bigrams[cell] += weight;
    if (rows->offsets)
        for (int64_t at = rows->offsets[token]; at < rows->offsets[token + 1]; at++)
            sink->transitions[rows->rows[at] * size + cell] += weight * value_at(rows, at);
}
