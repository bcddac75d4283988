/* A window is a few sentences whose working rows fit in the cache. Its tokens count from 0. */
#pragma once
#include "simd.h"

enum { WINDOW_TOKENS = 384, WINDOW_SENTENCES = MOST_TOGETHER, ARENA_BLOCKS = 96 };

typedef struct {
    int64_t count;
    int64_t offsets[WINDOW_SENTENCES + 1];
    int64_t shifts[WINDOW_SENTENCES]; /* add to a token of the window for that of the batch */
    float weights[WINDOW_SENTENCES];
} Window;

INLINE int64_t tokens_in(const Window *window) {
    return window->offsets[window->count];
}

/* Fill a window from `sentences[from..to)`, or with no list from the sentences of those numbers,
 * stopping once it has `enough` tokens. */
static void open_window(Window *window, const int64_t *offsets, const float *weights,
                        const int64_t *sentences, int64_t from, int64_t to, int64_t enough) {
    int64_t count = 0, tokens = 0;
    for (; from + count < to && count < WINDOW_SENTENCES && tokens < enough; count++) {
        int64_t sentence = sentences ? sentences[from + count] : from + count;
        window->offsets[count] = tokens;
        window->shifts[count] = offsets[sentence] - tokens;
        window->weights[count] = weights ? weights[sentence] : 1.0f;
        tokens += offsets[sentence + 1] - offsets[sentence];
    }
    window->count = count;
    window->offsets[count] = tokens;
}

/* Scratch memory for one call: blocks that grow on demand and are freed together. */
typedef struct {
    int count;
    struct {
        void *owner, *memory;
        size_t size;
    } blocks[ARENA_BLOCKS];
} Arena;

/* The block that belongs to `owner`, aligned and at least `size` bytes; NULL if memory ran out.
 * A block that is new or has grown holds zeros. */
static void *block_of(Arena *arena, void *owner, size_t size) {
    int at = 0;
    while (at < arena->count && arena->blocks[at].owner != owner)
        at++;
    if (at == arena->count)
        arena->blocks[arena->count++].owner = owner;
    if (!arena->blocks[at].memory || arena->blocks[at].size < size) {
        free(arena->blocks[at].memory);
        arena->blocks[at].size = size + size / 4;
        arena->blocks[at].memory = calloc(arena->blocks[at].size + 64, 1);
    }
    char *memory = arena->blocks[at].memory;
    return memory ? memory + (-(uintptr_t)memory & 63) : NULL;
}

#define RESERVE(arena, pointer, count)                                                             \
    (((pointer) = block_of(arena, &(pointer), (size_t)(count) * sizeof *(pointer))) != NULL)

static void release(Arena *arena) {
    for (int at = 0; at < arena->count; at++)
        free(arena->blocks[at].memory);
}
