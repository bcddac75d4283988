/* Forward-backward on a pruned lattice, at the cost of its candidates: the labels that are not
 * forbidden. The forward pass is in log space, so it is right for any scores, and keeps
 *
 *     p(y_t-1 = i | y_t = j) = exp(alpha_t-1(i) + edges_t(i, j)) / its sum over i
 *
 * The backward pass then needs only products: p(i, j) = p(i | j) p(j), and p(i) = sum_j p(i, j). */
#pragma once
#include "beam.h"

/* Each token of a window has a list of candidates, padded to whole vectors, and a matrix with a row
 * for each candidate of the token before. */
typedef struct {
    const Edges *edges;
    Arena *arena;
    int32_t *counts;
    int64_t *lists, *matrices; /* where those of each token start */
    int64_t most;              /* candidates of one token */
    int32_t *labels;
    float *nodes;        /* beside the labels: alpha, and then the marginals */
    float *conditionals; /* the matrices of p(i | j) */
    float *pairs;        /* the matrices of sums of weight * p(i, j) */
} Candidates;

INLINE int64_t padded_count(const Candidates *work, int64_t t) {
    return work->lists[t + 1] - work->lists[t];
}

static bool list_candidates(Candidates *work, const Window *window, const float *scores) {
    const int64_t tokens = tokens_in(window), stride = work->edges->stride;
    if (!RESERVE(work->arena, work->counts, tokens) ||
        !RESERVE(work->arena, work->lists, tokens + 1) ||
        !RESERVE(work->arena, work->matrices, tokens + 1) ||
        !RESERVE(work->arena, work->labels, tokens * stride + LANES))
        return false;
    work->lists[0] = work->matrices[0] = work->most = 0;
    for (int64_t s = 0; s < window->count; s++) {
        for (int64_t t = window->offsets[s], before = 0; t < window->offsets[s + 1]; t++) {
            int32_t *labels = work->labels + work->lists[t];
            int64_t count = list_above(scores + t * stride, stride, -INFINITY, labels);
            while (count && labels[count - 1] >= work->edges->labels)
                count--;
            INTS_AT(labels + count) = (IntVec){0};
            int64_t padded = (count + LANES - 1) / LANES * LANES;
            work->lists[t + 1] = work->lists[t] + padded;
            work->matrices[t + 1] = work->matrices[t] + before * padded;
            work->counts[t] = before = count;
            work->most = count > work->most ? count : work->most;
        }
    }
    return true;
}

/* Call after `list_candidates`. */
static bool clear_pairs(Candidates *work, const Window *window) {
    const int64_t size = work->matrices[tokens_in(window)];
    if (!RESERVE(work->arena, work->nodes, work->lists[tokens_in(window)]) ||
        !RESERVE(work->arena, work->conditionals, size) || !RESERVE(work->arena, work->pairs, size))
        return false;
    memset(work->pairs, 0, size * sizeof(float));
    return true;
}

/* Fill the conditionals of token t, and set its nodes to log sum_i exp(alpha(i) + edges(i, j)). */
static void carry_forward(Candidates *work, int64_t t, int64_t token) {
    const Edges *edges = work->edges;
    const int64_t rows = work->counts[t - 1], count = work->counts[t],
                  padded = padded_count(work, t);
    const int32_t *before = work->labels + work->lists[t - 1],
                  *labels = work->labels + work->lists[t];
    const float *alpha = work->nodes + work->lists[t - 1];
    float *matrix = work->conditionals + work->matrices[t], *nodes = work->nodes + work->lists[t];
    memset(matrix, 0, rows * padded * sizeof(float));
    for (int64_t i = 0; i < rows; i++) {
        const float *bigrams = edges->bigrams + before[i] * edges->stride;
        if (depend_on_input(edges))
            for (int64_t j = 0; j < count; j++)
                matrix[i * padded + j] = edge_into(edges, token, before[i], labels[j]);
        else
            for (int64_t j = 0; j < count; j++)
                matrix[i * padded + j] = bigrams[labels[j]];
    }
    EACH_VECTOR(j, padded) {
        Vec top = splat(-INFINITY), sum = {0};
        for (int64_t i = 0; i < rows; i++)
            top = maximum(top, AT(matrix + i * padded + j) += alpha[i]);
        for (int64_t i = 0; i < rows; i++)
            sum += AT(matrix + i * padded + j) = exponential(AT(matrix + i * padded + j) - top);
        sum = maximum(sum, splat(1)); /* It is 0 where no path arrives, and otherwise at least 1. */
        for (int64_t i = 0; i < rows; i++)
            AT(matrix + i * padded + j) *= 1 / sum;
        AT(nodes + j) = top;
        for (int64_t k = 0; k < LANES && j + k < count; k++)
            nodes[j + k] += logf(sum[k]);
    }
}

