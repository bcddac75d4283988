/* Forward-backward on probabilities in single precision, so that the inner loop is multiply-add.
 *
 * With E_t = exp(scores_t - their maximum) and M = exp(edges - their maximum), both at most 1:
 *
 *     alpha_t = ((alpha_t-1 M) * E_t + FLOOR) / c_t        c_t makes the sum 1
 *     beta_t  = M ahead_t+1
 *     ahead_t = (beta_t * E_t + FLOOR) / its sum
 *
 *     p(y_t = j)              = alpha_t(j) beta_t(j) / z_t          z_t = alpha_t . beta_t
 *     p(y_t = i, y_t+1 = j)   = alpha_t(i) M(i, j) ahead_t+1(j) / z_t
 *     log Z                   = sum of log c_t and the maxima
 *
 * A path that underflows might have come to dominate later, and nothing would show it. With FLOOR
 * it is overestimated instead, and the share of Z so added at t is at most L FLOOR / (c_t z_t).
 * A sentence where that is not negligible is done again in log space. */
#pragma once
#include "log_space.h"
#include "products.h"

static const float FLOOR = 1e-30f, LEAST_OVERLAP = 1e-19f;

typedef struct {
    const Edges *edges;
    Arena *arena;
    float *padding;
    float top;                 /* the largest bigram score */
    float *factors;            /* M for the bigrams, by rows */
    float *forward, *backward; /* M and its transpose, by panels */
    float *scratch;            /* (L, W) */
    float *ahead;              /* holds E_t until the backward sweep has passed t */
    float *alpha, *sums;
    double log_partitions[WINDOW_SENTENCES];
    LogSpace log_space;
} Inference;

/* out = exp(scores - their maximum) for `count` rows, with zeros in the padding. Returns that
 * maximum. If all is forbidden, the differences are NaN and out is zero. */
INLINE float exponentiate(const Inference *work, const float *scores, int64_t count, float *out) {
    const int64_t stride = work->edges->stride;
    Vec tops = splat(-INFINITY);
    for (int64_t row = 0; row < count * stride; row += stride) {
        EACH_VECTOR(j, stride) {
            AT(out + row + j) = AT(scores + row + j) + AT(work->padding + j);
            tops = maximum(tops, AT(out + row + j));
        }
    }
    float top = max_of(tops);
    EACH_VECTOR(j, count * stride) AT(out + j) = exponential(AT(out + j) - top);
    return top;
}

/* Call before the first window, and whenever the bigram weights have changed. */
static bool prepare_inference(Inference *work) {
    const int64_t labels = work->edges->labels, stride = work->edges->stride;
    Arena *arena = work->arena;
    if (!RESERVE(arena, work->padding, stride) || !RESERVE(arena, work->factors, labels * stride) ||
        !RESERVE(arena, work->scratch, labels * stride) ||
        !RESERVE(arena, work->forward, labels * (stride + PANEL)) ||
        !RESERVE(arena, work->backward, labels * (stride + PANEL)))
        return false;
    fill_padding(work->edges, work->padding);
    work->top = exponentiate(work, work->edges->bigrams, labels, work->factors);
    for (int64_t i = 0; i < labels; i++) {
        const float *row = work->factors + i * stride;
        EACH_VECTOR(j, stride) AT(work->forward + panel_place(i, j, labels)) = AT(row + j);
        float *column = work->backward + panel_place(0, i, labels);
        for (int64_t j = 0; j < labels; j++)
            column[j * PANEL] = row[j];
    }
    return true;
}

/* Put M for the edges into a token of the batch in `scratch`, and return their maximum. */
static float factors_into(Inference *work, int64_t token) {
    const float *scores = edges_into(work->edges, token, work->scratch);
    return exponentiate(work, scores, work->edges->labels, work->scratch);
}

/* Fill `ahead` with E_t, the start and end scores included, and sum each sentence's maxima. */
static void exponentiate_states(Inference *work, const Window *window, const float *scores) {
    const int64_t stride = work->edges->stride;
    for (int64_t s = 0; s < window->count; s++) {
        int64_t first = window->offsets[s], last = window->offsets[s + 1] - 1;
        double tops =
            depend_on_input(work->edges) || first == last ? 0 : (double)work->top * (last - first);
        for (int64_t t = first; t <= last; t++) {
            const float *row = scores + t * stride;
            float *out = work->ahead + t * stride;
            if (t == first || t == last) {
                memcpy(out, row, stride * sizeof(float));
                if (t == first)
                    add_scaled(out, 1, work->edges->start, stride);
                if (t == last)
                    add_scaled(out, 1, work->edges->end, stride);
                row = out;
            }
            tops += exponentiate(work, row, 1, out);
        }
        work->log_partitions[s] = tops;
    }
}

