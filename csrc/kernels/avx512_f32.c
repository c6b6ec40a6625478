#ifdef __x86_64__
#define PRECISION 32
#define KERNEL_TABLE avx512_f32_kernels
#include "simd/avx512.h"

#include "kernels/table.h"
#endif
