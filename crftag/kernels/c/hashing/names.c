// From the position of a key back to its recipe and its name.

#include "slots.h"

#include <string.h>

void trace_all(const Extraction *job, int32_t *recipes) {
    for (int64_t s = 0; s < job->sentences; s++) {
        Place place = {job->offsets[s], job->offsets[s], job->offsets[s + 1] - 1};
        for (; place[HERE] <= place[LAST]; place[HERE]++)
            for (int32_t recipe = 0; recipe < job->recipes; recipe++)
                for (int64_t left = count_of(job, recipe, place); left > 0; left--)
                    *recipes++ = recipe;
    }
}

// Returns i with offsets[i] <= item < offsets[i + 1], in a few steps if it is just after `hint`.
static int64_t run_of(const int64_t *offsets, int64_t runs, int64_t item, int64_t hint) {
    int64_t low = offsets[hint] <= item ? hint : 0, step = 1;
    for (; low + step < runs && offsets[low + step] <= item; step *= 2)
        low += step;
    for (; step; step /= 2)
        if (low + step < runs && offsets[low + step] <= item)
            low += step;
    return low;
}

static inline int64_t copy_piece(const Extraction *job, int32_t piece, Names names, int64_t at) {
    Span span = job->spans[piece];
    if (span.end > span.start && at + span.end - span.start <= names.room)
        memcpy(names.data + at, job->data + span.start, (size_t)(span.end - span.start));
    return at + span.end - span.start;
}

// Spells one of a recipe's `count` keys from `at` on, and returns where it ends.
static int64_t spell_one(const Extraction *job, int64_t recipe, const Place place, int32_t choice,
                         int32_t count, Names names, int64_t at) {
    at = copy_piece(job, job->heads[recipe], names, at);
    for (int32_t s = job->bounds[recipe]; s < job->bounds[recipe + 1]; s++) {
        Cell cell = cell_of(job, job->slots + s, place);
        if (cell.count > 1) {
            count /= cell.count;
            cell.first += choice / count;
            choice %= count;
        }
        at = copy_piece(job, job->slots[s].tail, names, copy_piece(job, cell.first, names, at));
    }
    return at;
}

void spell_all(const Extraction *job, const int64_t *offsets, const int64_t *positions,
               int64_t count, int64_t *bounds, Names names) {
    // Positions mostly rise, so the search for each goes on from where the last one ended.
    Place place = {0, 0, 0};
    int64_t sentence = 0, recipe = 0, start = INT64_MAX;
    bounds[0] = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t position = positions[i], keys;
        if (position < start || position >= offsets[place[HERE] + 1]) {
            place[HERE] = run_of(offsets, job->tokens, position, place[HERE]);
            sentence = run_of(job->offsets, job->sentences, place[HERE], sentence);
            place[FIRST] = job->offsets[sentence];
            place[LAST] = job->offsets[sentence + 1] - 1;
            recipe = 0;
            start = offsets[place[HERE]];
        }
        for (; start + (keys = count_of(job, recipe, place)) <= position; recipe++)
            start += keys;
        bounds[i + 1] = spell_one(job, recipe, place, (int32_t)(position - start), (int32_t)keys,
                                  names, bounds[i]);
    }
}