/* out = (carried * states + FLOOR) / its sum, which is returned. */
INLINE float normalize(const float *carried, const float *states, float *out, int64_t stride) {
    Vec sums = {0};
    EACH_VECTOR(j, stride) {
        AT(out + j) = AT(carried + j) * AT(states + j) + FLOOR;
        sums += AT(out + j);
    }
    float sum = sum_of(sums);
    scale(out, 1 / sum, stride);
    return sum;
}

/* One step along edges that depend on the input, to token t of the window's sentence s. */
static void step_alone(Inference *work, const Window *window, int64_t s, int64_t t, int direction,
                       const float *in, float *out) {
    const int64_t labels = work->edges->labels, stride = work->edges->stride;
    float top = factors_into(work, t + window->shifts[s] + (direction < 0));
    if (direction > 0) {
        Matrix matrix = by_rows(work->scratch, labels, stride);
        multiply(1, &(Operands){{in}, {out}, 1}, &matrix);
        work->log_partitions[s] += top;
    } else {
        for (int64_t i = 0; i < stride; i++)
            out[i] = i < labels ? dot(work->scratch + i * stride, in, stride) : 0;
    }
}

/* Run the recursion forwards (+1) or backwards (-1) through all sentences, four at a time: a lane
 * that finishes its sentence takes the next. `carried` gets the products with M. */
INLINE void sweep(Inference *work, const Window *window, int direction, float *carried) {
    const int64_t labels = work->edges->labels, stride = work->edges->stride;
    const Matrix matrix = by_panels(direction > 0 ? work->forward : work->backward, labels, stride);
    float *const normalized = direction > 0 ? work->alpha : work->ahead;
    struct {
        int64_t sentence, token, left;
    } lanes[ROWS_TOGETHER];
    Operands rows = {.step = 1};
    int busy = 0;
    for (int64_t next = 0; busy || next < window->count;) {
        int going = busy;
        for (int r = 0; r < going; r++) {
            rows.in[r] = normalized + (lanes[r].token - direction) * stride;
            rows.out[r] = carried + lanes[r].token * stride;
            if (depend_on_input(work->edges))
                step_alone(work, window, lanes[r].sentence, lanes[r].token, direction, rows.in[r],
                           rows.out[r]);
        }
        if (going && !depend_on_input(work->edges))
            multiply(going, &rows, &matrix);
        for (; busy < ROWS_TOGETHER && next < window->count; busy++, next++) {
            lanes[busy].sentence = next;
            lanes[busy].token =
                direction > 0 ? window->offsets[next] : window->offsets[next + 1] - 1;
            lanes[busy].left = window->offsets[next + 1] - window->offsets[next];
            float *ones = carried + lanes[busy].token * stride;
            EACH_VECTOR(j, stride) AT(ones + j) = maximum(AT(work->padding + j) + 1, splat(0));
        }
        for (int r = busy - 1; r >= 0; r--) {
            int64_t at = lanes[r].token * stride;
            float sum = normalize(carried + at, work->ahead + at, normalized + at, stride);
            if (direction > 0)
                work->sums[lanes[r].token] = sum;
            lanes[r].token += direction;
            if (--lanes[r].left == 0)
                lanes[r] = lanes[--busy];
        }
    }
}

/* Turn sentence s's beta into weight * marginals and divide its alpha by z_t, finishing log Z.
 * Returns false if the result cannot be trusted. */
static bool combine(Inference *work, const Window *window, int64_t s, float weight, float *beta) {
    const int64_t stride = work->edges->stride;
    double product = 1;
    bool trusted = true;
    for (int64_t t = window->offsets[s]; t < window->offsets[s + 1]; t++) {
        float *alpha = work->alpha + t * stride, *row = beta + t * stride;
        float overlap = dot(alpha, row, stride), factor = weight / overlap;
        trusted &= overlap * work->sums[t] > LEAST_OVERLAP;
        EACH_VECTOR(j, stride) {
            AT(alpha + j) *= factor;
            AT(row + j) *= AT(alpha + j);
        }
        product *= work->sums[t];
        if (product < 1e-250 || product > 1e250) {
            work->log_partitions[s] += log(product);
            product = 1;
        }
    }
    work->log_partitions[s] += log(product);
    return trusted;
}

