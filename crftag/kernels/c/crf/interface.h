/* What the binding sees of the CRF kernels. ../../reference/crf.py specifies each function, and
 * the structs mirror the classes of batch.py, weights.py and lattice.py. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

typedef struct {
    const int64_t *offsets; /* NULL where there are no such features */
    const int32_t *rows;
    const float *values; /* NULL for all ones */
} Rows;

typedef struct {
    const int64_t *offsets;
    Rows state, transition;
    const float *vectors;
    const int32_t *labels;
    const uint8_t *label_sets;
    const float *weights;
} Batch;

typedef struct {
    int64_t labels, stride, transition_rows, vector_rows, full_rows;
    int64_t dense_at, sparse_at; /* where those weights start in the flat vector */
    const int32_t *sparse_offsets;
    const uint16_t *sparse_labels;
} Shape;

/* Label j has the parts ids[offsets[j]..offsets[j + 1]), which are the "labels" of `shape`. */
typedef struct {
    Shape shape;
    const int32_t *offsets; /* NULL where labels have no parts */
    const int32_t *ids;
} LabelParts;

typedef struct {
    int64_t tokens, count, parts, stride; /* T, the length of `windows`, K and W */
    const float *scores;
    const int32_t *windows;
    const int64_t *places, *shifts;
} Sums;

/* A lattice without its state scores. */
typedef struct {
    int64_t labels, stride;
    const float *bigrams, *start, *end, *transition_weights;
    Rows transition;
} Edges;

typedef struct {
    int64_t sentences;
    const int64_t *offsets;
    const float *scores;
    Edges edges;
    bool pruned;
} Lattice;

typedef struct {
    double *log_partitions;
    float *marginals;
    int64_t pair_count;
    const int32_t *pairs;
    float *pair_marginals;
} Posterior;

/* Sentences to learn from, in order, and the loss that they add up to. */
typedef struct {
    Batch batch;
    Shape shape;
    LabelParts parts;
    const int64_t *sentences;
    int64_t count;
    int64_t beam; /* 0 for exact inference */
    double loss;
} Lesson;

typedef struct {
    double exponent, limit, slack;
    bool adaptive;
    double *scratch; /* zeros, laid out like the weights */
} Margin;

enum { MOST_TOGETHER = 128 }; /* sentences in one step of SGD */
enum { WIDEST_BEAM = 64 };

/* Scratch memory, and what follows from the transition scores alone. A caller with many short calls
 * for one model keeps one between them, and any other passes NULL. */
typedef struct Workspace Workspace;

/* Those with a result return false if they ran out of memory. */
typedef struct {
    const char *name;
    bool (*state_scores)(const Batch *, int64_t sentences, const Shape *, const LabelParts *,
                         const float *weights, float *scores, Workspace *);
    void (*add_sums)(const Sums *, float *scores);
    bool (*viterbi)(const Lattice *, int32_t *labels, double *scores, Workspace *);
    bool (*prune)(const Lattice *, int64_t beam, float *pruned, int32_t *labels, double *scores);
    bool (*forward_backward)(const Lattice *, const Posterior *, Workspace *);
    Workspace *(*new_workspace)(void);
    void (*free_workspace)(Workspace *);
    bool (*add_gradient)(Lesson *, const float *weights, float *gradient, float *curvature);
    bool (*descend)(Lesson *, int64_t together, const float *steps, float *weights,
                    const float *rates);
    bool (*correct)(Lesson *, const float *ages, float *weights, float *rates, float *lag,
                    const Margin *);
} Kernels;

/* For each byte, the places of its set bits in order. `choose_kernels` fills it. */
extern uint8_t set_bits[256][8];

extern const Kernels baseline_kernels, avx2_kernels, avx512_kernels;

/* The kernels of that name if this processor can run them, and otherwise the best that it can. */
const Kernels *choose_kernels(const char *name);
