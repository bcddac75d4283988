// Keys from recipes, by H(ab) = H(a) * B^len(b) + H(b).
//
// Most slots have one value. So for a strip of tokens, each recipe's key is drafted from the first
// value of each slot, in loops without branches. Drafts are then copied out in token order, dropped
// where a slot had no value, and redone where one had several.

#include "slots.h"

#include <stdbool.h>
#include <stddef.h>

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

typedef struct {
    int64_t start, end;
    Place places[STRIP];
    // The tokens at which a sentence starts, or the strip does; then the strip's end.
    int64_t breaks[STRIP + 1], parts;
} Strip;

// Sets the number of the cell that a slot reads at each token of the strip.
static inline void read_slot(const Extraction *job, const Slot *slot, const Strip *strip,
                             int32_t *restrict numbers) {
    int64_t length = strip->end - strip->start, offset = slot->offset;
    if (slot->anchor != HERE || strip->start + offset < 0 || strip->end + offset > job->tokens) {
        for (int64_t t = 0; t < length; t++)
            numbers[t] = cell_number(job, slot, strip->places[t]);
        return;
    }
    const int32_t *cells = job->token_cells + slot->source * job->tokens + strip->start + offset;
    for (int64_t t = 0; t < length; t++)
        numbers[t] = cells[t] + slot->field;
    // Only tokens this near a break can have read another sentence.
    for (int64_t part = 0; offset && part < strip->parts; part++) {
        int64_t low = strip->breaks[part], high = strip->breaks[part + 1];
        if (offset < 0 && low - offset < high)
            high = low - offset;
        if (offset > 0 && high - offset > low)
            low = high - offset;
        for (int64_t t = low; t < high; t++)
            numbers[t] = cell_number(job, slot, strip->places[t]);
    }
}

// Appends a slot's values, then its tail. The flags are constants wherever this is inlined.
static inline void draft_slot(const Extraction *job, const int32_t *numbers, int64_t length,
                              bool opens, uint64_t head, bool has_tail, Hash tail,
                              Draft *restrict out) {
    for (int64_t t = 0; t < length; t++) {
        Cell cell = job->cells[numbers[t]];
        uint64_t key = append(opens ? head : out->keys[t], job->hashes[cell.first]);
        out->keys[t] = has_tail ? append(key, tail) : key;
        out->irregular[t] = (opens ? 0 : out->irregular[t]) | (cell.count - 1);
    }
}

// `irregular` is 0 where every slot had one value. Its sign bit is set where one had none.
static void draft(const Extraction *job, int64_t recipe, const Strip *strip, Draft *restrict out) {
    int64_t length = strip->end - strip->start;
    int32_t first = job->bounds[recipe], end = job->bounds[recipe + 1], numbers[STRIP];
    uint64_t head = job->hashes[job->heads[recipe]].hash;
    for (int64_t t = 0; first == end && t < length; t++) {
        out->keys[t] = head;
        out->irregular[t] = 0;
    }
    for (int32_t s = first; s < end; s++) {
        Hash tail = job->hashes[job->slots[s].tail];
        bool has_tail = tail.power != 1 || tail.hash != 0;
        read_slot(job, job->slots + s, strip, numbers);
        if (s == first && has_tail)
            draft_slot(job, numbers, length, true, head, true, tail, out);
        else if (s == first)
            draft_slot(job, numbers, length, true, head, false, tail, out);
        else if (has_tail)
            draft_slot(job, numbers, length, false, head, true, tail, out);
        else
            draft_slot(job, numbers, length, false, head, false, tail, out);
    }
}