/* Add the scores of token t to its nodes and take their maximum out, which is returned. */
static float add_node_scores(Candidates *work, int64_t t, const float *scores, const float *start,
                             const float *end) {
    const int32_t *labels = work->labels + work->lists[t];
    float *nodes = work->nodes + work->lists[t], top = -INFINITY;
    for (int64_t k = 0; k < work->counts[t]; k++) {
        nodes[k] = (start ? start[labels[k]] : nodes[k]) + scores[labels[k]];
        nodes[k] += end ? end[labels[k]] : 0;
        top = nodes[k] > top ? nodes[k] : top;
    }
    for (int64_t k = 0; k < padded_count(work, t); k++)
        nodes[k] = k < work->counts[t] ? nodes[k] - top : -INFINITY;
    return top;
}

/* Return log Z of the window's sentence s. Write weight * its marginals, and add weight * those of
 * its pairs to `pairs`. The scores may forbid some of the candidates. */
static double infer_among_candidates(Candidates *work, const Window *window, int64_t s,
                                     const float *scores, float weight, float *marginals) {
    const Edges *edges = work->edges;
    const int64_t stride = edges->stride, first = window->offsets[s];
    const int64_t last = window->offsets[s + 1] - 1;
    memset(marginals + first * stride, 0, (last + 1 - first) * stride * sizeof(float));
    double log_partition = 0;
    for (int64_t t = first; t <= last; t++) {
        if (t > first)
            carry_forward(work, t, t + window->shifts[s]);
        log_partition +=
            add_node_scores(work, t, scores + t * stride, t == first ? edges->start : NULL,
                            t == last ? edges->end : NULL);
        if (log_partition == -INFINITY)
            return log_partition;
    }
    float *nodes = work->nodes + work->lists[last];
    Vec sums = {0};
    EACH_VECTOR(j, padded_count(work, last)) sums += AT(nodes + j) = exponential(AT(nodes + j));
    scale(nodes, weight / sum_of(sums), padded_count(work, last));
    for (int64_t t = last; t >= first; t--) {
        const int64_t padded = padded_count(work, t);
        nodes = work->nodes + work->lists[t];
        for (int64_t k = 0; k < work->counts[t]; k++)
            marginals[t * stride + work->labels[work->lists[t] + k]] = nodes[k];
        if (t == first)
            break;
        float *before = work->nodes + work->lists[t - 1];
        memset(before, 0, padded_count(work, t - 1) * sizeof(float));
        for (int64_t i = 0, at = work->matrices[t]; i < work->counts[t - 1]; i++, at += padded) {
            Vec total = {0};
            EACH_VECTOR(j, padded) {
                Vec pair = AT(work->conditionals + at + j) * AT(nodes + j);
                AT(work->pairs + at + j) += pair;
                total += pair;
            }
            before[i] = sum_of(total);
        }
    }
    return log_partition + log(sum_of(sums));
}

INLINE int64_t place_among(const Candidates *work, int64_t t, int32_t label) {
    for (int64_t k = 0; k < work->counts[t]; k++)
        if (work->labels[work->lists[t] + k] == label)
            return k;
    return -1;
}

/* The entry of `pairs` for two labels that end at token t, or NULL if either is no candidate. */
INLINE float *pair_at(const Candidates *work, int64_t t, int32_t previous, int32_t label) {
    int64_t i = place_among(work, t - 1, previous), j = i < 0 ? -1 : place_among(work, t, label);
    return j < 0 ? NULL : work->pairs + work->matrices[t] + i * padded_count(work, t) + j;
}

/* Add factor * the pairs that end at token t to an (L, W) table, times `rates` if there are any. */
INLINE void add_pairs_at(const Candidates *work, int64_t t, float factor, const float *rates,
                         float *table) {
    const int32_t *before = work->labels + work->lists[t - 1],
                  *labels = work->labels + work->lists[t];
    const int64_t padded = padded_count(work, t), count = work->counts[t];
    const float *pairs = work->pairs + work->matrices[t];
    for (int64_t i = 0; i < work->counts[t - 1]; i++, pairs += padded) {
        const int64_t row = before[i] * work->edges->stride;
        for (int64_t j = 0; j < count; j++)
            table[row + labels[j]] += factor * pairs[j] * (rates ? rates[row + labels[j]] : 1);
    }
}

/* Add factor * all the pairs to the bigrams of a vector that is laid out like the weights, and to
 * its transition features, which start at `head`, times their values or the squares of those. */
INLINE void add_pairs(const Candidates *work, const Window *window, int64_t head, float factor,
                      bool squared, const float *rates, float *target) {
    const Rows *rows = &work->edges->transition;
    const int64_t size = work->edges->labels * work->edges->stride;
    for (int64_t s = 0; s < window->count; s++) {
        for (int64_t t = window->offsets[s] + 1; t < window->offsets[s + 1]; t++) {
            add_pairs_at(work, t, factor, rates, target);
            if (!rows->offsets)
                continue;
            const int64_t *offsets = rows->offsets + t + window->shifts[s];
            for (int64_t at = offsets[0]; at < offsets[1]; at++) {
                int64_t place = head + rows->rows[at] * size;
                float value = value_at(rows, at) * (squared ? value_at(rows, at) : 1);
                add_pairs_at(work, t, factor * value, rates ? rates + place : NULL, target + place);
            }
        }
    }
}
