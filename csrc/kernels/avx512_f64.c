#ifdef __x86_64__
#define PRECISION 64
#define KERNEL_TABLE avx512_f64_kernels
#include "simd/avx512.h"

#include "kernels/table.h"
#endif
