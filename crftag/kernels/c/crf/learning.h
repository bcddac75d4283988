/* The kernels that training calls. Each finds a window's excess, what the model expects less what
 * the labels show, and adds it to a vector that is laid out like the weights.
 *
 * With a beam, the excess of label pairs is kept beside the candidates, so that nothing in a step
 * costs as much as all the bigrams do. */
#pragma once
#include "label_parts.h"
#include "candidates.h"
#include "inference.h"
#include "margin.h"
#include "viterbi.h"

static const float NEGLIGIBLE = 1e-3f;

typedef struct {
    Lesson *lesson;
    Arena arena;
    Edges edges;
    Window window;
    Scorer scorer;
    Inference inference;
    Beam beam;
    Candidates candidates;
    float *scores, *excess, *spare; /* (T, W) */
    int64_t counted_from;           /* the first place of `counts` that is used */
    float *counts;                  /* (L + 2, W): the excess of the bigrams, start and end */
    PairSink sink;
} Learner;

/* The excess of transition features is summed in `transitions`, or if that is NULL in scratch.
 * `companion` is as in `Features`. */
static bool start_learning(Learner *work, Lesson *lesson, const float *weights,
                           const float *companion, float *transitions) {
    const Shape *shape = &lesson->shape;
    const int64_t size = shape->labels * shape->stride;
    *work = (Learner){
        .lesson = lesson,
        .edges = {shape->labels, shape->stride, weights, weights + size,
                  weights + size + shape->stride, weights + transitions_at(shape),
                  lesson->batch.transition},
        .scorer = scorer_of(shape, &lesson->parts, companion),
        .inference = {.edges = &work->edges, .arena = &work->arena},
        .beam = {.edges = &work->edges, .arena = &work->arena, .width = lesson->beam},
        .candidates = {.edges = &work->edges, .arena = &work->arena},
        .counted_from = lesson->beam ? size : 0,
        .sink = {.transitions = transitions},
    };
    bool fine = RESERVE(&work->arena, work->counts, transitions_at(shape));
    work->sink.bigrams = work->counts;
    if ((work->scorer.own.pruned = lesson->beam))
        return fine && prepare_beam(&work->beam);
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
        !score_states(&work->scorer, &work->arena, batch, &work->window, weights, work->scores))
        return false;
    memset(work->counts + work->counted_from, 0,
           (transitions_at(&work->lesson->shape) - work->counted_from) * sizeof(float));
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

/* Search each sentence of the window, and copy the scores of what is kept to `spare`. */
static bool keep_beams(Learner *work, int32_t *paths) {
    for (int64_t s = 0; s < work->window.count; s++) {
        const int64_t first = work->window.offsets[s], at = first * work->edges.stride;
        double score;
        if (!search(&work->beam, work->scores + at, first + work->window.shifts[s],
                    length_of(work, s), paths ? paths + first : NULL, &score))
            return false;
        copy_kept(&work->beam, length_of(work, s), work->scores + at, work->spare + at);
    }
    return true;
}

/* Forbid all labels but those that a beam keeps, and those that it keeps among the gold labels.
 * `guesses` and `golds` may be NULL, or get the best path of each search. */
static bool prune_window(Learner *work, int32_t *guesses, int32_t *golds) {
    const int64_t stride = work->edges.stride, cells = tokens_in(&work->window) * stride;
    forbid_all(work->spare, cells);
    if (!keep_beams(work, guesses))
        return false;
    if (is_partly_labelled(work)) {
        keep_to_gold(work);
        if (!keep_beams(work, golds))
            return false;
    } else {
        for (int64_t s = 0, at = 0; s < work->window.count; s++) {
            for (int64_t t = 0; t < length_of(work, s); t++, at++) {
                const int32_t gold = gold_of(work, s)[t];
                work->spare[at * stride + gold] = work->scores[at * stride + gold];
                if (golds)
                    golds[at] = gold;
            }
        }
    }
    memcpy(work->scores, work->spare, cells * sizeof(float));
    return list_candidates(&work->candidates, &work->window, work->scores) &&
           clear_pairs(&work->candidates, &work->window);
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
        if (t == 0)
            continue;
        score += edge_into(edges, token, path[t - 1], path[t]);
        if (!work->lesson->beam) {
            deliver_one(&work->sink, edges, token, path[t - 1], path[t], weight);
            continue;
        }
        /* A path is always among the candidates, unless weights have overflowed. */
        float *pair = pair_at(&work->candidates, first + t, path[t - 1], path[t]);
        if (pair)
            *pair += weight;
    }
    return score;
}

