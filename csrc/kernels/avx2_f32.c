#ifdef __x86_64__
#define PRECISION 32
#define KERNEL_TABLE avx2_f32_kernels
#include "simd/avx2.h"

#include "kernels/table.h"
#endif
