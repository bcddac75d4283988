/* Plain loops that the compiler vectorises. Each works through blocks that stay in the first-level
 * cache, so that a sum over what it has just written costs no second pass over memory. */
#include "steps.h"

#include <math.h>

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define FOR_EACH_PROCESSOR __attribute__((target_clones("avx2", "default")))
#else
#define FOR_EACH_PROCESSOR
#endif

enum { BLOCK = 512, LANES = 32 };
static const double LEAST_PIVOT = 1e-4;

#define EACH_BLOCK(from, to, size)                                                                 \
    for (int64_t from = 0, to; to = from + BLOCK < (size) ? from + BLOCK : (size), from < to;      \
         from = to)

/* total += the sum of `term` over i in [from, to). Each lane adds only BLOCK / LANES floats, and
 * the order of the additions is the same with any instruction set. */
#define ADD_UP(total, from, to, term)                                                              \
    do {                                                                                           \
        float lanes[LANES] = {0};                                                                  \
        int64_t base = from;                                                                       \
        for (; base + LANES <= to; base += LANES)                                                  \
            for (int lane = 0; lane < LANES; lane++) {                                             \
                int64_t i = base + lane;                                                           \
                lanes[lane] += term;                                                               \
            }                                                                                      \
        for (int64_t i = base; i < to; i++)                                                        \
            total += term;                                                                         \
        for (int lane = 0; lane < 8; lane++)                                                       \
            lanes[lane] = (lanes[lane] + lanes[lane + 8]) + (lanes[lane + 16] + lanes[lane + 24]); \
        for (int lane = 0; lane < 8; lane++)                                                       \
            total += lanes[lane];                                                                  \
    } while (0)

FOR_EACH_PROCESSOR double dot(int64_t size, const float *a, const float *b) {
    double total = 0;
    EACH_BLOCK(from, to, size) {
        ADD_UP(total, from, to, a[i] * b[i]);
    }
    return total;
}

FOR_EACH_PROCESSOR double multiply(int64_t size, float *out, float factor, const float *a,
                                   const float *b, const float *against) {
    double total = 0;
    EACH_BLOCK(from, to, size) {
        for (int64_t i = from; i < to; i++)
            out[i] = factor * a[i] * b[i];
        ADD_UP(total, from, to, out[i] * against[i]);
    }
    return total;
}

FOR_EACH_PROCESSOR double combine(int64_t size, float *out, const float *a, float factor,
                                  const float *b, const float *against) {
    double total = 0;
    EACH_BLOCK(from, to, size) {
        for (int64_t i = from; i < to; i++)
            out[i] = a[i] + factor * b[i];
        if (against)
            ADD_UP(total, from, to, out[i] * against[i]);
    }
    return total;
}

FOR_EACH_PROCESSOR void penalize(int64_t size, float *gradient, const float *weights, float l2,
                                 const float *trainable, double *magnitudes, double *squares) {
    double first = 0, second = 0;
    EACH_BLOCK(from, to, size) {
        for (int64_t i = from; i < to; i++)
            gradient[i] = (gradient[i] + 2 * l2 * weights[i]) * trainable[i];
        ADD_UP(first, from, to, fabsf(weights[i]));
        ADD_UP(second, from, to, weights[i] * weights[i]);
    }
    *magnitudes = first;
    *squares = second;
}

FOR_EACH_PROCESSOR void pseudo_gradient(int64_t size, float *out, const float *gradient,
                                        const float *weights, float l1) {
    for (int64_t i = 0; i < size; i++) {
        float pull = -gradient[i];
        pull = pull > l1 ? l1 : pull;
        pull = pull < -l1 ? -l1 : pull;
        out[i] = gradient[i] + (weights[i] == 0 ? pull : copysignf(l1, weights[i]));
    }
}

FOR_EACH_PROCESSOR double step_in_orthant(int64_t size, float *out, const float *weights,
                                          float step, const float *direction, const float *slope) {
    double total = 0;
    EACH_BLOCK(from, to, size) {
        for (int64_t i = from; i < to; i++) {
            float moved = weights[i] + step * direction[i], downhill = -slope[i];
            float orthant = weights[i] == 0 ? downhill : weights[i];
            out[i] = moved * orthant > 0 ? moved : 0;
        }
        ADD_UP(total, from, to, slope[i] * (out[i] - weights[i]));
    }
    return total;
}

FOR_EACH_PROCESSOR void cap(int64_t size, float *diagonal, const float *change, float product) {
    for (int64_t i = 0; i < size; i++) {
        float square = change[i] * change[i];
        diagonal[i] = diagonal[i] * square > product ? product / square : diagonal[i];
    }
}

bool factorize(int64_t size, float *matrix, const float *diagonal) {
    for (int64_t i = 0; i < size; i++) {
        float *row = matrix + i * size;
        for (int64_t j = 0; j < i; j++) {
            const float *other = matrix + j * size;
            row[j] = (float)((other[i] - dot(j, row, other)) / other[j]);
        }
        double pivot = diagonal[i] - dot(i, row, row);
        if (!(pivot > LEAST_PIVOT * diagonal[i]))
            return false;
        row[i] = (float)sqrt(pivot);
    }
    return true;
}

void solve(int64_t size, const float *factor, float *vector) {
    for (int64_t i = 0; i < size; i++)
        vector[i] = (float)((vector[i] - dot(i, factor + i * size, vector)) / factor[i * size + i]);
    for (int64_t i = size - 1; i >= 0; i--) {
        vector[i] /= factor[i * size + i];
        combine(i, vector, vector, -vector[i], factor + i * size, 0);
    }
}

FOR_EACH_PROCESSOR void shrink(int64_t size, float *weights, const float *rates, float amount) {
    for (int64_t i = 0; i < size; i++)
        weights[i] /= 1 + amount * rates[i];
}

FOR_EACH_PROCESSOR void truncate_weights(int64_t size, float *weights, const float *rates,
                                         float owed, float *paid) {
    for (int64_t i = 0; i < size; i++) {
        float sign = (weights[i] > 0) - (weights[i] < 0);
        float left = fabsf(weights[i]) - (owed * rates[i] + sign * paid[i]);
        float moved = sign * (left > 0 ? left : 0);
        paid[i] += moved - weights[i];
        weights[i] = moved;
    }
}
