// From tokens to state scores, through two caches of fixed size. A full cache is cleared.

#include "../hashing/slots.h"
#include "short.h"

enum { MAP_BITS = 17, MAP_SLOTS = 1 << MAP_BITS, MAP_ROOM = MAP_SLOTS / 4 * 3 };
enum { MAX_PIECES = 1 << 20, MAX_CELLS = 1 << 20, MAX_DATA = 1 << 22, MAX_KEYS = 1 << 18 };

static inline uint64_t home_of(uint64_t key) {
    return (key ^ key >> 32) * BASE >> (64 - MAP_BITS);
}

// Returns the pair with this key, or the empty one where it belongs.
static inline struct Pair *pair_of(const Map *map, uint64_t key) {
    uint64_t at = home_of(key);
    while (map->pairs[at].successor && map->pairs[at].key != key)
        at = (at + 1) % MAP_SLOTS;
    return map->pairs + at;
}

static void clear(Map *map) {
    memset(map->pairs, 0, MAP_SLOTS * sizeof *map->pairs);
    map->count = 0;
}

static inline int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

// Gives each array its place from `start` on, and returns where they end.
static uintptr_t lay_out(Tagger *tagger, uintptr_t start) {
    const Model *model = &tagger->model;
    const int64_t tokens = tagger->max_tokens, parts = tokens * model->part_count;
    const int64_t stride = model->shape.stride, states = model->chain.edges.stride;
#define PLACE(array, count)                                                                        \
    start += -start & 63;                                                                          \
    tagger->array = (void *)start;                                                                 \
    start += (count) * sizeof *tagger->array
    PLACE(values, tokens);
    PLACE(numbers, tokens);
    PLACE(fresh, tokens);
    PLACE(path, tokens);
    PLACE(token_cells, model->sources * tokens);
    PLACE(part_rows, parts);
    PLACE(windows, parts);
    PLACE(key_offsets, parts + 1);
    PLACE(row_offsets, parts + 1);
    PLACE(keys, MAX_KEYS);
    PLACE(found, MAX_KEYS);
    PLACE(scores, tokens * stride);
    PLACE(states, tokens * states);
    PLACE(biased, tokens * states);
    PLACE(marginals, tokens * states);
    PLACE(pair_marginals, tokens * model->join_count);
    PLACE(spans_found.starts, tokens);
    PLACE(spans_found.ends, tokens);
    PLACE(spans_found.types, tokens);
    PLACE(spans_found.probabilities, tokens);
    PLACE(firsts.pairs, MAP_SLOTS);
    PLACE(hashes, tagger->constant.pieces + MAX_PIECES);
    PLACE(spans, tagger->constant.pieces + MAX_PIECES);
    PLACE(cells, tagger->constant.cells + MAX_CELLS);
    PLACE(data, MAX_DATA);
    PLACE(rows.pairs, MAP_SLOTS);
    PLACE(sums, (tagger->max_rows + parts) * stride);
#undef PLACE
    return start;
}

int open_tagger(Tagger *tagger, Sizes constant, const Hash *hashes, const Cell *cells) {
    const Model *model = &tagger->model;
    tagger->max_tokens = least(MAX_TOKENS, MAP_ROOM / 8 / (model->part_count + model->sources));
    tagger->max_rows = least(model->max_bytes / (4 * model->shape.stride), MAP_ROOM / 8 * 7);
    tagger->used = tagger->constant = constant;
    // Pages cost nothing until they are written.
    tagger->memory = calloc(lay_out(tagger, 0) + 64, 1);
    if (!tagger->memory || !(tagger->workspace = model->kernels->new_workspace()))
        return NO_MEMORY;
    lay_out(tagger, (uintptr_t)tagger->memory);
    memcpy(tagger->hashes, hashes, constant.pieces * sizeof *hashes);
    memcpy(tagger->cells, cells, constant.cells * sizeof *cells);
    return DONE;
}

void close_tagger(Tagger *tagger) {
    if (tagger->workspace)
        tagger->model.kernels->free_workspace(tagger->workspace);
    free(tagger->memory);
}

// An eighth of each cache is left for this sentence.
void start_sentence(Tagger *tagger, int64_t tokens) {
    const Sizes used = tagger->used;
    const bool full = tagger->firsts.count > least(tagger->model.max_values, MAP_ROOM / 8 * 7) ||
                      used.pieces - tagger->constant.pieces > MAX_PIECES / 8 * 7 ||
                      used.cells - tagger->constant.cells > MAX_CELLS / 8 * 7 ||
                      used.bytes > MAX_DATA / 8 * 7;
    if (full) {
        clear(&tagger->firsts);
        tagger->used = tagger->constant;
    }
    if (full || tagger->rows.count > tagger->max_rows)
        clear(&tagger->rows);
    tagger->tokens = tokens;
}

