#ifdef __aarch64__
#define PRECISION 32
#define KERNEL_TABLE neon_f32_kernels
#include "simd/neon.h"

#include "kernels/table.h"
#endif
