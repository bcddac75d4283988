// An open-addressed table from keys to rows, probed linearly.

#include "hashing.h"

#if defined(__GNUC__)
#define PREFETCH(address) __builtin_prefetch(address)
#define lowest_bit __builtin_ctzll
#else
#define PREFETCH(address) ((void)(address))
static inline int lowest_bit(uint64_t bits) {
    int bit = 0;
    while (!(bits >> bit & 1))
        bit++;
    return bit;
}
#endif

// Keys are sought a GROUP at a time, while the slots of those AHEAD are on their way from memory.
enum { GROUP = 16, AHEAD = 32, RING = 64, INSERTED_AT_ONCE = 1024 };

static inline uint64_t mix(uint64_t key) {
    return (key ^ (key >> 32)) * UINT64_C(0xD6E8FEB86659FD93);
}

static inline Entry *home(Table table, uint64_t key) {
    return table.entries + ((mix(key) >> 32) * (uint64_t)table.size >> 32);
}

static inline Entry *after(Table table, Entry *entry) {
    return entry + 1 == table.entries + table.size ? table.entries : entry + 1;
}

// Most probes end within four slots, which often reach into the next cache line.
static inline void prefetch_probe(const Entry *entry) {
    PREFETCH(entry);
    PREFETCH((const void *)((uintptr_t)entry + 4 * sizeof *entry - 1));
}

static inline int goes_on(const Entry *entry, uint64_t key) {
    return (((uint64_t)entry->high << 32 | entry->low) != key) & (entry->row >= 0);
}

// Each round takes one step for every key that is still sought. How long a probe runs cannot be
// predicted, and this way no branch depends on it. Those keys are bits of a mask and not a list,
// whose stores would hold up the loads after them where store bypass is disabled, as in many VMs.
static inline void find_group(Table table, Entry **entries, const uint64_t *keys, int64_t count,
                              int32_t *rows) {
    uint64_t sought = 0;
    for (int64_t i = count - 1; i >= 0; i--) {
        sought = 2 * sought + goes_on(entries[i], keys[i]);
        rows[i] = entries[i]->row;
    }
    while (sought) {
        for (uint64_t left = sought; left; left &= left - 1) {
            int i = lowest_bit(left);
            Entry *entry = entries[i] = after(table, entries[i]);
            sought ^= (uint64_t)!goes_on(entry, keys[i]) << i;
            rows[i] = entry->row;
        }
    }
}

void mix_all(const uint64_t *keys, int64_t count, uint64_t *mixed) {
    for (int64_t i = 0; i < count; i++)
        mixed[i] = mix(keys[i]);
}

void find_all(Table table, const uint64_t *keys, int64_t count, int32_t *rows) {
    Entry *homes[RING];
    for (int64_t start = 0, next = 0; start < count; start += GROUP) {
        int64_t end = count - start < GROUP + AHEAD ? count : start + GROUP + AHEAD;
        for (; next < end; next++)
            prefetch_probe(homes[next & (RING - 1)] = home(table, keys[next]));
        find_group(table, homes + (start & (RING - 1)), keys + start,
                   count - start < GROUP ? count - start : GROUP, rows + start);
    }
}

int64_t insert_all(Table table, int32_t next_row, const uint64_t *keys, int64_t count,
                   int32_t *rows, int64_t *new_at) {
    int64_t added = 0;
    for (int64_t start = 0; start < count; start += INSERTED_AT_ONCE) {
        int64_t end = count - start < INSERTED_AT_ONCE ? count : start + INSERTED_AT_ONCE;
        find_all(table, keys + start, end - start, rows + start);
        for (int64_t i = start; i < end; i++) {
            if (rows[i] >= 0)
                continue;
            Entry *entry = home(table, keys[i]);
            while (goes_on(entry, keys[i]))
                entry = after(table, entry);
            if (entry->row < 0) {
                *entry = (Entry){(uint32_t)keys[i], (uint32_t)(keys[i] >> 32), next_row++};
                new_at[added++] = i;
            }
            rows[i] = entry->row;
        }
    }
    return added;
}

int fill_table(Table table, const uint64_t *keys, int32_t count) {
    for (int32_t row = 0; row < count; row++) {
        if (row < count - AHEAD)
            prefetch_probe(home(table, keys[row + AHEAD]));
        uint64_t key = keys[row];
        Entry *entry = home(table, key);
        while (goes_on(entry, key))
            entry = after(table, entry);
        if (entry->row >= 0)
            return 0;
        *entry = (Entry){(uint32_t)key, (uint32_t)(key >> 32), row};
    }
    return 1;
}

void list_keys_by_row(Table table, int64_t count, uint64_t *keys) {
    // Empty slots are written to the extra last key, so that no branch is mispredicted.
    for (const Entry *entry = table.entries; entry < table.entries + table.size; entry++)
        keys[(uint32_t)entry->row < count ? entry->row : count] =
            (uint64_t)entry->high << 32 | entry->low;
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

int holds_rows(Table table, int64_t count) {
    int64_t used = 0, stray = 0;
    for (int64_t i = 0; i < table.size; i++) {
        int64_t row = table.entries[i].row;
        used += row >= 0;
        stray |= (row + 1) | (count - 1 - row);
    }
    return stray >= 0 && used == count && used < table.size;
}

int tally_all(int64_t *counts, int64_t size, const int32_t *rows, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        if (rows[i] < 0 || rows[i] >= size)
            return 0;
        counts[rows[i]]++;
    }
    return 1;
}

void find_latest(const int32_t *rows, const int32_t *wanted, int64_t count, int64_t *last,
                 int64_t *found) {
    for (int64_t t = 0; t < count; t++) {
        found[t] = wanted[t] < 0 ? -1 : last[wanted[t]];
        if (rows[t] >= 0)
            last[rows[t]] = t;
    }
}
