/* State features: gathering their weights into scores, and scattering rows back onto them. */
#pragma once
#include "dense_features.h"
#include "window.h"

/* Where each part of the flat weight vector starts. The bigrams start at 0. */
INLINE int64_t transitions_at(const Shape *shape) {
    return (shape->labels + 2) * shape->stride;
}

INLINE int64_t full_rows_at(const Shape *shape) {
    return shape->dense_at + shape->vector_rows * shape->stride;
}

/* Parallel lists: a number (a row, or a place among the sparse weights), a value and a token. */
typedef struct {
    int64_t count;
    int32_t *numbers, *tokens;
    float *values;
} Entries;

/* The state features of a window, sorted by kind so that the loops over them do not branch. */
typedef struct {
    const Shape *shape;
    const float *companion; /* laid out like the weights and used right after them; may be NULL */
    int64_t tokens;
    int64_t *full_offsets;
    Entries full, sparse; /* by row */
    Entries cells;        /* by single weight of the sparse rows */
    int64_t *targets;     /* beside the cells: token * W + label */
    Dense dense;          /* of no tokens where the batch has no vectors */
    bool squared;         /* whether the dense values stand for their squares */
    bool pruned;          /* whether most of the amounts to scatter are zero */
    bool by_row;          /* no cells are listed: long sparse rows are gathered as they are */
} Features;

/* Most rows are in the cache and take a few cycles each, so one that is not is asked for early. */
enum { PREFETCH_AHEAD = 160 /* rows */, LIST_AHEAD = 2048 /* bytes of the batch's features */ };
enum { WIDE_TILE = 8 /* vectors */, WIDE_ROW = 128 /* labels */ };

static const int32_t COUNTING[] = {0, 1, 2, 3, 4, 5, 6, 7};
#define STEPS INTS_AT(COUNTING)

static bool reserve_entries(Arena *arena, Entries *entries, int64_t count) {
    count += PREFETCH_AHEAD + LANES;
    return RESERVE(arena, entries->numbers, count) && RESERVE(arena, entries->tokens, count) &&
           RESERVE(arena, entries->values, count);
}

/* Append the features [at, end) of token t to the lists, writing each to both and letting one keep
 * it. Where a store goes then depends on the data, and in a virtual machine that disables store
 * bypass every later load waits to know. So AVX2 takes eight features in one step. */
INLINE void sort_run(Entries *full, Entries *sparse, const Rows state, int64_t at, int64_t end,
                     int32_t full_rows, int32_t t) {
#if defined(__x86_64__) && LANES == 8
    for (; at < end; at += LANES) {
        __m256i present = (__m256i)(STEPS < (int32_t)(end - at));
        __m256i rows = _mm256_maskload_epi32(state.rows + at, present);
        Vec values = splat(1);
        if (state.values)
            values = _mm256_maskload_ps(state.values + at, present);
        int all = _mm256_movemask_ps((__m256)present);
        int fulls = _mm256_movemask_ps((__m256)((IntVec)rows < full_rows)) & all;
        __m256i to_full = _mm256_cvtepu8_epi32(_mm_loadl_epi64((void *)set_bits[fulls]));
        __m256i to_sparse = _mm256_cvtepu8_epi32(_mm_loadl_epi64((void *)set_bits[all ^ fulls]));
        INTS_AT(full->numbers + full->count) = (IntVec)_mm256_permutevar8x32_epi32(rows, to_full);
        AT(full->values + full->count) = _mm256_permutevar8x32_ps(values, to_full);
        INTS_AT(sparse->numbers + sparse->count) =
            (IntVec)_mm256_permutevar8x32_epi32(rows, to_sparse);
        AT(sparse->values + sparse->count) = _mm256_permutevar8x32_ps(values, to_sparse);
        INTS_AT(sparse->tokens + sparse->count) = (IntVec){0} + t;
        full->count += __builtin_popcount(fulls);
        sparse->count += __builtin_popcount(all ^ fulls);
    }
#else
    for (; at < end; at++) {
        int32_t row = state.rows[at];
        float value = state.values ? state.values[at] : 1.0f;
        full->numbers[full->count] = sparse->numbers[sparse->count] = row;
        full->values[full->count] = sparse->values[sparse->count] = value;
        sparse->tokens[sparse->count] = t;
        full->count += row < full_rows;
        sparse->count += row >= full_rows;
    }
#endif
}

static void sort_by_kind(Features *features, const Batch *batch, const Window *window) {
    const Rows state = batch->state;
    const int32_t full_rows = features->shape->full_rows;
    Entries full = features->full, sparse = features->sparse;
    int64_t *offsets = features->full_offsets;
    full.count = sparse.count = 0;
    for (int64_t s = 0; s < window->count; s++) {
        const int64_t shift = window->shifts[s], end = window->offsets[s + 1];
        for (int64_t t = window->offsets[s]; t < end; t++) {
            offsets[t] = full.count;
            const uintptr_t later = (uintptr_t)(state.rows + state.offsets[t + shift]) + LIST_AHEAD;
            for (int line = 0; line < 3; line++)
                __builtin_prefetch((const void *)(later + 64 * line));
            sort_run(&full, &sparse, state, state.offsets[t + shift], state.offsets[t + shift + 1],
                     full_rows, t);
        }
    }
    offsets[features->tokens] = features->full.count = full.count;
    features->sparse.count = sparse.count;
}

