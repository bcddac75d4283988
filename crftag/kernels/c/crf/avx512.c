/* The kernels for AVX-512: twice the registers, and 16 lanes in the products of wide matrices. */
#include "interface.h"

#if defined(__x86_64__)
#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,fma,avx512f,avx512vl"))),                 \
                             apply_to = function)
#else
#pragma GCC target("avx2,fma,avx512f,avx512vl")
#endif

#define KERNELS avx512_kernels
#define NAME "avx512"
#define LANES 8
#define WIDE_LANES 16
#include "kernels.h"

#if defined(__clang__)
#pragma clang attribute pop
#endif
#endif
