/* Particular paths through a lattice. reference/paths.py is the specification. */

#ifndef CRFTAG_PATHS_H
#define CRFTAG_PATHS_H

#include <stddef.h>
#include <stdint.h>

/* As in lattice.py. `transition_offsets` and `transition_values` may be NULL. */
typedef struct {
    int64_t sentences, labels, stride;
    const int64_t *offsets;
    const float *scores, *bigrams, *start, *end;
    const int64_t *transition_offsets;
    const int32_t *transition_rows;
    const float *transition_values, *transition_weights;
} Lattice;

/* What forward-backward found, with the marginals of the `join_count` pairs in `joins`. */
typedef struct {
    int64_t tokens, labels, stride, join_count;
    const float *marginals, *pair_marginals;
    const int32_t *joins, *types;
} Chain;

/* The score of going from label i to label j at a token that is not the first of its sentence. */
static inline double edge(const Lattice *lattice, int64_t token, int64_t i, int64_t j) {
    int64_t cell = i * lattice->stride + j, matrix = lattice->labels * lattice->stride;
    double score = lattice->bigrams[cell];
    const int64_t *offsets = lattice->transition_offsets;
    if (offsets)
        for (int64_t at = offsets[token]; at < offsets[token + 1]; at++) {
            double value = lattice->transition_values ? lattice->transition_values[at] : 1;
            score +=
                value * lattice->transition_weights[lattice->transition_rows[at] * matrix + cell];
        }
    return score;
}

/* The score of one sentence's path, whose first label is `path[0]`. */
double path_score(const Lattice *lattice, int64_t sentence, const int32_t *path);

/* These return 0, or -1 when out of memory. */
int best_paths(const Lattice *lattice, const int32_t *best, const int64_t *counts, int32_t *labels,
               double *scores);
int chain_spans(const Chain *chain, int64_t spans, const int64_t *starts, const int64_t *ends,
                const int32_t *kinds, double *probabilities);

#endif
