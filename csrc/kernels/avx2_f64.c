#ifdef __x86_64__
#define PRECISION 64
#define KERNEL_TABLE avx2_f64_kernels
#include "simd/avx2.h"

#include "kernels/table.h"
#endif