// Writes a recipe's keys from `at` on if there is room, and returns how many there are.
static inline int64_t redo(const Extraction *job, int64_t recipe, const Place place, int64_t at,
                           int64_t room, uint64_t *keys, float *values) {
    const Slot *slot = job->slots + job->bounds[recipe];
    if (!values && job->bounds[recipe + 1] - job->bounds[recipe] == 1) {
        Cell cell = cell_of(job, slot, place);
        uint64_t head = job->hashes[job->heads[recipe]].hash;
        Hash tail = job->hashes[slot->tail];
        for (int32_t v = 0; v < cell.count && at + v < room; v++)
            keys[at + v] = append(append(head, job->hashes[cell.first + v]), tail);
        return cell.count;
    }
    int64_t count = count_of(job, recipe, place);
    if (count && count <= MAX_KEYS_PER_TOKEN && at + count <= room)
        expand(job, recipe, place, keys + at, values ? values + at : NULL);
    return count;
}

int64_t combine_at(const Extraction *job, int64_t first, int64_t end, const int64_t place[3],
                   int64_t at, int64_t room, uint64_t *keys) {
    for (int64_t recipe = first; recipe < end; recipe++) {
        uint64_t key = job->hashes[job->heads[recipe]].hash;
        int32_t irregular = 0;
        for (int32_t s = job->bounds[recipe]; s < job->bounds[recipe + 1]; s++) {
            Cell cell = cell_of(job, job->slots + s, place);
            key = append(append(key, job->hashes[cell.first]), job->hashes[job->slots[s].tail]);
            irregular |= cell.count - 1;
        }
        if (!irregular && at < room)
            keys[at++] = key;
        else if (irregular >= 0)
            at += redo(job, recipe, place, at, room, keys, NULL);
    }
    return at;
}

// Writes the keys of some recipes at the strip's token t from `at` on, and returns where they end.
static inline int64_t copy_out(const Extraction *job, const Draft *drafts, const Strip *strip,
                               int64_t t, int64_t recipe, int64_t recipes, int64_t at, int64_t room,
                               uint64_t *restrict keys, float *values) {
    for (; recipe < recipes; recipe++) {
        if (!values && recipes - recipe <= room - at)
            for (; recipe < recipes && !drafts[recipe].irregular[t]; recipe++)
                keys[at++] = drafts[recipe].keys[t];
        if (recipe < recipes && drafts[recipe].irregular[t] >= 0)
            at += redo(job, recipe, strip->places[t], at, room, keys, values);
    }
    return at;
}

// Moves on to the next strip. `sentence` follows along.
static void advance(const Extraction *job, Strip *strip, int64_t *sentence) {
    strip->start = strip->end;
    strip->end = job->tokens - strip->start < STRIP ? job->tokens : strip->start + STRIP;
    strip->parts = 0;
    const int64_t start = strip->start, end = strip->end;
    for (int64_t here = start; here < end;) {
        while (job->offsets[*sentence + 1] <= here)
            ++*sentence;
        const int64_t first = job->offsets[*sentence], last = job->offsets[*sentence + 1] - 1;
        strip->breaks[strip->parts++] = here - start;
        for (; here <= last && here < end; here++) {
            int64_t *place = strip->places[here - start];
            place[HERE] = here, place[FIRST] = first, place[LAST] = last;
        }
    }
    strip->breaks[strip->parts] = strip->end - strip->start;
}

int64_t combine_all(const Extraction *job, Draft *drafts, const int64_t *parts, int64_t count,
                    int64_t room, int64_t *offsets, uint64_t *keys, float *values) {
    Strip strip;
    int64_t sentence = 0, at = offsets[0] = strip.end = 0;
    while (strip.end < job->tokens) {
        advance(job, &strip, &sentence);
        for (int64_t recipe = 0; recipe < job->recipes; recipe++)
            draft(job, recipe, &strip, drafts + recipe);
        for (int64_t t = strip.start; t < strip.end; t++) {
            for (int64_t k = 0; k < count; k++)
                at = offsets[t * count + k + 1] =
                    copy_out(job, drafts, &strip, t - strip.start, parts[k], parts[k + 1], at, room,
                             keys, values);
            if (at - offsets[t * count] > MAX_KEYS_PER_TOKEN)
                return -1 - t;
        }
    }
    return at;
}
