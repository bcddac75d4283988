// The characters of well-formed UTF-8, in which halves of surrogate pairs may occur.
#pragma once

#include <stdint.h>

// Returns the code point at `*at`, and moves that past it.
static inline uint32_t next_character(const uint8_t *text, int64_t *at) {
    uint32_t code = text[(*at)++];
    if (code < 0x80)
        return code;
    int more = code < 0xe0 ? 1 : code < 0xf0 ? 2 : 3;
    for (code &= 0x3f >> more; more; more--)
        code = code << 6 | (text[(*at)++] & 0x3f);
    return code;
}

// Writes a text as in a feature's name from `out[size]` on, and returns the new size.
// bounds: gets where each of its characters starts there, and then where the last ends.
static inline int64_t spell_characters(const uint8_t *text, int64_t length, uint8_t *out,
                                       int64_t size, int64_t *bounds) {
    for (int64_t at = 0; at < length; at++) {
        if ((text[at] & 0xc0) != 0x80)
            *bounds++ = size;
        if (text[at] == '\\' || text[at] == '&')
            out[size++] = '\\';
        out[size++] = text[at];
    }
    return *bounds = size;
}