static Hash hash_text(const uint8_t *text, int64_t length) {
    const int64_t start = 0;
    Hash hash;
    Span span;
    store_pieces((Strings){text, &start, &length, 1}, 0, &hash, &span);
    return hash;
}

void key_text(Tagger *tagger, int64_t token, const uint8_t *text, int64_t length) {
    tagger->values[token] = hash_text(text, length).hash;
}

static inline Cell marking_cell(const Tagger *tagger, Mark mark, int64_t token) {
    return tagger->cells[tagger->token_cells[mark.source * tagger->tokens + token] + mark.field];
}

void key_scan(Tagger *tagger, Scan rule, const Mark *marks, int64_t count) {
    const int64_t tokens = tagger->tokens;
    int64_t *numbers = tagger->numbers;
    uint8_t marked[MAX_TOKENS];
    for (int64_t t = 0; t < tokens; t++) {
        marked[t] = 1;
        for (int64_t m = 0; m < count; m++)
            marked[t] &= marking_cell(tagger, marks[m], t).count > 0;
    }
    scan_sentence(rule, 0, tokens, marked, numbers);
    for (int64_t t = 0; t < tokens; t++) {
        if (rule.kind != NEAREST) {
            tagger->values[t] = numbers[t];
        } else if (numbers[t] < 0) {
            tagger->values[t] = 0; // the hash of the empty piece
        } else {
            numbers[t] = marking_cell(tagger, marks[0], numbers[t]).first;
            tagger->values[t] = tagger->hashes[numbers[t]].hash;
        }
    }
}

// Keys of several kinds share a table. Their multiplier is not BASE, whose powers are in them.
static inline uint64_t joined(uint64_t key, uint64_t next) {
    return (key ^ key >> 29) * UINT64_C(0xD6E8FEB86659FD93) + next;
}

int64_t find_cells(Tagger *tagger, int64_t source) {
    int64_t fresh = 0;
    for (int64_t t = 0; t < tagger->tokens; t++)
        __builtin_prefetch(tagger->firsts.pairs + home_of(joined(tagger->values[t], source)));
    for (int64_t t = 0; t < tagger->tokens; t++) {
        const uint64_t value = tagger->values[t];
        const int64_t cell = pair_of(&tagger->firsts, joined(value, source))->successor - 1;
        tagger->token_cells[source * tagger->tokens + t] = (int32_t)cell;
        if (cell >= 0) {
            __builtin_prefetch(tagger->cells + cell);
            __builtin_prefetch(tagger->cells + cell + 8);
            continue;
        }
        int64_t same = 0;
        while (same < fresh && tagger->values[tagger->fresh[same]] != value)
            same++;
        if (same == fresh)
            tagger->fresh[fresh++] = (int32_t)t;
    }
    return fresh;
}

Cell *new_cells(Tagger *tagger, int64_t count) {
    const bool fits = tagger->used.cells + count <= tagger->constant.cells + MAX_CELLS;
    return fits ? tagger->cells + tagger->used.cells : NULL;
}

int add_piece(Tagger *tagger, const uint8_t *text, int64_t length, bool encoded) {
    Sizes *used = &tagger->used;
    if (used->bytes + 2 * length > MAX_DATA || used->pieces == tagger->constant.pieces + MAX_PIECES)
        return DECLINED;
    uint8_t *piece = tagger->data + used->bytes;
    if (encoded)
        memcpy(piece, text, length);
    else
        length = escape_value(text, length, piece);
    tagger->spans[used->pieces] = (Span){(int32_t)used->bytes, (int32_t)(used->bytes + length)};
    tagger->hashes[used->pieces++] = hash_text(piece, length);
    used->bytes += length;
    return DONE;
}

void store_values(Tagger *tagger, int64_t source, int64_t fresh, int64_t fields) {
    for (int64_t value = 0; value < fresh; value++, tagger->used.cells += fields) {
        const uint64_t key = joined(tagger->values[tagger->fresh[value]], source);
        *pair_of(&tagger->firsts, key) = (struct Pair){key, tagger->used.cells + 1};
    }
    tagger->firsts.count += fresh;
}

static inline uint64_t window_key(const Tagger *tagger, int64_t number, int64_t token) {
    const Part part = tagger->model.parts[number];
    const int64_t tokens = tagger->tokens;
    const int32_t *cells = tagger->token_cells + part.source * tokens;
    uint64_t key = number + 1;
    for (int64_t at = token + part.shift; at < token + part.shift + part.width; at++)
        key = joined(key, at < 0 ? at : at < tokens ? cells[at] : tokens - 1 - at - MAX_TOKENS);
    return key;
}

