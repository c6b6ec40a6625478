#define PRECISION 32
#define KERNEL_TABLE portable_f32_kernels
#include "simd/portable.h"

#include "kernels/table.h"