/* Write a whole vector of cells for each row and keep as many as it has: most have one or two. */
static bool list_cells(Features *features, Arena *arena, const float *weights) {
    const Shape *shape = features->shape;
    const Entries sparse = features->sparse;
    const float *sparse_weights = weights + shape->sparse_at;
    const float *companion =
        (features->companion ? features->companion : weights) + shape->sparse_at;
    int64_t count = 0;
    for (int64_t at = 0; at < sparse.count; at++)
        __builtin_prefetch(shape->sparse_offsets + (sparse.numbers[at] - shape->full_rows));
    for (int64_t at = 0; at < sparse.count; at++) {
        const int32_t *range = shape->sparse_offsets + (sparse.numbers[at] - shape->full_rows);
        count += range[1] - range[0];
        __builtin_prefetch(companion + range[0]);
        __builtin_prefetch(sparse_weights + range[0]);
        __builtin_prefetch(shape->sparse_labels + range[0]);
    }
    if (!reserve_entries(arena, &features->cells, count) ||
        !RESERVE(arena, features->targets, count))
        return false;
    const Entries cells = features->cells;
    features->cells.count = count;
    count = 0;
    for (int64_t at = 0; at < sparse.count; at++) {
        const int32_t *range = shape->sparse_offsets + (sparse.numbers[at] - shape->full_rows);
        int32_t first = range[0], size = range[1] - first;
        EACH_VECTOR(k, size) {
            INTS_AT(cells.numbers + count + k) = STEPS + (int32_t)(first + k);
            INTS_AT(cells.tokens + count + k) = (IntVec){0} + sparse.tokens[at];
            AT(cells.values + count + k) = splat(sparse.values[at]);
        }
        count += size;
    }
    int64_t *targets = features->targets, stride = shape->stride;
    for (int64_t at = 0; at < count; at++)
        targets[at] = cells.tokens[at] * stride + shape->sparse_labels[cells.numbers[at]];
    return true;
}

static bool list_dense(Features *features, Arena *arena, const Batch *batch, const Window *window) {
    Dense *dense = &features->dense;
    *dense = (Dense){NULL, features->tokens, features->shape->vector_rows, features->shape->stride};
    features->squared = false;
    if (!RESERVE(arena, dense->tokens, dense->count))
        return false;
    for (int64_t s = 0; s < window->count; s++)
        for (int64_t t = window->offsets[s]; t < window->offsets[s + 1]; t++)
            dense->tokens[t] = batch->vectors + (t + window->shifts[s]) * dense->width;
    return true;
}

static bool list_features(Features *features, Arena *arena, const Batch *batch,
                          const Window *window, const float *weights) {
    int64_t count = 0;
    for (int64_t s = 0; s < window->count; s++) {
        const int64_t *offsets = batch->state.offsets + window->shifts[s] + window->offsets[s];
        int64_t end = offsets[window->offsets[s + 1] - window->offsets[s]];
        count += end - offsets[0];
        for (int64_t at = offsets[0]; at < end && at < offsets[0] + 512; at += 16)
            __builtin_prefetch(batch->state.rows + at);
    }
    features->tokens = tokens_in(window);
    if (!RESERVE(arena, features->full_offsets, features->tokens + 1) ||
        !reserve_entries(arena, &features->full, count) ||
        !reserve_entries(arena, &features->sparse, count) ||
        (batch->vectors && !list_dense(features, arena, batch, window)))
        return false;
    sort_by_kind(features, batch, window);
    return features->by_row || list_cells(features, arena, weights);
}

/* The list has room past its end, and the row found there is only ever prefetched. */
INLINE void prefetch_row(const float *rows, const int32_t *number, int64_t stride, int vectors) {
    uintptr_t row = (uintptr_t)rows + (uintptr_t)(number[PREFETCH_AHEAD] * stride * 4);
    __builtin_prefetch((const void *)row);
    __builtin_prefetch((const void *)(row + vectors * sizeof(Vec) - 1));
}

INLINE void gather_tile(int vectors, int64_t column, const Entries full, int64_t from, int64_t to,
                        const float *rows, int64_t stride, float *scores) {
    Vec sums[WIDE_TILE] = {{0}};
    for (int64_t at = from; at < to; at++) {
        prefetch_row(rows + column, full.numbers + at, stride, vectors);
        const float *row = rows + column + full.numbers[at] * stride;
        for (int v = 0; v < vectors; v++)
            sums[v] += full.values[at] * AT(row + v * LANES);
    }
    for (int v = 0; v < vectors; v++)
        AT(scores + column + v * LANES) = sums[v];
}

