#include "interface.h"

const Kernels *choose_kernels(const char *name) {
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
