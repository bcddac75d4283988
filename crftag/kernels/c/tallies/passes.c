// Passes over all the features of a corpus, between reading it and training on it.

#include "passes.h"

static inline int is_sound(Rows features, int64_t start, int64_t end) {
    return 0 <= start && start <= end && end <= features.entries;
}

static inline void mark(const int32_t *rows, int64_t size, int64_t label, int64_t labels,
                        int64_t first, int64_t count, uint8_t *bits) {
    for (int64_t i = 0; i < size; i++) {
        uint64_t row = (uint64_t)(rows[i] - first);
        if (row >= (uint64_t)count)
            continue;
        uint64_t place = row * (uint64_t)labels + (uint64_t)label;
        // Most pairs are repeats, and a store that is skipped holds up no later load.
        if (!(bits[place / 8] >> place % 8 & 1))
            bits[place / 8] |= (uint8_t)(1 << place % 8);
    }
}

int mark_all(Rows features, const int32_t *gold, const uint8_t *sets, int64_t set_count,
             int64_t labels, int64_t first, int64_t count, uint8_t *bits) {
    for (int64_t t = 0; t < features.tokens; t++) {
        int64_t start = features.offsets[t], end = features.offsets[t + 1], own = gold[t];
        if (!is_sound(features, start, end) || own >= labels || ~own >= set_count)
            return -1;
        if (own >= 0)
            mark(features.rows + start, end - start, own, labels, first, count, bits);
        else
            for (int64_t label = 0; label < labels; label++)
                if (sets[~own * labels + label])
                    mark(features.rows + start, end - start, label, labels, first, count, bits);
    }
    return 0;
}

int64_t renumber_all(Rows features, const int32_t *numbers, int64_t count) {
    int64_t kept = 0, start = 0;
    for (int64_t t = 0; t < features.tokens; t++) {
        int64_t end = features.offsets[t + 1];
        if (!is_sound(features, start, end))
            return -1;
        for (int64_t i = start; i < end; i++) {
            if (features.rows[i] < 0 || features.rows[i] >= count)
                return -1;
            int32_t row = numbers[features.rows[i]];
            if (row < 0)
                continue;
            if (features.values)
                features.values[kept] = features.values[i];
            features.rows[kept++] = row;
        }
        features.offsets[t + 1] = kept;
        start = end;
    }
    return kept;
}

int add_all_products(Rows features, const float *amounts, Blocks blocks, int32_t *places,
                     float *values) {
    for (int64_t t = 0; t < features.tokens; t++) {
        int64_t start = features.offsets[t], end = features.offsets[t + 1];
        if (!is_sound(features, start, end))
            return -1;
        for (int64_t label = 0; label < blocks.labels; label++) {
            float amount = amounts[t * blocks.labels + label];
            if (amount == 0)
                continue;
            int64_t count = 0;
            for (int64_t i = start; i < end; i++) {
                uint64_t row = (uint64_t)features.rows[i];
                if (row >= (uint64_t)blocks.rows)
                    continue;
                places[count] = blocks.members[row * blocks.labels + label];
                values[count] = features.values ? features.values[i] : 1;
                count += (uint64_t)places[count] < (uint64_t)blocks.width;
            }
            float *sums = blocks.sums + label * blocks.width * blocks.width;
            for (int64_t a = 0; a < count; a++) {
                float *row = sums + places[a] * blocks.width, factor = amount * values[a];
                row[places[a]] += factor * values[a] / 2;
                for (int64_t b = 0; b < a; b++)
                    row[places[b]] += factor * values[b];
            }
        }
    }
    return 0;
}

int64_t list_bits(const uint8_t *bits, int64_t size, int64_t *places) {
    static const uint8_t LOWEST[16] = {0, 0, 1, 0, 2, 0, 1, 0, 3, 0, 1, 0, 2, 0, 1, 0};
    int64_t found = 0;
    for (int64_t i = 0; i < size; i++)
        for (unsigned left = bits[i]; left; left &= left - 1, found++)
            if (places)
                places[found] = 8 * i + (left & 15 ? LOWEST[left & 15] : 4 + LOWEST[left >> 4]);
    return found;
}