/* A row has each label once, so several scores are read before any of them is written. */
INLINE void gather_sparse_rows(const Features *features, const float *weights, float *scores) {
    enum { RUN = 4 };
    const Shape *shape = features->shape;
    const Entries sparse = features->sparse;
    const int32_t *offsets = shape->sparse_offsets;
    const uint16_t *labels = shape->sparse_labels;
    for (int64_t at = 0; at < sparse.count; at++) {
        const int32_t first = offsets[sparse.numbers[at] - shape->full_rows];
        __builtin_prefetch(weights + first);
        __builtin_prefetch(labels + first);
    }
    for (int64_t at = 0; at < sparse.count; at++) {
        const int32_t *range = offsets + (sparse.numbers[at] - shape->full_rows);
        const float value = sparse.values[at];
        float *row = scores + sparse.tokens[at] * shape->stride;
        int64_t k = range[0], end = range[1];
        for (; k + RUN <= end; k += RUN) {
            float sums[RUN];
            for (int i = 0; i < RUN; i++)
                sums[i] = row[labels[k + i]] + value * weights[k + i];
            for (int i = 0; i < RUN; i++)
                row[labels[k + i]] = sums[i];
        }
        for (; k < end; k++)
            row[labels[k]] += value * weights[k];
    }
}

/* scores[t] = the sum of value * weights over the features of token t. */
static void gather(const Features *features, const float *weights, float *scores) {
    const Shape *shape = features->shape;
    const int64_t stride = shape->stride, *offsets = features->full_offsets;
    const float *rows = weights + full_rows_at(shape), *sparse = weights + shape->sparse_at;
    const Entries full = features->full, cells = features->cells;
    const int64_t wide = stride < WIDE_ROW ? 0 : stride - stride % (WIDE_TILE * LANES);
    for (int64_t t = 0; t < features->tokens; t++) {
        float *out = scores + t * stride;
        for (int64_t column = 0; column < wide; column += WIDE_TILE * LANES)
            gather_tile(WIDE_TILE, column, full, offsets[t], offsets[t + 1], rows, stride, out);
        EACH_TILE(wide, stride, gather_tile, full, offsets[t], offsets[t + 1], rows, stride, out)
    }
    add_dense_scores(features->dense, weights + shape->dense_at, scores);
    if (features->by_row)
        gather_sparse_rows(features, sparse, scores);
    for (int64_t at = 0; at < cells.count; at++)
        scores[features->targets[at]] += cells.values[at] * sparse[cells.numbers[at]];
}

INLINE void scatter_tile(int vectors, int64_t column, const Entries full, int64_t from, int64_t to,
                         float *rows, const float *rates, int64_t stride, const float *amounts) {
    Vec amount[3];
    for (int v = 0; v < vectors; v++)
        amount[v] = AT(amounts + column + v * LANES);
    for (int64_t at = from; at < to; at++) {
        prefetch_row((rates ? rates : rows) + column, full.numbers + at, stride, vectors);
        int64_t place = column + full.numbers[at] * stride;
        Vec value = splat(full.values[at]);
        for (int v = 0; v < vectors; v++, place += LANES) {
            Vec factor = value;
            if (rates)
                factor *= AT(rates + place);
            AT(rows + place) += factor * amount[v];
        }
    }
}

/* The same for only those vectors of a token's amounts that are not all zero. */
INLINE void scatter_few(const Entries full, int64_t from, int64_t to, float *rows,
                        const float *rates, int64_t stride, const float *amounts) {
    EACH_VECTOR(column, stride)
    if (bits_of(AT(amounts + column) != 0))
        scatter_tile(1, column, full, from, to, rows, rates, stride, amounts);
}

/* For each feature of token t: target += value * amounts[t], times `rates` if there are any.
 * With rates, a token whose amounts are all zero costs nothing. */
INLINE void scatter(const Features *features, const float *amounts, float *target,
                    const float *rates) {
    const Shape *shape = features->shape;
    const int64_t stride = shape->stride, *offsets = features->full_offsets;
    const int64_t rows = full_rows_at(shape), sparse = shape->sparse_at;
    const Entries full = features->full, cells = features->cells;
    for (int64_t t = 0; t < features->tokens; t++) {
        if (features->pruned) {
            scatter_few(full, offsets[t], offsets[t + 1], target + rows,
                        rates ? rates + rows : NULL, stride, amounts + t * stride);
            continue;
        }
        if (rates && largest_magnitude(amounts + t * stride, stride) == 0)
            continue;
        EACH_TILE(0, stride, scatter_tile, full, offsets[t], offsets[t + 1], target + rows,
                  rates ? rates + rows : NULL, stride, amounts + t * stride)
    }
    add_dense_amounts(features->dense, features->squared, amounts, target + shape->dense_at,
                      rates ? rates + shape->dense_at : NULL);
    for (int64_t at = 0; at < cells.count; at++) {
        int32_t place = cells.numbers[at];
        float amount = amounts[features->targets[at]];
        if (features->pruned && amount == 0)
            continue;
        target[sparse + place] += cells.values[at] * amount * (rates ? rates[sparse + place] : 1);
    }
}

static void square_values(Features *features) {
    features->squared = true;
    for (int64_t at = 0; at < features->full.count; at++)
        features->full.values[at] *= features->full.values[at];
    for (int64_t at = 0; at < features->cells.count; at++)
        features->cells.values[at] *= features->cells.values[at];
}
