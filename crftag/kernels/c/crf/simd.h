/* Vectors of LANES floats, and operations on rows whose length is a multiple of 8. */
#pragma once
#include "interface.h"

#define INLINE static inline __attribute__((always_inline))
#define VECTOR(type, lanes) type __attribute__((vector_size(4 * (lanes)), aligned(4), may_alias))

typedef VECTOR(float, LANES) Vec;
typedef VECTOR(int32_t, LANES) IntVec;

#define AT(pointer) (*(Vec *)(pointer))
#define INTS_AT(pointer) (*(IntVec *)(pointer))
#define EACH_VECTOR(j, length) for (int64_t j = 0; j < (length); j += LANES)

INLINE Vec splat(float value) {
    return value - (Vec){0};
}

INLINE Vec maximum(Vec a, Vec b) {
#if defined(__x86_64__) && LANES == 8
    return _mm256_max_ps(a, b);
#elif defined(__x86_64__)
    return _mm_max_ps(a, b);
#else
    IntVec greater = a > b;
    return (Vec)((greater & (IntVec)a) | (~greater & (IntVec)b));
#endif
}

/* A bit for each lane of a comparison that holds. */
INLINE unsigned bits_of(IntVec holds) {
#if defined(__x86_64__) && LANES == 8
    return _mm256_movemask_ps((__m256)holds);
#elif defined(__x86_64__)
    return _mm_movemask_ps((__m128)holds);
#else
    unsigned bits = 0;
    for (int lane = 0; lane < LANES; lane++)
        bits |= holds[lane] & 1 << lane;
    return bits;
#endif
}

#if defined(__clang__)
#define SHUFFLE(v, ...) __builtin_shufflevector(v, v, __VA_ARGS__)
#define SHUFFLE_TWO(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(v, ...) __builtin_shuffle(v, (IntVec){__VA_ARGS__})
#define SHUFFLE_TWO(a, b, ...) __builtin_shuffle(a, b, (IntVec){__VA_ARGS__})
#endif

/* Transpose LANES rows of LANES floats. Each round swaps the off-diagonal blocks of one size. */
#define SWAP_BLOCKS(rows, size, low, high)                                                         \
    for (int r = 0; r < LANES; r++)                                                                \
        if (!(r & size)) {                                                                         \
            Vec a = rows[r], b = rows[r + size];                                                   \
            rows[r] = SHUFFLE_TWO(a, b, LIST low);                                                 \
            rows[r + size] = SHUFFLE_TWO(a, b, LIST high);                                         \
        }
#define LIST(...) __VA_ARGS__

INLINE void transpose(const float *square, Vec *rows) {
    for (int r = 0; r < LANES; r++)
        rows[r] = AT(square + r * LANES);
#if LANES == 8
    SWAP_BLOCKS(rows, 1, (0, 8, 2, 10, 4, 12, 6, 14), (1, 9, 3, 11, 5, 13, 7, 15))
    SWAP_BLOCKS(rows, 2, (0, 1, 8, 9, 4, 5, 12, 13), (2, 3, 10, 11, 6, 7, 14, 15))
    SWAP_BLOCKS(rows, 4, (0, 1, 2, 3, 8, 9, 10, 11), (4, 5, 6, 7, 12, 13, 14, 15))
#else
    SWAP_BLOCKS(rows, 1, (0, 4, 2, 6), (1, 5, 3, 7))
    SWAP_BLOCKS(rows, 2, (0, 1, 4, 5), (2, 3, 6, 7))
#endif
}

/* Combine all lanes, leaving the result in each. */
#if LANES == 8
#define REDUCE(v, combine)                                                                         \
    v = combine(v, SHUFFLE(v, 4, 5, 6, 7, 0, 1, 2, 3));                                            \
    v = combine(v, SHUFFLE(v, 2, 3, 0, 1, 6, 7, 4, 5));                                            \
    v = combine(v, SHUFFLE(v, 1, 0, 3, 2, 5, 4, 7, 6))
#else
#define REDUCE(v, combine)                                                                         \
    v = combine(v, SHUFFLE(v, 2, 3, 0, 1));                                                        \
    v = combine(v, SHUFFLE(v, 1, 0, 3, 2))
#endif

INLINE Vec plus(Vec a, Vec b) {
    return a + b;
}

INLINE float sum_of(Vec v) {
    REDUCE(v, plus);
    return v[0];
}

INLINE float max_of(Vec v) {
    REDUCE(v, maximum);
    return v[0];
}

/* e^x for x <= 0, to float precision; zero where that would be subnormal, and for NaN.
 * With x = n ln 2 + r and |r| <= ln 2 / 2, e^x = 2^n e^r, and e^r is its Taylor series. */
INLINE Vec exponential(Vec x) {
    const float rounder = 12582912.0f; /* adding 1.5 * 2^23 leaves n in the low bits */
    IntVec normal = x > -87.0f;
    x = (Vec)((IntVec)x & normal);
    Vec shifted = x * 1.44269504f + rounder;
    Vec n = shifted - rounder;
    Vec r = (x - n * 0.693145752f) - n * 1.42860677e-6f;
    Vec series = r * (1.0f / 5040) + 1.0f / 720;
    series = series * r + 1.0f / 120;
    series = series * r + 1.0f / 24;
    series = series * r + 1.0f / 6;
    series = series * r + 0.5f;
    series = series * r + 1.0f;
    series = series * r + 1.0f;
    IntVec power = (((IntVec)shifted & 0xff) + 127) & 0xff;
    return (Vec)((IntVec)(series * (Vec)(power << 23)) & normal);
}

INLINE void add_scaled(float *row, float factor, const float *other, int64_t length) {
    EACH_VECTOR(j, length) AT(row + j) += factor * AT(other + j);
}

INLINE void scale(float *row, float factor, int64_t length) {
    EACH_VECTOR(j, length) AT(row + j) *= factor;
}

INLINE float dot(const float *a, const float *b, int64_t length) {
    Vec sum = {0};
    EACH_VECTOR(j, length) sum += AT(a + j) * AT(b + j);
    return sum_of(sum);
}

INLINE float largest_magnitude(const float *row, int64_t length) {
    Vec top = {0};
    EACH_VECTOR(j, length) top = maximum(top, (Vec)(INTS_AT(row + j) & 0x7fffffff));
    return max_of(top);
}

/* Loops that keep a row in registers take it in tiles of up to 3 vectors. This calls
 * `tile(vectors, column, ...)` for each, with `vectors` a constant so that its loops unroll. */
#define EACH_TILE(from, to, tile, ...)                                                             \
    for (int64_t column = (from); column < (to); column += 3 * LANES) {                            \
        if ((to) - column >= 3 * LANES)                                                            \
            tile(3, column, __VA_ARGS__);                                                          \
        else if ((to) - column == 2 * LANES)                                                       \
            tile(2, column, __VA_ARGS__);                                                          \
        else                                                                                       \
            tile(1, column, __VA_ARGS__);                                                          \
    }

/* Products of tiny probabilities are often subnormal, which costs x86 processors a hundred cycles
 * each. They are far below the floor of the recursions, so flush them to zero during a call. */
INLINE unsigned flush_subnormals(void) {
#if defined(__x86_64__)
    unsigned before = _mm_getcsr();
    _mm_setcsr(before | 0x8040);
    return before;
#else
    return 0;
#endif
}

INLINE void restore_subnormals(unsigned before) {
#if defined(__x86_64__)
    _mm_setcsr(before);
#else
    (void)before;
#endif
}
