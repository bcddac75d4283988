/* The kernels for AVX2 with FMA. */
#include "interface.h"

#if defined(__x86_64__)
#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
#else
#pragma GCC target("avx2,fma")
#endif

#define KERNELS avx2_kernels
#define NAME "avx2"
#define LANES 8

#include "kernels.h"

#if defined(__clang__)
#pragma clang attribute pop
#endif
#endif
