#include "interface.h"

uint8_t set_bits[256][8];

const Kernels *choose_kernels(const char *name) {
    for (int byte = 0; byte < 256; byte++)
        for (int bit = 0, count = 0; bit < 8; bit++)
            if (byte >> bit & 1)
                set_bits[byte][count++] = bit;
#if defined(__x86_64__)
    __builtin_cpu_init();
    if (strcmp(name, "baseline") != 0 && __builtin_cpu_supports("avx2") &&
        __builtin_cpu_supports("fma")) {
        bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl");
        return wide && strcmp(name, "avx2") != 0 ? &avx512_kernels : &avx2_kernels;
    }
#endif
    (void)name;
    return &baseline_kernels;
}
