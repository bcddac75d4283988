// Keys and names from recipes, by H(ab) = H(a) * B^len(b) + H(b).

#include "hashing.h"

#include <string.h>

// A token, and the first and last of its sentence: the three anchors of a slot.
enum { HERE, FIRST, LAST };
typedef int64_t Place[3];

static inline Cell cell_of(const Extraction *job, const Slot *slot, const Place place) {
    int64_t at = place[slot->anchor] + slot->offset;
    int64_t before = place[FIRST] - at, after = at - place[LAST];
    if (before > 0)
        return job->cells[slot->outside + (before < REACH ? before : REACH) - 1];
    if (after > 0)
        return job->cells[slot->outside + REACH + (after < REACH ? after : REACH) - 1];
    return job->cells[job->token_cells[slot->source * job->tokens + at] + slot->field];
}

// Returns how many keys a recipe gives, or some number past the limit.
static inline int64_t count_of(const Extraction *job, int64_t recipe, const Place place) {
    int64_t count = 1;
    for (int32_t s = job->bounds[recipe]; s < job->bounds[recipe + 1]; s++) {
        count *= cell_of(job, job->slots + s, place).count;
        count = count > MAX_KEYS_PER_TOKEN ? MAX_KEYS_PER_TOKEN + 1 : count;
    }
    return count;
}

static inline uint64_t append(uint64_t key, Hash piece) {
    return key * piece.power + piece.hash;
}

// Writes a recipe's keys. Each slot replaces every key so far by one for each of its values,
// from the back so that this can be done in place.
static void expand(const Extraction *job, int64_t recipe, const Place place, uint64_t *keys,
                   float *values) {
    int64_t count = 1;
    keys[0] = job->hashes[job->heads[recipe]].hash;
    if (values)
        values[0] = 1;
    for (int32_t s = job->bounds[recipe]; s < job->bounds[recipe + 1]; s++) {
        Cell cell = cell_of(job, job->slots + s, place);
        Hash tail = job->hashes[job->slots[s].tail];
        for (int64_t k = count - 1; k >= 0; k--) {
            uint64_t key = keys[k];
            for (int32_t v = cell.count - 1; v >= 0; v--) {
                keys[k * cell.count + v] = append(append(key, job->hashes[cell.first + v]), tail);
                if (values)
                    values[k * cell.count + v] = values[k] * job->numbers[cell.first + v];
            }
        }
        count *= cell.count;
    }
}

// Writes a token's keys from `at` on, as far as there is room, and returns where they end.
static inline int64_t combine_token(const Extraction *job, const Place place, int64_t at,
                                    int64_t room, uint64_t *restrict keys, float *values) {
    const Slot *slot = job->slots;
    for (int64_t recipe = 0; recipe < job->recipes; recipe++) {
        // Most slots have one value, which needs no counting first.
        const Slot *end = job->slots + job->bounds[recipe + 1];
        uint64_t key = job->hashes[job->heads[recipe]].hash;
        for (; slot < end; slot++) {
            Cell cell = cell_of(job, slot, place);
            if (cell.count != 1)
                break;
            key = append(append(key, job->hashes[cell.first]), job->hashes[slot->tail]);
        }
        if (slot == end && !values && at < room) {
            keys[at++] = key;
            continue;
        }
        int64_t count = count_of(job, recipe, place);
        if (count && count <= MAX_KEYS_PER_TOKEN && at + count <= room)
            expand(job, recipe, place, keys + at, values ? values + at : NULL);
        at += count;
        slot = end;
    }
    return at;
}

int64_t combine_all(const Extraction *job, int64_t room, int64_t *offsets, uint64_t *keys,
                    float *values) {
    int64_t at = offsets[0] = 0;
    for (int64_t s = 0; s < job->sentences; s++) {
        Place place = {job->offsets[s], job->offsets[s], job->offsets[s + 1] - 1};
        for (; place[HERE] <= place[LAST]; place[HERE]++) {
            at = offsets[place[HERE] + 1] = combine_token(job, place, at, room, keys, values);
            if (at - offsets[place[HERE]] > MAX_KEYS_PER_TOKEN)
                return -1 - place[HERE];
        }
    }
    return at;
}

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

static inline int64_t copy_piece(const Extraction *job, int32_t piece, uint8_t *names, int64_t at) {
    Span span = job->spans[piece];
    if (names && span.end > span.start)
        memcpy(names + at, job->data + span.start, (size_t)(span.end - span.start));
    return at + span.end - span.start;
}

// Spells one of a recipe's `count` keys from `at` on, and returns where it ends.
static int64_t spell_one(const Extraction *job, int64_t recipe, const Place place, int32_t choice,
                         int32_t count, uint8_t *names, int64_t at) {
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
               int64_t count, int64_t *bounds, uint8_t *names) {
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