// Lists the keys of a part at a token as one more row to score. Returns whether there was room.
static bool list_keys(Tagger *tagger, const Extraction *job, int64_t number, int64_t token,
                      int64_t row) {
    const Model *model = &tagger->model;
    const int64_t at = tagger->key_offsets[row];
    const int64_t room = least(MAX_KEYS, at + MAX_KEYS_PER_TOKEN / model->part_count);
    const int64_t place[] = {token, 0, tagger->tokens - 1};
    const int64_t first = number ? model->parts[number - 1].end : 0;
    tagger->key_offsets[row + 1] =
        combine_at(job, first, model->parts[number].end, place, at, room, tagger->keys);
    return tagger->key_offsets[row + 1] <= room;
}

// Sets each token's row of sums for each part. Rows that are new to the cache are listed first, and
// those that are not for it after them. Returns how many are listed, or -1 if that is too many.
static int64_t list_rows(Tagger *tagger) {
    const Model *model = &tagger->model;
    const int64_t tokens = tagger->tokens, parts = model->part_count, first = tagger->rows.count;
    const Extraction job = {.heads = model->heads,
                            .bounds = model->bounds,
                            .slots = model->slots,
                            .hashes = tagger->hashes,
                            .cells = tagger->cells,
                            .tokens = tokens,
                            .token_cells = tagger->token_cells};
    const int64_t stride = model->shape.stride;
    int64_t listed = 0;
    for (int64_t p = 0; p < parts; p++) {
        for (int64_t t = 0; model->parts[p].width && t < tokens; t++) {
            const uint64_t key = tagger->windows[p * tokens + t] = window_key(tagger, p, t);
            __builtin_prefetch(tagger->rows.pairs + home_of(key));
        }
    }
    for (int64_t p = 0; p < parts; p++) {
        for (int64_t t = 0; model->parts[p].width && t < tokens; t++) {
            const uint64_t key = tagger->windows[p * tokens + t];
            struct Pair *pair = pair_of(&tagger->rows, key);
            if (!pair->successor) {
                *pair = (struct Pair){key, ++tagger->rows.count};
                if (!list_keys(tagger, &job, p, t, listed++))
                    return -1;
            }
            tagger->part_rows[t * parts + p] = (int32_t)pair->successor - 1;
            for (int64_t column = 0; column < least(stride, 64); column += 16)
                __builtin_prefetch(tagger->sums + (pair->successor - 1) * stride + column);
        }
    }
    for (int64_t p = 0; p < parts; p++) {
        for (int64_t t = 0; !model->parts[p].width && t < tokens; t++) {
            tagger->part_rows[t * parts + p] = (int32_t)(first + listed);
            if (!list_keys(tagger, &job, p, t, listed++))
                return -1;
        }
    }
    return listed;
}

static bool score_rows(Tagger *tagger, int64_t listed, float *out) {
    const Model *model = &tagger->model;
    const int64_t count = tagger->key_offsets[listed], offsets[] = {0, listed};
    if (model->hash_bits) {
        mix_all(tagger->keys, count, tagger->keys);
        for (int64_t at = 0; at < count; at++)
            tagger->keys[at] >>= 64 - model->hash_bits;
    }
    find_all(model->index, tagger->keys, count, tagger->found);
    drop_unknown(tagger->key_offsets, listed, tagger->found, NULL, tagger->row_offsets, NULL);
    const Batch batch = {.offsets = offsets, .state = {tagger->row_offsets, tagger->found, NULL}};
    return model->kernels->state_scores(&batch, 1, &model->shape, &model->label_parts,
                                        model->weights, out, tagger->workspace);
}

int score_sentence(Tagger *tagger) {
    const int64_t stride = tagger->model.shape.stride, parts = tagger->model.part_count;
    float *next = tagger->sums + tagger->rows.count * stride;
    const int64_t listed = list_rows(tagger);
    if (listed < 0 || (listed && !score_rows(tagger, listed, next))) {
        clear(&tagger->rows); // It has windows without their scores.
        return listed < 0 ? DECLINED : NO_MEMORY;
    }
    for (int64_t t = 0; t < tagger->tokens; t++) {
        const int32_t *rows = tagger->part_rows + t * parts;
        for (int64_t column = 0; column < stride; column += 8) {
            float total[8] = {0};
            for (int64_t p = 0; p < parts; p++)
                for (int j = 0; j < 8; j++)
                    total[j] += tagger->sums[rows[p] * stride + column + j];
            memcpy(tagger->scores + t * stride + column, total, sizeof total);
        }
    }
    return DONE;
}
