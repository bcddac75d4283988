/* Escaping strings for JSON, and putting strings together. */

#include "render.h"

/* Return the code point at `text` if it has to be escaped and set its length; otherwise −1. */
static int32_t unsafe(const uint8_t *text, const uint8_t *end, int *length) {
    uint8_t lead = text[0];
    *length = 1;
    if (lead < 0x80)
        return lead < 0x20 || lead == '"' || lead == '\\' || lead == 0x7f ? lead : -1;
    if (lead == 0xc2 && end - text >= 2 && text[1] < 0xa0) {
        *length = 2;
        return text[1];
    }
    if ((lead != 0xe2 && lead != 0xed) || end - text < 3)
        return -1;
    int32_t point = (lead & 0xf) << 12 | (text[1] & 0x3f) << 6 | (text[2] & 0x3f);
    *length = 3;
    int acts = (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
    return acts || point >= 0xd800 ? point : -1;
}

static uint8_t *escape(uint8_t *out, int32_t point) {
    static const char named[] = "\"\\\b\f\n\r\t", names[] = "\"\\bfnrt";
    const char *found = point > 0 && point < 0x80 ? strchr(named, point) : NULL;
    *out++ = '\\';
    *out++ = found ? names[found - named] : 'u';
    for (int shift = 12; !found && shift >= 0; shift -= 4)
        *out++ = "0123456789abcdef"[point >> shift & 0xf];
    return out;
}

void write_escaped(const Texts *texts, int64_t count, uint8_t *out, int64_t *offsets) {
    uint8_t *at = out;
    for (int64_t n = 0; n < count; n++) {
        const uint8_t *text = texts->data + texts->starts[n], *end = texts->data + texts->ends[n];
        while (text < end) {
            int length;
            int32_t point = unsafe(text, end, &length);
            if (point < 0)
                *at++ = *text++;
            else
                at = escape(at, point), text += length;
        }
        offsets[n + 1] = at - out;
    }
}

void write_concatenated(const Texts *parts, int64_t width, int64_t count, uint8_t *out,
                        int64_t *offsets) {
    uint8_t *at = out;
    for (int64_t n = 0; n < count; n++) {
        for (int64_t part = 0; part < width; part++)
            at = append(at, &parts[part], n);
        offsets[n + 1] = at - out;
    }
}

void write_joined(const Texts *texts, const int64_t *runs, int64_t count, const Texts *separator,
                  uint8_t *out, int64_t *offsets) {
    uint8_t *at = out;
    for (int64_t run = 0; run < count; run++) {
        for (int64_t n = runs[run]; n < runs[run + 1]; n++) {
            if (n > runs[run])
                at = append(at, separator, 0);
            at = append(at, texts, n);
        }
        offsets[run + 1] = at - out;
    }
}