/* Deliver the pairs of sentence s token by token. Its alpha holds the weight and 1 / z_t. */
static void deliver_pairs(Inference *work, const Window *window, int64_t s, const PairSink *sink) {
    const int64_t labels = work->edges->labels, stride = work->edges->stride;
    const Posterior *posterior = sink->posterior;
    for (int64_t t = window->offsets[s] + 1; t < window->offsets[s + 1]; t++) {
        const float *alpha = work->alpha + (t - 1) * stride, *ahead = work->ahead + t * stride;
        int64_t token = t + window->shifts[s];
        if (depend_on_input(work->edges)) {
            factors_into(work, token);
            for (int64_t i = 0; i < labels; i++)
                EACH_VECTOR(j, stride)
            AT(work->scratch + i * stride + j) *= alpha[i] * AT(ahead + j);
            deliver(sink, work->edges, token, work->scratch, 1);
            continue;
        }
        for (int64_t p = 0; p < posterior->pair_count; p++) {
            int64_t i = posterior->pairs[2 * p], j = posterior->pairs[2 * p + 1];
            posterior->pair_marginals[token * posterior->pair_count + p] =
                alpha[i] * work->factors[i * stride + j] * ahead[j];
        }
    }
}

/* With one M for all tokens, the pairs' marginals sum to M * (alpha^T ahead): a matrix product.
 * The alpha of a token with no pair after it must be zero. */
static void sum_pairs(Inference *work, int64_t tokens, float *sums) {
    const int64_t labels = work->edges->labels, stride = work->edges->stride;
    for (int64_t from = 0; from < tokens - 1; from += 2 * WINDOW_TOKENS) {
        int64_t height =
            tokens - 1 - from < 2 * WINDOW_TOKENS ? tokens - 1 - from : 2 * WINDOW_TOKENS;
        const Matrix ahead = by_rows(work->ahead + (from + 1) * stride, height, stride);
        for (int64_t i = 0; i < labels; i += ROWS_TOGETHER) {
            int count = labels - i < ROWS_TOGETHER ? labels - i : ROWS_TOGETHER;
            Operands rows = {.step = stride};
            for (int r = 0; r < count; r++) {
                rows.in[r] = work->alpha + from * stride + i + r;
                rows.out[r] = work->scratch + (i + r) * stride;
            }
            multiply(count, &rows, &ahead);
        }
        EACH_VECTOR(j, labels * stride)
        AT(sums + j) += AT(work->scratch + j) * AT(work->factors + j);
    }
}

/* Find log Z of each sentence. Write its marginals, and deliver those of its pairs, both times
 * sign * its weight. */
static bool infer(Inference *work, const Window *window, const float *scores, float sign,
                  float *marginals, const PairSink *sink) {
    const Edges *edges = work->edges;
    const int64_t stride = edges->stride, tokens = tokens_in(window);
    if (!RESERVE(work->arena, work->alpha, tokens * stride) ||
        !RESERVE(work->arena, work->ahead, tokens * stride) ||
        !RESERVE(work->arena, work->sums, tokens))
        return false;
    exponentiate_states(work, window, scores);
    sweep(work, window, +1, work->alpha);
    sweep(work, window, -1, marginals);
    bool by_product = !sink->posterior && !depend_on_input(edges);
    bool by_token = !by_product && (!sink->posterior || sink->posterior->pair_count);
    for (int64_t s = 0; s < window->count; s++) {
        int64_t first = window->offsets[s], length = window->offsets[s + 1] - first, unpaired = 1;
        float weight = sign * window->weights[s];
        if (!combine(work, window, s, weight, marginals)) {
            if (!reserve_log_space(&work->log_space, work->arena, edges, length))
                return false;
            work->log_partitions[s] = infer_in_log_space(
                &work->log_space, edges, scores + first * stride, first + window->shifts[s], length,
                weight, marginals + first * stride, sink);
            memset(work->ahead + first * stride, 0, length * stride * sizeof(float));
            unpaired = length;
        } else if (by_token) {
            deliver_pairs(work, window, s, sink);
        }
        memset(work->alpha + (first + length - unpaired) * stride, 0,
               unpaired * stride * sizeof(float));
    }
    if (by_product)
        sum_pairs(work, tokens, sink->bigrams);
    return true;
}
