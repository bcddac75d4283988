/* The kernels for what every processor of the architecture has: SSE2, or NEON. */
#include "interface.h"

#define KERNELS baseline_kernels
#if defined(__aarch64__)
#define NAME "neon"
#else
#define NAME "baseline"
#endif
#define LANES 4
#include "kernels.h"
