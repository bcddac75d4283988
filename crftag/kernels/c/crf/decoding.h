/* The kernels that tagging calls. */
#pragma once
#include "label_parts.h"
#include "candidates.h"
#include "inference.h"
#include "viterbi.h"

struct Workspace {
    Arena scoring, decoding, inferring;
    Scorer scorer;
    Edges aligned, edges;
    Viterbi viterbi;
    Inference inference;
    Candidates candidates;
    bool viterbi_ready, inference_ready;
};

static Workspace *new_workspace(void) {
    return calloc(1, sizeof(Workspace));
}

static void free_workspace(Workspace *work) {
    if (work) {
        release(&work->scoring);
        release(&work->decoding);
        release(&work->inferring);
    }
    free(work);
}

static bool state_scores(const Batch *batch, int64_t sentences, const Shape *shape,
                         const LabelParts *parts, const float *weights, float *scores,
                         Workspace *kept) {
    Workspace *work = kept ? kept : new_workspace();
    if (!work)
        return false;
    work->scorer = scorer_of(shape, parts, NULL);
    work->scorer.own.by_row = work->scorer.shared.by_row = true; /* nothing is scattered back */
    Window window;
    bool fine = true;
    for (int64_t s = 0; fine && s < sentences; s += window.count) {
        open_window(&window, batch->offsets, NULL, NULL, s, sentences, WINDOW_TOKENS);
        fine = score_states(&work->scorer, &work->scoring, batch, &window, weights,
                            scores + batch->offsets[s] * shape->stride);
    }
    if (!kept)
        free_workspace(work);
    return fine;
}

/* All the rows of a window lie together, and are wanted within a few tokens of each other. */
INLINE void prefetch_window(const float *rows, int64_t size) {
    for (const float *line = rows; line < rows + size; line += 16)
        __builtin_prefetch(line);
    __builtin_prefetch(rows + size - 1);
}

INLINE void sums_tile(int vectors, int64_t column, const Sums sums, int64_t from, int64_t to,
                      float *scores) {
    const int64_t size = sums.parts * sums.stride;
    scores += from * sums.stride;
    for (int64_t t = from; t < to; t++, scores += sums.stride) {
        const int32_t *windows = sums.windows + sums.places[t];
        const float *part = sums.scores + column;
        Vec total[3];
        for (int v = 0; v < vectors; v++)
            total[v] = AT(scores + column + v * LANES);
        for (int64_t k = 0; k < sums.parts; k++, part += sums.stride)
            for (int v = 0; v < vectors; v++)
                total[v] += AT(part + windows[sums.shifts[k]] * size + v * LANES);
        for (int v = 0; v < vectors; v++)
            AT(scores + column + v * LANES) = total[v];
    }
}

static void add_sums(const Sums *given, float *scores) {
    enum { STRIP = 8 };
    const Sums sums = *given;
    const int64_t size = sums.parts * sums.stride, ahead = sums.shifts[sums.parts - 1] + 2 * STRIP;
    for (int64_t from = 0, next = 0; from < sums.tokens; from += STRIP) {
        int64_t to = from + STRIP < sums.tokens ? from + STRIP : sums.tokens;
        for (; next < sums.places[to - 1] + ahead && next < sums.count; next++)
            prefetch_window(sums.scores + sums.windows[next] * size, size);
        EACH_TILE(0, sums.stride, sums_tile, sums, from, to, scores)
    }
}

static bool viterbi(const Lattice *lattice, int32_t *labels, double *scores, Workspace *kept) {
    Workspace *work = kept ? kept : new_workspace();
    if (!work)
        return false;
    bool fine = work->viterbi_ready;
    if (!fine) {
        work->aligned = lattice->edges;
        work->viterbi = (Viterbi){.edges = &work->aligned, .arena = &work->decoding};
        fine = prepare_viterbi(&work->viterbi);
        if (fine && (kept || lattice->offsets[lattice->sentences] > lattice->edges.labels)) {
            fine = copy_bigrams(&work->viterbi);
            work->aligned.bigrams = work->viterbi.departures;
        }
        work->viterbi_ready = fine;
    }
    for (int64_t s = 0; fine && s < lattice->sentences; s++) {
        int64_t first = lattice->offsets[s], length = lattice->offsets[s + 1] - first;
        fine = best_path(&work->viterbi, lattice->scores + first * lattice->edges.stride, first,
                         length, labels + first, scores + s);
    }
    if (!kept)
        free_workspace(work);
    return fine;
}

