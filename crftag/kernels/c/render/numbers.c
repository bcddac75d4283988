/* Numbers in decimal. printf would take longer than tagging does, and would heed the locale. */

#include <math.h>

#include "render.h"

enum { DIGITS = 6, MILLION = 1000000, POWERS = 308 };
static double powers_of_ten[POWERS];

void prepare_numbers(void) {
    for (int power = 0; power < POWERS; power++)
        powers_of_ten[power] = pow(10, power);
}

static uint8_t *padded(uint8_t *out, uint64_t value, int digits) {
    for (int place = digits - 1; place >= 0; place--, value /= 10)
        out[place] = '0' + value % 10;
    return out + digits;
}

static uint8_t *integer(uint8_t *out, uint64_t value) {
    int digits = 1;
    for (uint64_t rest = value; rest >= 10; rest /= 10)
        digits++;
    return padded(out, value, digits);
}

/* Write a number of millionths as d.dddddd. */
static uint8_t *millionths(uint8_t *out, uint64_t value) {
    *out++ = '0' + value / MILLION;
    *out++ = '.';
    return padded(out, value % MILLION, DIGITS);
}

static uint8_t *trimmed(uint8_t *end) {
    while (end[-1] == '0')
        end--;
    return end - (end[-1] == '.');
}

/* As %.6g, but with 0.0 and 1.0, which JSON readers keep as floats. */
static uint8_t *significant(uint8_t *out, double value) {
    if (value < 1e-300 || value >= 0.9999995) {
        memcpy(out, value < 0.5 ? "0.0" : "1.0", 3);
        return out + 3;
    }
    /* Find value = digits · 10^(−zeros − 5), starting at or below the right number of zeros. */
    int binary;
    frexp(value, &binary);
    int zeros = (int)(-binary * 0.30102999566);
    while (value * powers_of_ten[zeros + DIGITS] < MILLION - 0.5)
        zeros++;
    uint64_t digits = (uint64_t)rint(value * powers_of_ten[zeros + DIGITS - 1]);
    if (zeros <= 4) {
        memcpy(out, "0.", 2);
        return trimmed(padded(out + 2, digits, zeros + DIGITS - 1));
    }
    out = trimmed(millionths(out, 10 * digits));
    memcpy(out, "e-", 2);
    return padded(out + 2, zeros, zeros < 100 ? 2 : 3);
}

void write_integers(const int64_t *values, int64_t count, uint8_t *out, int64_t *offsets) {
    for (int64_t n = 0; n < count; n++)
        offsets[n + 1] = integer(out + offsets[n], values[n]) - out;
}

void write_probabilities(const double *values, int64_t count, int64_t width, const Texts *prefixes,
                         int fixed, uint8_t *out, int64_t *offsets) {
    uint8_t *at = out;
    for (int64_t n = 0; n < count; n++) {
        for (int64_t k = 0; k < width; k++, values++) {
            double value = *values > 1 ? 1 : *values > 0 ? *values : 0;
            at = append(at, prefixes, k);
            at = fixed ? millionths(at, (uint64_t)rint(value * MILLION)) : significant(at, value);
        }
        offsets[n + 1] = at - out;
    }
}
