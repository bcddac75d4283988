/* The kernels that training calls. Each finds a window's excess, what the model expects less what
 * the labels show, and adds it to a vector that is laid out like the weights. */
#pragma once
#include "state_features.h"
#include "inference.h"
#include "viterbi.h"

static const float NEGLIGIBLE = 1e-3f;

typedef struct {
    Lesson *lesson;
    Arena arena;
    Edges edges;
    Window window;
    Features features;
    Inference inference;
    float *scores, *excess, *spare; /* (T, W) */
    float *counts;                  /* (L + 2, W): the excess of the bigrams, start and end */
    PairSink sink;
} Learner;

/* The excess of transition features is summed in `transitions`, or if that is NULL in scratch. */
static bool start_learning(Learner *work, Lesson *lesson, const float *weights,
                           float *transitions) {
    const Shape *shape = &lesson->shape;
    const int64_t size = shape->labels * shape->stride;
    *work = (Learner){
        .lesson = lesson,
        .edges = {shape->labels, shape->stride, weights, weights + size,
                  weights + size + shape->stride, weights + transitions_at(shape),
                  lesson->batch.transition},
        .features = {.shape = shape},
        .inference = {.edges = &work->edges, .arena = &work->arena},
        .sink = {.transitions = transitions},
    };
    bool fine = RESERVE(&work->arena, work->counts, transitions_at(shape));
    work->sink.bigrams = work->counts;
    return fine && (transitions ||
                    RESERVE(&work->arena, work->sink.transitions, shape->transition_rows * size));
}

/* Open a window on the lesson's sentences [from, to), and score it. */
static bool score_window(Learner *work, int64_t from, int64_t to, int64_t enough,
                         const float *weights) {
    const Batch *batch = &work->lesson->batch;
    open_window(&work->window, batch->offsets, batch->weights, work->lesson->sentences, from, to,
                enough);
    int64_t size = tokens_in(&work->window) * work->edges.stride;
    if (!RESERVE(&work->arena, work->scores, size) || !RESERVE(&work->arena, work->excess, size) ||
        !RESERVE(&work->arena, work->spare, size) ||
        !list_features(&work->features, &work->arena, batch, &work->window, weights))
        return false;
    gather(&work->features, weights, work->scores);
    memset(work->counts, 0, transitions_at(&work->lesson->shape) * sizeof(float));
    return true;
}

INLINE const int32_t *gold_of(const Learner *work, int64_t s) {
    return work->lesson->batch.labels + work->window.shifts[s] + work->window.offsets[s];
}

INLINE int64_t length_of(const Learner *work, int64_t s) {
    return work->window.offsets[s + 1] - work->window.offsets[s];
}

static bool is_partly_labelled(const Learner *work) {
    for (int64_t s = 0; work->lesson->batch.label_sets && s < work->window.count; s++)
        for (int64_t t = 0; t < length_of(work, s); t++)
            if (gold_of(work, s)[t] < 0)
                return true;
    return false;
}

/* Forbid in the scores each label that the gold labels rule out. */
static void keep_to_gold(Learner *work) {
    const int64_t labels = work->edges.labels;
    const uint8_t *sets = work->lesson->batch.label_sets;
    float *row = work->scores;
    for (int64_t s = 0; s < work->window.count; s++) {
        for (int64_t t = 0; t < length_of(work, s); t++, row += work->edges.stride) {
            int32_t gold = gold_of(work, s)[t];
            for (int64_t j = 0; j < labels; j++)
                if (gold >= 0 ? j != gold : !sets[~gold * labels + j])
                    row[j] = -INFINITY;
        }
    }
}

/* Add weight * a path of sentence s to the excess, and return the path's score. */
static double count_path(Learner *work, int64_t s, const int32_t *path, float weight) {
    const Edges *edges = &work->edges;
    const int64_t first = work->window.offsets[s], length = length_of(work, s);
    double score = (double)edges->start[path[0]] + edges->end[path[length - 1]];
    for (int64_t t = 0; t < length; t++) {
        int64_t cell = (first + t) * edges->stride + path[t];
        int64_t token = first + t + work->window.shifts[s];
        score += work->scores[cell];
        work->excess[cell] += weight;
        if (t > 0) {
            score += edge_into(edges, token, path[t - 1], path[t]);
            deliver_one(&work->sink, edges, token, path[t - 1], path[t], weight);
        }
    }
    return score;
}

