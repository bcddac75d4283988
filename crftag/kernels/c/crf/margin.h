/* The step of passive-aggressive learning and AROW, as ../../margin.py defines it. Its size needs
 * the norm of f(Y) - f(best path), so that difference is listed weight by weight. */
#pragma once
#include "state_features.h"

typedef struct {
    double *sums; /* laid out like the weights, and zero between steps */
    int64_t count, *places;
    double *amounts;
} Difference;

INLINE void add_at(Difference *difference, int64_t place, double amount) {
    difference->places[difference->count++] = place;
    difference->sums[place] += amount;
}

/* `label` is a part if `shape` is that of the parts. */
static void add_state(Difference *difference, const Lesson *lesson, const Shape *shape,
                      int64_t token, int32_t label, double sign) {
    const Rows *state = &lesson->batch.state;
    for (int64_t at = state->offsets[token]; at < state->offsets[token + 1]; at++) {
        const int64_t row = state->rows[at], sparse = row - shape->full_rows;
        const double value = sign * (state->values ? state->values[at] : 1);
        if (sparse < 0) {
            add_at(difference, full_rows_at(shape) + row * shape->stride + label, value);
            continue;
        }
        for (int64_t k = shape->sparse_offsets[sparse]; k < shape->sparse_offsets[sparse + 1]; k++)
            if (shape->sparse_labels[k] == label)
                add_at(difference, shape->sparse_at + k, value);
    }
    for (int64_t d = 0; lesson->batch.vectors && d < shape->vector_rows; d++)
        add_at(difference, shape->dense_at + d * shape->stride + label,
               sign * lesson->batch.vectors[token * shape->vector_rows + d]);
}

INLINE int32_t parts_of(const LabelParts *parts, int32_t label) {
    return parts->offsets ? parts->offsets[label + 1] - parts->offsets[label] : 0;
}

/* Add sign * the features of a path, leaving out the tokens at which the other path has the same.
 */
static void add_path(Difference *difference, const Lesson *lesson, int64_t first, int64_t length,
                     const int32_t *path, const int32_t *other, double sign) {
    const int64_t stride = lesson->shape.stride, size = lesson->shape.labels * stride;
    const Rows *rows = &lesson->batch.transition;
    const LabelParts *parts = &lesson->parts;
    add_at(difference, size + path[0], sign);
    add_at(difference, size + stride + path[length - 1], sign);
    for (int64_t t = 0, token = first; t < length; t++, token++) {
        if (path[t] != other[t]) {
            add_state(difference, lesson, &lesson->shape, token, path[t], sign);
            for (int32_t k = 0; k < parts_of(parts, path[t]); k++)
                add_state(difference, lesson, &parts->shape, token,
                          parts->ids[parts->offsets[path[t]] + k], sign);
        }
        if (t == 0 || (path[t] == other[t] && path[t - 1] == other[t - 1]))
            continue;
        const int64_t cell = path[t - 1] * stride + path[t];
        add_at(difference, cell, sign);
        if (!rows->offsets)
            continue;
        for (int64_t at = rows->offsets[token]; at < rows->offsets[token + 1]; at++)
            add_at(difference, transitions_at(&lesson->shape) + rows->rows[at] * size + cell,
                   sign * (rows->values ? rows->values[at] : 1));
    }
}

/* List f(gold) - f(guess). A place that is repeated has its whole amount the first time. */
static bool list_difference(Difference *difference, Arena *arena, const Lesson *lesson,
                            int64_t first, int64_t length, const int32_t *guess,
                            const int32_t *gold) {
    const int64_t *state = lesson->batch.state.offsets, *pairs = lesson->batch.transition.offsets;
    int64_t most = 2 * (2 + length + (pairs ? pairs[first + length] - pairs[first] : 0));
    for (int64_t t = 0; t < length; t++)
        most += (state[first + t + 1] - state[first + t] + lesson->shape.vector_rows) *
                (2 + parts_of(&lesson->parts, guess[t]) + parts_of(&lesson->parts, gold[t]));
    if (!RESERVE(arena, difference->places, most) || !RESERVE(arena, difference->amounts, most))
        return false;
    difference->count = 0;
    add_path(difference, lesson, first, length, gold, guess, 1);
    add_path(difference, lesson, first, length, guess, gold, -1);
    for (int64_t at = 0; at < difference->count; at++) {
        difference->amounts[at] = difference->sums[difference->places[at]];
        difference->sums[difference->places[at]] = 0;
    }
    return true;
}

/* Step along the difference for a sentence of this weight, and return its weighted loss. */
static double step_to_margin(const Difference *difference, const Margin *margin, int64_t mistakes,
                             double weight, float age, float *weights, float *rates, float *lag) {
    double loss = pow(mistakes, margin->exponent), norm = 0;
    for (int64_t at = 0; at < difference->count; at++) {
        const double amount = difference->amounts[at];
        loss -= weights[difference->places[at]] * amount;
        norm += rates[difference->places[at]] * amount * amount;
    }
    loss = fmax(loss, 0); /* A beam may miss the best path. */
    if (norm == 0 || weight == 0)
        return weight * loss;
    const double size = fmin(weight * margin->limit, loss / (norm + margin->slack / weight));
    for (int64_t at = 0; at < difference->count; at++) {
        const int64_t place = difference->places[at];
        const double amount = difference->amounts[at], step = size * rates[place] * amount;
        weights[place] += step;
        lag[place] += age * step;
        if (margin->adaptive)
            rates[place] /= 1 + weight * rates[place] * amount * amount / margin->slack;
    }
    return weight * loss;
}
