#include "slices.h"

#include <stdlib.h>
#include <string.h>

/* `id` counts from 1, so that a zeroed slot is free. */
typedef struct {
    uint64_t key;
    int32_t id;
    uint32_t length;
} Slot;

static inline uint64_t mix(uint64_t value) {
    value *= UINT64_C(0x9e3779b97f4a7c15);
    value ^= value >> 32;
    value *= UINT64_C(0xd6e8feb86659fd93);
    return value ^ (value >> 32);
}

/* A string of up to eight bytes is its own key, so most look-ups compare no bytes. */
static inline uint64_t key_of(const uint8_t *text, int64_t length, int64_t readable) {
    uint64_t key = 0, word;
    if (length > 8) {
        for (int64_t at = 0; at + 8 < length; at += 8) {
            memcpy(&word, text + at, 8);
            key = mix(key ^ word);
        }
        memcpy(&word, text + length - 8, 8);
        return key ^ word;
    }
    if (readable < 8) {
        memcpy(&key, text, (size_t)length);
        return key;
    }
    static const uint8_t masks[16] = {255, 255, 255, 255, 255, 255, 255, 255};
    memcpy(&key, masks + 8 - length, 8);
    memcpy(&word, text, 8);
    return key & word;
}

static Slot *doubled(Slot *slots, size_t size) {
    Slot *larger = calloc(2 * size, sizeof(Slot));
    for (size_t i = 0; larger && i < size; i++) {
        if (!slots[i].id)
            continue;
        size_t at = mix(slots[i].key) & (2 * size - 1);
        while (larger[at].id)
            at = (at + 1) & (2 * size - 1);
        larger[at] = slots[i];
    }
    free(slots);
    return larger;
}

int64_t number_strings(Slices strings, int64_t count, int32_t *ids, int64_t *firsts) {
    size_t size = count < 4096 ? 256 : 8192;
    Slot *slots = calloc(size, sizeof(Slot));
    int64_t distinct = 0;
    for (int64_t i = 0; slots && i < count; i++) {
        const uint8_t *text = strings.data + strings.starts[i];
        int64_t length = strings.ends[i] - strings.starts[i];
        uint64_t key = key_of(text, length, strings.size - strings.starts[i]);
        size_t at = mix(key) & (size - 1);
        for (; slots[at].id; at = (at + 1) & (size - 1)) {
            if (slots[at].key != key || slots[at].length != (uint32_t)length)
                continue;
            if (length <= 8)
                break;
            int64_t first = firsts[slots[at].id - 1];
            if (strings.ends[first] - strings.starts[first] == length &&
                memcmp(text, strings.data + strings.starts[first], (size_t)length) == 0)
                break;
        }
        if (!slots[at].id) {
            firsts[distinct++] = i;
            slots[at] = (Slot){key, (int32_t)distinct, (uint32_t)length};
        }
        ids[i] = slots[at].id - 1;
        if (2 * (size_t)distinct > size) {
            slots = doubled(slots, size);
            size *= 2;
        }
    }
    if (!slots)
        return -1;
    free(slots);
    return distinct;
}
