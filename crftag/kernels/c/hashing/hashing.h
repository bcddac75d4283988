// Hashing, feature keys and the table of rows. reference/hashing.py is the specification.

#ifndef CRFTAG_HASHING_H
#define CRFTAG_HASHING_H

#include <stdint.h>

// Hashing and joining strings.

#define BASE UINT64_C(0x9E3779B97F4A7C15)

typedef struct {
    const uint8_t *data;
    const int64_t *starts, *ends;
    int64_t count;
} Strings;

typedef struct {
    uint64_t hash, power;
} Hash;

// Returns the total length, or -1 if a string lies outside the `size` bytes of its data.
int64_t total_length(Strings strings, int64_t size);
void hash_all(Strings strings, uint64_t *hashes);
void pack_all(Strings strings, uint8_t *packed);
// Returns whether no string shared more bytes than the one before it has.
int restore_prefixes(Strings tails, const uint8_t *shared, uint8_t *packed);

// The table.

typedef struct {
    uint32_t low, high;
    int32_t row;
} Entry;

typedef struct {
    Entry *entries;
    int64_t size;
} Table;

void mix_all(const uint64_t *keys, int64_t count, uint64_t *mixed);
void find_all(Table table, const uint64_t *keys, int64_t count, int32_t *rows);
// Returns how many keys were new.
int64_t insert_all(Table table, int32_t next_row, const uint64_t *keys, int64_t count,
                   int32_t *rows, int64_t *new_at);
// Gives `keys[r]` row r in an empty table, and returns whether the keys were distinct.
int fill_table(Table table, const uint64_t *keys, int32_t count);
// `keys` has room for one more than `count`.
void list_keys_by_row(Table table, int64_t count, uint64_t *keys);
// Closes the gaps that rows of -1 leave, and returns how many rows remain.
int64_t drop_unknown(const int64_t *offsets, int64_t tokens, int32_t *rows, const float *values,
                     int64_t *kept_offsets, float *kept_values);
int holds_rows(Table table, int64_t count);
// Returns whether every row was one of the `size` that have a count.
int tally_all(int64_t *counts, int64_t size, const int32_t *rows, int64_t count);
// `last` is scratch: -1 for each row.
void find_latest(const int32_t *rows, const int32_t *wanted, int64_t count, int64_t *last,
                 int64_t *found);

// Recipes, as in kernels/recipes.py.

enum { REACH = 8, STRIP = 72, MAX_KEYS_PER_TOKEN = 1 << 16 };

typedef struct {
    int32_t first, count;
} Cell;

typedef struct {
    int32_t start, end;
} Span;

void store_pieces(Strings strings, int32_t shift, Hash *hashes, Span *spans);
// Sets every step-th cell. Returns how many pieces they have, or -1 if a count is out of range.
int64_t store_cells(const int64_t *counts, int64_t count, int32_t first, int64_t step, Cell *cells);

typedef struct {
    int32_t source, field, anchor, offset, outside, tail;
} Slot;

typedef struct {
    int64_t recipes;
    const int32_t *heads, *bounds;
    const Slot *slots;

    const Hash *hashes;
    const Span *spans;
    const uint8_t *data;
    const float *numbers;
    const Cell *cells;

    int64_t sentences, tokens;
    const int64_t *offsets;
    const int32_t *token_cells;
} Extraction;

// Scratch for one recipe at a strip of tokens.
typedef struct {
    uint64_t keys[STRIP];
    int32_t irregular[STRIP];
} Draft;

// Returns the number of keys, which are all written only if that is within `room`. For a token t
// with too many, returns -1 - t. `parts` are count + 1 boundaries among the recipes.
int64_t combine_all(const Extraction *job, Draft *drafts, const int64_t *parts, int64_t count,
                    int64_t room, int64_t *offsets, uint64_t *keys, float *values);
// Writes the keys of some recipes at one token from `at` on, and returns where they end. That is
// past `room` if they do not fit. `place` is the token, and the first and last of its sentence.
int64_t combine_at(const Extraction *job, int64_t first, int64_t end, const int64_t place[3],
                   int64_t at, int64_t room, uint64_t *keys);
void trace_all(const Extraction *job, int32_t *recipes);

void pad_all(const int64_t *offsets, int64_t sentences, const int32_t *cells, int32_t before,
             int32_t after, int32_t *padded, int64_t *places);
// Sets `count` keys, for which it reads count + width - 1 cells.
void hash_windows(const int32_t *cells, int64_t count, int64_t width, uint64_t *keys);

typedef struct {
    uint8_t *data;
    int64_t room;
} Names;

// Sets the count + 1 `bounds` of the names, which are all written only if there is room.
void spell_all(const Extraction *job, const int64_t *offsets, const int64_t *positions,
               int64_t count, int64_t *bounds, Names names);

#endif
