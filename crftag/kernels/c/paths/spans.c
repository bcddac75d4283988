/* The probability of a whole span, from marginals. reference/paths.py derives the recurrence. */

#include <float.h>
#include <stdlib.h>

#include "paths.h"

/* The labels and the joins of each kind of span, as linked lists that end at -1. */
typedef struct {
    int32_t *first_label, *next_label, *first_join, *next_join;
} Kinds;

#define EACH_LABEL(j) for (int32_t j = lists->first_label[kind]; j >= 0; j = lists->next_label[j])
#define EACH_JOIN(p) for (int32_t p = lists->first_join[kind]; p >= 0; p = lists->next_join[p])

static void link_kinds(const Chain *chain, int64_t count, const Kinds *lists) {
    for (int64_t kind = 0; kind < count; kind++)
        lists->first_label[kind] = lists->first_join[kind] = -1;
    for (int32_t j = chain->labels - 1; j >= 0; j--) {
        const int32_t kind = chain->types[j];
        if (kind >= 0 && kind < count)
            lists->next_label[j] = lists->first_label[kind], lists->first_label[kind] = j;
    }
    for (int32_t p = chain->join_count - 1; p >= 0; p--) {
        const int32_t kind = chain->types[chain->joins[2 * p + 1]];
        if (kind >= 0 && kind < count)
            lists->next_join[p] = lists->first_join[kind], lists->first_join[kind] = p;
    }
}

static inline double sum(const Kinds *lists, int32_t kind, const double *q) {
    double total = 0;
    EACH_LABEL(j) total += q[j];
    return total;
}

/* q(j) = p(j) − Σ_i p(i, j), for the labels of one kind. */
static inline void open_span(const Chain *chain, const Kinds *lists, int32_t kind, int64_t t,
                             double *q) {
    EACH_LABEL(j) q[j] = chain->marginals[t * chain->stride + j];
    EACH_JOIN(p) q[chain->joins[2 * p + 1]] -= chain->pair_marginals[t * chain->join_count + p];
}

/* next(j) = Σ_i q(i) · p(i, j) / p(i), where j is the label at t. */
static inline void extend_span(const Chain *chain, const Kinds *lists, int32_t kind, int64_t t,
                               const double *q, double *next) {
    EACH_LABEL(j) next[j] = 0;
    if (t == chain->tokens)
        return;
    EACH_JOIN(p) {
        int32_t i = chain->joins[2 * p], j = chain->joins[2 * p + 1];
        float marginal = chain->marginals[(t - 1) * chain->stride + i];
        double share = q[i] / (marginal > FLT_MIN ? marginal : FLT_MIN);
        next[j] += share * chain->pair_marginals[t * chain->join_count + p];
    }
}

int chain_spans(const Chain *chain, int64_t spans, const int64_t *starts, const int64_t *ends,
                const int32_t *kinds, double *probabilities) {
    const int64_t labels = chain->labels;
    int64_t count = 0;
    for (int64_t span = 0; span < spans; span++)
        count = kinds[span] < count ? count : kinds[span] + 1;
    double *rows = calloc(3 * labels + count + chain->join_count, sizeof *rows);
    if (!rows)
        return -1;
    int32_t *links = (int32_t *)(rows + 2 * labels);
    const Kinds lists = {links, links + 2 * count, links + count, links + 2 * count + labels};
    link_kinds(chain, count, &lists);
    for (int64_t span = 0; span < spans; span++) {
        const int32_t kind = kinds[span];
        double *q = rows, *next = rows + labels;
        open_span(chain, &lists, kind, starts[span], next);
        for (int64_t t = starts[span] + 1; t <= ends[span]; t++) {
            double *spare = q;
            q = next, next = spare;
            extend_span(chain, &lists, kind, t, q, next);
        }
        double closed = sum(&lists, kind, q) - sum(&lists, kind, next);
        probabilities[span] = closed < 0 ? 0 : closed > 1 ? 1 : closed;
    }
    free(rows);
    return 0;
}
