// An open-addressed table from keys to rows, probed linearly.

#include "hashing.h"

#if defined(__GNUC__)
#define PREFETCH(address) __builtin_prefetch(address)
#else
#define PREFETCH(address) ((void)(address))
#endif

// A large table does not fit the cache, so each key's home is fetched this many keys early.
enum { AHEAD = 32 };

static inline uint64_t mix(uint64_t key) {
    return (key ^ (key >> 32)) * UINT64_C(0xD6E8FEB86659FD93);
}

static inline Entry *home(Table table, uint64_t key) {
    return table.entries + ((mix(key) >> 32) * (uint64_t)table.size >> 32);
}

// Returns the entry of `keys[i]`, or the empty one where it would go.
static inline Entry *probe(Table table, const uint64_t *keys, int64_t i, int64_t count) {
    if (i + AHEAD < count)
        PREFETCH(home(table, keys[i + AHEAD]));
    Entry *entry = home(table, keys[i]);
    while (((uint64_t)entry->high << 32 | entry->low) != keys[i] && entry->row >= 0)
        if (++entry == table.entries + table.size)
            entry = table.entries;
    return entry;
}

void mix_all(const uint64_t *keys, int64_t count, uint64_t *mixed) {
    for (int64_t i = 0; i < count; i++)
        mixed[i] = mix(keys[i]);
}

void find_all(Table table, const uint64_t *keys, int64_t count, int32_t *rows) {
    for (int64_t i = 0; i < count; i++)
        rows[i] = probe(table, keys, i, count)->row;
}

int64_t insert_all(Table table, int32_t next_row, const uint64_t *keys, int64_t count,
                   int32_t *rows, int64_t *new_at) {
    int64_t added = 0;
    for (int64_t i = 0; i < count; i++) {
        Entry *entry = probe(table, keys, i, count);
        if (entry->row < 0) {
            *entry = (Entry){(uint32_t)keys[i], (uint32_t)(keys[i] >> 32), next_row++};
            new_at[added++] = i;
        }
        rows[i] = entry->row;
    }
    return added;
}

int64_t drop_unknown(const int64_t *offsets, int64_t tokens, int32_t *rows, const float *values,
                     int64_t *kept_offsets, float *kept_values) {
    int64_t kept = kept_offsets[0] = 0;
    for (int64_t t = 0; t < tokens; t++) {
        // Copying every row and advancing only past known ones leaves no branch to mispredict.
        for (int64_t i = offsets[t]; i < offsets[t + 1]; i++) {
            int32_t row = rows[kept] = rows[i];
            if (values)
                kept_values[kept] = values[i];
            kept += row >= 0;
        }
        kept_offsets[t + 1] = kept;
    }
    return kept;
}

void find_latest(const int32_t *rows, const int32_t *wanted, int64_t count, int64_t *last,
                 int64_t *found) {
    for (int64_t t = 0; t < count; t++) {
        found[t] = wanted[t] < 0 ? -1 : last[wanted[t]];
        if (rows[t] >= 0)
            last[rows[t]] = t;
    }
}
