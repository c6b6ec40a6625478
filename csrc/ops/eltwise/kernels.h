#pragma once

#include "engine/dispatch.h"
#include "engine/kernel_calls.h"

struct eltwise_options {
    ascend_ops_eltwise_mode mode;
    const double *coefficients; /* NULL for all ones */
};

struct eltwise_kernels {
    ptrdiff_t batch;
    map_kernel *values;
    /* Operands: the upstream gradient, the inputs (absent in a sum), and their gradients. */
    map_kernel *gradients;
};
DECLARE_KERNELS(eltwise)