/* Add sign * the marginals' pairs to the excess, and sign * log Z to the loss. */
static bool expect(Learner *work, float sign, float *marginals) {
    if (work->lesson->beam) {
        for (int64_t s = 0; s < work->window.count; s++) {
            float weight = sign * work->window.weights[s];
            work->lesson->loss +=
                weight * infer_among_candidates(&work->candidates, &work->window, s, work->scores,
                                                weight, marginals);
        }
        return true;
    }
    if (!infer(&work->inference, &work->window, work->scores, sign, marginals, &work->sink))
        return false;
    for (int64_t s = 0; s < work->window.count; s++)
        work->lesson->loss += sign * work->window.weights[s] * work->inference.log_partitions[s];
    return true;
}

/* Set the excess to what the model expects of a window that has been scored. */
static bool expect_all(Learner *work) {
    return (!work->lesson->beam || prune_window(work, NULL, NULL)) && expect(work, 1, work->excess);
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

/* Turn rows of w p, where w is the sentence's weight, into w p (1 - p). */
static void variances(const Window *window, int64_t stride, const float *rows, float *out) {
    for (int64_t s = 0; s < window->count; s++) {
        float inverse = 1 / fmaxf(window->weights[s], 1e-30f);
        for (int64_t j = window->offsets[s] * stride; j < window->offsets[s + 1] * stride;
             j += LANES)
            AT(out + j) = AT(rows + j) * (1 - AT(rows + j) * inverse);
    }
}

/* Call while the excess holds the expectations alone. */
static void add_edge_curvature(Learner *work, float *curvature) {
    if (work->lesson->beam)
        add_pairs(&work->candidates, &work->window, transitions_at(&work->lesson->shape), 1, true,
                  NULL, curvature);
    else
        add_scaled(curvature, 1, work->counts, work->edges.labels * work->edges.stride);
    add_boundaries(work, work->excess, curvature);
}

/* Call last of all, since it squares the features' values. Overwrites the expectations. */
static void add_state_curvature(Learner *work, float *expected, float *curvature) {
    Scorer *scorer = &work->scorer;
    if (has_parts(scorer)) {
        sum_by_part(scorer, expected, scorer->rows);
        variances(&work->window, scorer->shared.shape->stride, scorer->rows, scorer->rows);
        square_values(&scorer->shared);
        scatter(&scorer->shared, scorer->rows, curvature, NULL);
    }
    variances(&work->window, work->edges.stride, expected, expected);
    square_values(&scorer->own);
    scatter(&scorer->own, expected, curvature, NULL);
}

static bool add_gradient(Lesson *lesson, const float *weights, float *gradient, float *curvature) {
    const int64_t head = transitions_at(&lesson->shape);
    unsigned mode = flush_subnormals();
    Learner work;
    float *expected = NULL;
    bool fine = start_learning(&work, lesson, weights, gradient, gradient + head) &&
                (lesson->beam || prepare_inference(&work.inference));
    for (int64_t at = 0; fine && at < lesson->count; at += work.window.count) {
        work.sink.squares = curvature ? curvature + head : NULL;
        fine = score_window(&work, at, lesson->count, WINDOW_TOKENS, weights) && expect_all(&work);
        const int64_t cells = tokens_in(&work.window) * work.edges.stride, from = work.counted_from;
        if (fine && curvature && (fine = RESERVE(&work.arena, expected, cells))) {
            memcpy(expected, work.excess, cells * sizeof(float));
            add_edge_curvature(&work, curvature);
        }
        work.sink.squares = NULL;
        if (!(fine = fine && subtract_gold(&work)))
            break;
        add_boundaries(&work, work.excess, work.counts);
        add_scaled(gradient + from, 1, work.counts + from, head - from);
        if (lesson->beam)
            add_pairs(&work.candidates, &work.window, head, 1, false, NULL, gradient);
        scatter_states(&work.scorer, work.excess, gradient, NULL);
        if (curvature)
            add_state_curvature(&work, expected, curvature);
    }
    release(&work.arena);
    restore_subnormals(mode);
    return fine;
}

INLINE void add_rated(float *target, float factor, const float *rates, const float *amounts,
                      int64_t length) {
    EACH_VECTOR(j, length) AT(target + j) += factor * AT(rates + j) * AT(amounts + j);
}

/* target += factor * rates * the excess of the pairs that `counts` or the candidates hold. */
static void step_edges(Learner *work, float factor, const float *rates, float *target) {
    const int64_t head = transitions_at(&work->lesson->shape), from = work->counted_from;
    add_rated(target + from, factor, rates + from, work->counts + from, head - from);
    if (work->lesson->beam)
        add_pairs(&work->candidates, &work->window, head, factor, false, rates, target);
}

/* weights += factor * rates * the excess, and lag, if there is one, gains `age` times as much. */
static void take_step(Learner *work, float factor, const float *rates, float *weights, float age,
                      float *lag) {
    const Rows *rows = &work->edges.transition;
    const int64_t head = transitions_at(&work->lesson->shape), stride = work->edges.stride;
    const int64_t size = work->edges.labels * stride, cells = tokens_in(&work->window) * stride;
    for (int64_t s = 0; rows->offsets && !work->lesson->beam && s < work->window.count; s++) {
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
    step_edges(work, factor, rates, weights);
    scale(work->excess, factor, cells);
    scatter_states(&work->scorer, work->excess, weights, rates);
    if (lag) {
        step_edges(work, factor * age, rates, lag);
        scale(work->excess, age, cells);
        scatter_states(&work->scorer, work->excess, lag, rates);
    }
}

static void drop_negligible(Learner *work) {
    const int64_t stride = work->edges.stride;
    float *row = work->excess;
    for (int64_t s = 0; s < work->window.count; s++) {
        float least = NEGLIGIBLE * work->window.weights[s];
        for (int64_t t = 0; t < length_of(work, s); t++, row += stride) {
            if (!work->lesson->beam)
                scale(row, largest_magnitude(row, stride) >= least, stride);
            else
                EACH_VECTOR(j, stride)
            INTS_AT(row + j) &= (Vec)(INTS_AT(row + j) & 0x7fffffff) >= least;
        }
    }
}

static bool descend(Lesson *lesson, int64_t together, const float *steps, float *weights,
                    const float *rates) {
    unsigned mode = flush_subnormals();
    Learner work;
    bool fine = start_learning(&work, lesson, weights, rates, NULL);
    for (int64_t at = 0; fine && at < lesson->count; at += together) {
        int64_t to = at + together < lesson->count ? at + together : lesson->count;
        fine = (lesson->beam || prepare_inference(&work.inference)) &&
               score_window(&work, at, to, INT64_MAX, weights) && expect_all(&work) &&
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
    if (work->lesson->beam)
        return prune_window(work, guess, gold);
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

static bool correct(Lesson *lesson, const float *ages, float *weights, float *rates, float *lag,
                    const Margin *margin) {
    Learner work;
    Difference difference = {.sums = margin ? margin->scratch : NULL};
    Viterbi decoder = {.edges = &work.edges, .arena = &work.arena};
    int32_t *paths = NULL;
    bool fine = start_learning(&work, lesson, weights, NULL, NULL);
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
        if (margin) {
            fine = list_difference(&difference, &work.arena, lesson, work.window.shifts[0], length,
                                   paths, paths + length);
            if (fine)
                lesson->loss += step_to_margin(&difference, margin, mistakes, weight, ages[at],
                                               weights, rates, lag);
            continue;
        }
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
