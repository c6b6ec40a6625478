#define PRECISION 64
#define KERNEL_TABLE portable_f64_kernels
#include "simd/portable.h"

#include "kernels/table.h"
