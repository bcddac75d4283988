/* The kernels that tagging calls. */
#pragma once
#include "state_features.h"
#include "inference.h"
#include "viterbi.h"

static bool state_scores(const Batch *batch, int64_t sentences, const Shape *shape,
                         const float *weights, float *scores) {
    Arena arena = {0};
    Features features = {.shape = shape};
    Window window;
    bool fine = true;
    for (int64_t s = 0; fine && s < sentences; s += window.count) {
        open_window(&window, batch->offsets, NULL, NULL, s, sentences, WINDOW_TOKENS);
        fine = list_features(&features, &arena, batch, &window, weights);
        if (fine)
            gather(&features, weights, scores + batch->offsets[s] * shape->stride);
    }
    release(&arena);
    return fine;
}

static bool viterbi(const Lattice *lattice, int32_t *labels, double *scores) {
    Arena arena = {0};
    Viterbi work = {.edges = &lattice->edges, .arena = &arena};
    bool fine = prepare_viterbi(&work);
    for (int64_t s = 0; fine && s < lattice->sentences; s++) {
        int64_t first = lattice->offsets[s], length = lattice->offsets[s + 1] - first;
        fine = best_path(&work, lattice->scores + first * lattice->edges.stride, first, length,
                         labels + first, scores + s);
    }
    release(&arena);
    return fine;
}

/* What the floor alone has put on a label is no probability: a forbidden label gets exactly 0. */
static void drop_floor(float *marginals, int64_t count) {
    for (int64_t at = 0; at < count; at++)
        marginals[at] = marginals[at] < FLOOR / LEAST_OVERLAP ? 0
                        : marginals[at] > 1                   ? 1
                                                              : marginals[at];
}

static bool forward_backward(const Lattice *lattice, const Posterior *posterior) {
    const int64_t stride = lattice->edges.stride, pairs = posterior->pair_count;
    unsigned mode = flush_subnormals();
    Arena arena = {0};
    Inference work = {.edges = &lattice->edges, .arena = &arena};
    const PairSink sink = {.posterior = posterior};
    Window window;
    bool fine = prepare_inference(&work);
    for (int64_t s = 0; fine && s < lattice->sentences; s += window.count) {
        open_window(&window, lattice->offsets, NULL, NULL, s, lattice->sentences, WINDOW_TOKENS);
        int64_t first = lattice->offsets[s], tokens = tokens_in(&window);
        float *marginals = posterior->marginals + first * stride;
        fine = infer(&work, &window, lattice->scores + first * stride, 1, marginals, &sink);
        memcpy(posterior->log_partitions + s, work.log_partitions, window.count * sizeof(double));
        drop_floor(marginals, tokens * stride);
        drop_floor(posterior->pair_marginals + first * pairs, tokens * pairs);
    }
    release(&arena);
    restore_subnormals(mode);
    return fine;
}