/* `pruned` is the lattice's own scores, to be written. */
static bool prune(const Lattice *lattice, int64_t width, float *pruned, int32_t *labels,
                  double *scores) {
    const int64_t stride = lattice->edges.stride;
    Arena arena = {0};
    Beam beam = {.edges = &lattice->edges, .arena = &arena, .width = width};
    Viterbi exact = {.edges = &lattice->edges, .arena = &arena};
    float *kept = NULL;
    bool fine = prepare_beam(&beam);
    for (int64_t s = 0; fine && s < lattice->sentences; s++) {
        int64_t first = lattice->offsets[s], length = lattice->offsets[s + 1] - first;
        float *rows = pruned + first * stride;
        fine = search(&beam, rows, first, length, labels + first, scores + s) &&
               RESERVE(&arena, kept, length * stride);
        if (fine && scores[s] == -INFINITY) {
            fine = prepare_viterbi(&exact) &&
                   best_path(&exact, rows, first, length, labels + first, scores + s);
        } else if (fine) {
            forbid_all(kept, length * stride);
            copy_kept(&beam, length, rows, kept);
            memcpy(rows, kept, length * stride * sizeof(float));
        }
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

/* Write the results of the window's one sentence, which is number s of a pruned lattice. */
static bool infer_pruned(Candidates *work, const Window *window, const float *scores,
                         float *marginals, int64_t s, const Posterior *posterior) {
    if (!clear_pairs(work, window))
        return false;
    posterior->log_partitions[s] = infer_among_candidates(work, window, 0, scores, 1, marginals);
    for (int64_t t = 1; t < tokens_in(window); t++) {
        float *out = posterior->pair_marginals + (t + window->shifts[0]) * posterior->pair_count;
        for (int64_t p = 0; p < posterior->pair_count; p++) {
            const float *pair =
                pair_at(work, t, posterior->pairs[2 * p], posterior->pairs[2 * p + 1]);
            out[p] = pair ? *pair : 0;
        }
    }
    return true;
}

static bool forward_backward(const Lattice *lattice, const Posterior *posterior, Workspace *kept) {
    const int64_t stride = lattice->edges.stride, pairs = posterior->pair_count;
    Workspace *work = kept ? kept : new_workspace();
    if (!work)
        return false;
    unsigned mode = flush_subnormals();
    Inference *exact = &work->inference;
    Candidates *candidates = &work->candidates;
    work->edges = lattice->edges;
    exact->edges = candidates->edges = &work->edges;
    exact->arena = candidates->arena = &work->inferring;
    const PairSink sink = {.posterior = posterior};
    Window window;
    bool fine = true;
    for (int64_t s = 0; fine && s < lattice->sentences; s += window.count) {
        /* In a pruned lattice each sentence goes alone, since some may have kept all their labels.
         */
        open_window(&window, lattice->offsets, NULL, NULL, s, lattice->sentences,
                    lattice->pruned ? 1 : WINDOW_TOKENS);
        int64_t first = lattice->offsets[s], tokens = tokens_in(&window);
        const float *scores = lattice->scores + first * stride;
        float *marginals = posterior->marginals + first * stride;
        if (lattice->pruned && !(fine = list_candidates(candidates, &window, scores)))
            break;
        if (lattice->pruned && candidates->most <= WIDEST_BEAM) {
            fine = infer_pruned(candidates, &window, scores, marginals, s, posterior);
        } else {
            work->inference_ready = work->inference_ready || prepare_inference(exact);
            fine = work->inference_ready && infer(exact, &window, scores, 1, marginals, &sink);
            memcpy(posterior->log_partitions + s, exact->log_partitions,
                   window.count * sizeof(double));
        }
        drop_floor(marginals, tokens * stride);
        drop_floor(posterior->pair_marginals + first * pairs, tokens * pairs);
    }
    if (!kept)
        free_workspace(work);
    restore_subnormals(mode);
    return fine;
}
