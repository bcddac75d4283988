/* The probability of a whole span, from marginals. reference/paths.py derives the recurrence. */

#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "paths.h"

static double sum(const double *values, int64_t count) {
    double total = 0;
    for (int64_t at = 0; at < count; at++)
        total += values[at];
    return total;
}

/* q(j) = p(j) − Σ_i p(i, j), for the labels of one kind. */
static void open_span(const Chain *chain, int64_t t, int32_t kind, double *q) {
    const float *pairs = chain->pair_marginals + t * chain->join_count;
    for (int64_t j = 0; j < chain->labels; j++)
        q[j] = chain->types[j] == kind ? chain->marginals[t * chain->stride + j] : 0;
    for (int64_t p = 0; p < chain->join_count; p++) {
        int32_t j = chain->joins[2 * p + 1];
        if (chain->types[j] == kind)
            q[j] -= pairs[p];
    }
}

/* next(j) = Σ_i q(i) · p(i, j) / p(i), where j is the label at t. */
static void extend_span(const Chain *chain, int64_t t, const double *q, double *next) {
    memset(next, 0, chain->labels * sizeof *next);
    for (int64_t p = 0; t < chain->tokens && p < chain->join_count; p++) {
        int32_t i = chain->joins[2 * p], j = chain->joins[2 * p + 1];
        if (q[i] != 0) {
            float marginal = chain->marginals[(t - 1) * chain->stride + i];
            double share = q[i] / (marginal > FLT_MIN ? marginal : FLT_MIN);
            next[j] += share * chain->pair_marginals[t * chain->join_count + p];
        }
    }
}

int chain_spans(const Chain *chain, int64_t spans, const int64_t *starts, const int64_t *ends,
                const int32_t *kinds, double *probabilities) {
    double *rows = malloc(2 * chain->labels * sizeof *rows);
    if (!rows)
        return -1;
    for (int64_t span = 0; span < spans; span++) {
        double *q = rows, *next = rows + chain->labels;
        open_span(chain, starts[span], kinds[span], next);
        for (int64_t t = starts[span] + 1; t <= ends[span]; t++) {
            double *spare = q;
            q = next, next = spare;
            extend_span(chain, t, q, next);
        }
        double closed = sum(q, chain->labels) - sum(next, chain->labels);
        probabilities[span] = closed < 0 ? 0 : closed > 1 ? 1 : closed;
    }
    free(rows);
    return 0;
}
