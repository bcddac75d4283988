/* Building text in bulk. reference/render.py is the specification.
 *
 * Each function writes strings end to end at `out`, which the caller has made large enough, and
 * their ends at offsets[1], offsets[2] and so on. */

#ifndef CRFTAG_RENDER_H
#define CRFTAG_RENDER_H

#include <stdint.h>
#include <string.h>

enum {
    LONGEST_ESCAPE = 6,       /* \u001b, for one byte */
    LONGEST_INTEGER = 20,     /* 2^64 − 1 */
    LONGEST_PROBABILITY = 12, /* 1.23456e-100 */
    SLACK = 16,               /* `out` must have this much to spare */
};

/* String n is data[starts[n · step] : ends[n · step]]; a step of 0 repeats one string. */
typedef struct {
    const uint8_t *data;
    const int64_t *starts, *ends;
    int64_t size, step;
} Texts;

/* Most strings are short, and one move of a fixed size is faster than a call. */
static inline uint8_t *append(uint8_t *out, const Texts *texts, int64_t n) {
    int64_t start = texts->starts[n * texts->step], length = texts->ends[n * texts->step] - start;
    if (length <= SLACK && start + SLACK <= texts->size)
        memcpy(out, texts->data + start, SLACK);
    else
        memcpy(out, texts->data + start, length);
    return out + length;
}

void write_escaped(const Texts *texts, int64_t count, uint8_t *out, int64_t *offsets);
void write_concatenated(const Texts *parts, int64_t width, int64_t count, uint8_t *out,
                        int64_t *offsets);
void write_joined(const Texts *texts, const int64_t *runs, int64_t count, const Texts *separator,
                  uint8_t *out, int64_t *offsets);

void prepare_numbers(void);
void write_integers(const int64_t *values, int64_t count, uint8_t *out, int64_t *offsets);
void write_probabilities(const double *values, int64_t count, int64_t width, const Texts *prefixes,
                         int fixed, uint8_t *out, int64_t *offsets);

#endif
