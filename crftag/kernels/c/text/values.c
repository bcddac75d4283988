/* The values of fields, spelt as in feature names: UTF-8, with a backslash before \ and &. */

#include "slices.h"

int64_t escape_value(const uint8_t *text, int64_t length, uint8_t *out) {
    int64_t size = 0;
    for (int64_t at = 0; at < length; at++) {
        if (text[at] == '\\' || text[at] == '&')
            out[size++] = '\\';
        out[size++] = text[at];
    }
    return size;
}
