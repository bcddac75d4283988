/* Forward-backward on logarithms in double precision: slow, and right for any scores. */
#pragma once
#include "edges.h"
#include "window.h"

typedef struct {
    double *alpha, *beta, *after, *terms;
    float *edges, *pairs;
} LogSpace;

static double log_sum_exp(const double *terms, int64_t count) {
    double top = -INFINITY, sum = 0;
    for (int64_t k = 0; k < count; k++)
        top = terms[k] > top ? terms[k] : top;
    if (top == -INFINITY)
        return top;
    for (int64_t k = 0; k < count; k++)
        if (terms[k] - top > -40) /* anything less is lost in the sum */
            sum += exp(terms[k] - top);
    return top + log(sum);
}

static bool reserve_log_space(LogSpace *work, Arena *arena, const Edges *edges, int64_t length) {
    int64_t labels = edges->labels, size = labels * edges->stride;
    return RESERVE(arena, work->alpha, length * labels) && RESERVE(arena, work->beta, labels) &&
           RESERVE(arena, work->after, labels) && RESERVE(arena, work->terms, labels) &&
           RESERVE(arena, work->edges, size) && RESERVE(arena, work->pairs, size);
}

/* alpha_t(j) = scores_t(j) + log sum_i exp(alpha_t-1(i) + edges_t(i, j)). Returns log Z. */
static double log_forward(LogSpace *work, const Edges *edges, const float *scores, int64_t first,
                          int64_t length) {
    const int64_t labels = edges->labels, stride = edges->stride;
    double *alpha = work->alpha;
    for (int64_t j = 0; j < labels; j++)
        alpha[j] = (double)edges->start[j] + scores[j];
    for (int64_t t = 1; t < length; t++, alpha += labels) {
        const float *matrix = edges_into(edges, first + t, work->edges);
        for (int64_t j = 0; j < labels; j++) {
            for (int64_t i = 0; i < labels; i++)
                work->terms[i] = alpha[i] + matrix[i * stride + j];
            alpha[labels + j] = log_sum_exp(work->terms, labels) + scores[t * stride + j];
        }
    }
    for (int64_t j = 0; j < labels; j++)
        work->terms[j] = alpha[j] + edges->end[j];
    return log_sum_exp(work->terms, labels);
}

/* Return log Z of the sentence that starts at token `first` of the batch, write weight * its
 * marginals, and deliver those of its pairs. */
static double infer_in_log_space(LogSpace *work, const Edges *edges, const float *scores,
                                 int64_t first, int64_t length, float weight, float *marginals,
                                 const PairSink *sink) {
    const int64_t labels = edges->labels, stride = edges->stride;
    double log_partition = log_forward(work, edges, scores, first, length);
    memset(marginals, 0, length * stride * sizeof(float));
    if (!isfinite(log_partition))
        return log_partition;
    for (int64_t j = 0; j < labels; j++)
        work->beta[j] = edges->end[j];
    for (int64_t t = length - 1;; t--) {
        const double *alpha = work->alpha + t * labels;
        for (int64_t j = 0; j < labels; j++) {
            marginals[t * stride + j] = weight * exp(alpha[j] + work->beta[j] - log_partition);
            work->after[j] = scores[t * stride + j] + work->beta[j];
        }
        if (t == 0)
            return log_partition;
        const float *matrix = edges_into(edges, first + t, work->edges);
        for (int64_t i = 0; i < labels; i++) {
            for (int64_t j = 0; j < labels; j++) {
                work->terms[j] = matrix[i * stride + j] + work->after[j];
                double log_pair = alpha[i - labels] + work->terms[j] - log_partition;
                work->pairs[i * stride + j] = log_pair > -80 ? exp(log_pair) : 0;
            }
            work->beta[i] = log_sum_exp(work->terms, labels);
        }
        deliver(sink, edges, first + t, work->pairs, weight);
    }
}
