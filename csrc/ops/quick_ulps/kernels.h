#pragma once

#include "engine/dispatch.h"
#include "engine/kernel_calls.h"

/* Of the dtype whose ULPs are counted. */
struct float_format {
    double epsilon, smallest_normal, largest;
};

struct quick_ulps_kernels {
    ptrdiff_t batch;
    map_kernel *values;
};
DECLARE_KERNELS(quick_ulps)
