/* Splitting text into lines and fields, and joining fields. reference/text.py is the
 * specification. */
#ifndef CRFTAG_TEXT_H
#define CRFTAG_TEXT_H

#include <stdbool.h>
#include <stdint.h>

/* String i is data[starts[i]:ends[i]]. Without `starts`, every string is all of the data. */
typedef struct {
    const uint8_t *data;
    int64_t size;
    const int64_t *starts;
    const int64_t *ends;
} Slices;

/* Returns the bytes in the first `count` strings, or -1 if one lies outside the data. */
int64_t total_length(Slices strings, int64_t count);

/* Returns a number that the lines of the data do not exceed. */
int64_t most_lines(const uint8_t *data, int64_t size);

/* Returns the number of lines. */
int64_t find_lines(const uint8_t *data, int64_t size, int64_t *offsets, int64_t *starts,
                   int64_t *ends);

/* Both return the number of fields, and store only as many as there is `room` for. */
int64_t find_tabbed_fields(Slices lines, int64_t count, bool trim, int64_t room, int64_t *offsets,
                           int64_t *starts, int64_t *ends);
int64_t find_spaced_fields(Slices lines, int64_t count, int64_t room, int64_t *offsets,
                           int64_t *starts, int64_t *ends);

/* Returns the number of distinct strings and stores where each first occurs, or -1 without
 * memory. */
int64_t number_strings(Slices strings, int64_t count, int32_t *ids, int64_t *firsts);

/* `out` has `size` bytes, the total length of the parts. */
void interleave_parts(const Slices *parts, int64_t width, int64_t count, uint8_t *out,
                      int64_t size);

/* Returns the size written, which is at most twice the length. */
int64_t escape_value(const uint8_t *text, int64_t length, uint8_t *out);

#endif
