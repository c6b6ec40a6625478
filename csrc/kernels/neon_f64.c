#ifdef __aarch64__
#define PRECISION 64
#define KERNEL_TABLE neon_f64_kernels
#include "simd/neon.h"

#include "kernels/table.h"
#endif