/* Add sign * the marginals' pairs to the excess, and sign * log Z to the loss. */
static bool expect(Learner *work, float sign, float *marginals) {
    if (!infer(&work->inference, &work->window, work->scores, sign, marginals, &work->sink))
        return false;
    for (int64_t s = 0; s < work->window.count; s++)
        work->lesson->loss += sign * work->window.weights[s] * work->inference.log_partitions[s];
    return true;
}

static bool subtract_gold(Learner *work) {
    if (is_partly_labelled(work)) {
        keep_to_gold(work);
        if (!expect(work, -1, work->spare))
            return false;
        add_scaled(work->excess, 1, work->spare, tokens_in(&work->window) * work->edges.stride);
        return true;
    }
    for (int64_t s = 0; s < work->window.count; s++) {
        float weight = work->window.weights[s];
        work->lesson->loss -= weight * count_path(work, s, gold_of(work, s), -weight);
    }
    return true;
}

/* The start and end weights see the rows of each sentence's first and last token. */
static void add_boundaries(const Learner *work, const float *rows, float *target) {
    const int64_t stride = work->edges.stride, *offsets = work->window.offsets;
    float *start = target + work->edges.labels * stride;
    for (int64_t s = 0; s < work->window.count; s++) {
        add_scaled(start, 1, rows + offsets[s] * stride, stride);
        add_scaled(start + stride, 1, rows + (offsets[s + 1] - 1) * stride, stride);
    }
}

/* Call while the excess holds the expectations alone. Leaves w p (1 - p) in `scratch`. */
static void add_edge_curvature(Learner *work, float *curvature, float *scratch) {
    const int64_t stride = work->edges.stride, *offsets = work->window.offsets;
    add_scaled(curvature, 1, work->counts, work->edges.labels * stride);
    add_boundaries(work, work->excess, curvature);
    for (int64_t s = 0; s < work->window.count; s++) {
        float inverse = 1 / fmaxf(work->window.weights[s], 1e-30f);
        for (int64_t j = offsets[s] * stride; j < offsets[s + 1] * stride; j += LANES)
            AT(scratch + j) = AT(work->excess + j) * (1 - AT(work->excess + j) * inverse);
    }
}

static bool add_gradient(Lesson *lesson, const float *weights, float *gradient, float *curvature) {
    const int64_t head = transitions_at(&lesson->shape);
    unsigned mode = flush_subnormals();
    Learner work;
    float *spread = NULL;
    bool fine = start_learning(&work, lesson, weights, gradient + head) &&
                prepare_inference(&work.inference);
    work.features.companion = gradient;
    for (int64_t at = 0; fine && at < lesson->count; at += work.window.count) {
        work.sink.squares = curvature ? curvature + head : NULL;
        fine = score_window(&work, at, lesson->count, WINDOW_TOKENS, weights) &&
               expect(&work, 1, work.excess) &&
               (!curvature ||
                RESERVE(&work.arena, spread, tokens_in(&work.window) * work.edges.stride));
        if (fine && curvature)
            add_edge_curvature(&work, curvature, spread);
        work.sink.squares = NULL;
        if (!(fine = fine && subtract_gold(&work)))
            break;
        add_boundaries(&work, work.excess, work.counts);
        add_scaled(gradient, 1, work.counts, head);
        scatter(&work.features, work.excess, gradient, NULL);
        if (curvature) {
            square_values(&work.features);
            scatter(&work.features, spread, curvature, NULL);
        }
    }
    release(&work.arena);
    restore_subnormals(mode);
    return fine;
}

INLINE void add_rated(float *target, float factor, const float *rates, const float *amounts,
                      int64_t length) {
    EACH_VECTOR(j, length) AT(target + j) += factor * AT(rates + j) * AT(amounts + j);
}

