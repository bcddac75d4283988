// Which cell a slot reads at a token.

#ifndef CRFTAG_SLOTS_H
#define CRFTAG_SLOTS_H

#include "hashing.h"

// A token, and the first and last of its sentence: the three anchors of a slot.
enum { HERE, FIRST, LAST };
typedef int64_t Place[3];

static inline int32_t cell_number(const Extraction *job, const Slot *slot, const Place place) {
    int64_t at = place[slot->anchor] + slot->offset;
    int64_t before = place[FIRST] - at, after = at - place[LAST];
    if (before > 0)
        return slot->outside + (int32_t)(before < REACH ? before : REACH) - 1;
    if (after > 0)
        return slot->outside + REACH + (int32_t)(after < REACH ? after : REACH) - 1;
    return job->token_cells[slot->source * job->tokens + at] + slot->field;
}

static inline Cell cell_of(const Extraction *job, const Slot *slot, const Place place) {
    return job->cells[cell_number(job, slot, place)];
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

#endif