/* weights += factor * rates * the excess, and lag, if there is one, gains `age` times as much. */
static void take_step(Learner *work, float factor, const float *rates, float *weights, float age,
                      float *lag) {
    const Rows *rows = &work->edges.transition;
    const int64_t head = transitions_at(&work->lesson->shape), stride = work->edges.stride;
    const int64_t size = work->edges.labels * stride, cells = tokens_in(&work->window) * stride;
    for (int64_t s = 0; rows->offsets && s < work->window.count; s++) {
        const int64_t *offsets = rows->offsets + work->window.shifts[s] + work->window.offsets[s];
        for (int64_t at = offsets[1]; at < offsets[length_of(work, s)]; at++) {
            int64_t place = head + rows->rows[at] * size;
            float *pending = work->sink.transitions + rows->rows[at] * size;
            add_rated(weights + place, factor, rates + place, pending, size);
            if (lag)
                add_rated(lag + place, factor * age, rates + place, pending, size);
            memset(pending, 0, size * sizeof(float));
        }
    }
    add_rated(weights, factor, rates, work->counts, head);
    scale(work->excess, factor, cells);
    scatter(&work->features, work->excess, weights, rates);
    if (lag) {
        add_rated(lag, factor * age, rates, work->counts, head);
        scale(work->excess, age, cells);
        scatter(&work->features, work->excess, lag, rates);
    }
}

static void drop_negligible(Learner *work) {
    const int64_t stride = work->edges.stride;
    float *row = work->excess;
    for (int64_t s = 0; s < work->window.count; s++) {
        float least = NEGLIGIBLE * work->window.weights[s];
        for (int64_t t = 0; t < length_of(work, s); t++, row += stride)
            scale(row, largest_magnitude(row, stride) >= least, stride);
    }
}

static bool descend(Lesson *lesson, int64_t together, const float *steps, float *weights,
                    const float *rates) {
    unsigned mode = flush_subnormals();
    Learner work;
    bool fine = start_learning(&work, lesson, weights, NULL);
    work.features.companion = rates;
    for (int64_t at = 0; fine && at < lesson->count; at += together) {
        int64_t to = at + together < lesson->count ? at + together : lesson->count;
        fine = prepare_inference(&work.inference) &&
               score_window(&work, at, to, INT64_MAX, weights) && expect(&work, 1, work.excess) &&
               subtract_gold(&work);
        if (fine) {
            add_boundaries(&work, work.excess, work.counts);
            drop_negligible(&work);
            take_step(&work, -steps[at / together], rates, weights, 0, NULL);
        }
    }
    release(&work.arena);
    restore_subnormals(mode);
    return fine;
}

/* Find the best path of the window's one sentence, and the best that agrees with its labels. */
static bool guess_and_gold(Learner *work, Viterbi *decoder, int32_t *guess, int32_t *gold) {
    const int64_t first = work->window.shifts[0], length = length_of(work, 0);
    double score;
    if (!prepare_viterbi(decoder) ||
        !best_path(decoder, work->scores, first, length, guess, &score))
        return false;
    memcpy(gold, gold_of(work, 0), length * sizeof(int32_t));
    if (!is_partly_labelled(work))
        return true;
    keep_to_gold(work);
    return best_path(decoder, work->scores, first, length, gold, &score);
}

static bool correct(Lesson *lesson, const float *ages, float *weights, const float *rates,
                    float *lag) {
    Learner work;
    Viterbi decoder = {.edges = &work.edges, .arena = &work.arena};
    int32_t *paths = NULL;
    bool fine = start_learning(&work, lesson, weights, NULL);
    for (int64_t at = 0; fine && at < lesson->count; at++) {
        fine = score_window(&work, at, at + 1, INT64_MAX, weights);
        int64_t length = length_of(&work, 0), mistakes = 0;
        fine = fine && RESERVE(&work.arena, paths, 2 * length) &&
               guess_and_gold(&work, &decoder, paths, paths + length);
        for (int64_t t = 0; fine && t < length; t++)
            mistakes += paths[t] != paths[length + t];
        if (mistakes == 0)
            continue;
        float weight = work.window.weights[0];
        lesson->loss += (double)weight * mistakes / length;
        memset(work.excess, 0, length * work.edges.stride * sizeof(float));
        count_path(&work, 0, paths, weight);
        count_path(&work, 0, paths + length, -weight);
        add_boundaries(&work, work.excess, work.counts);
        take_step(&work, -1, rates, weights, ages[at], lag);
    }
    release(&work.arena);
    return fine;
}
