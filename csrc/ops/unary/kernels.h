#pragma once

#include "engine/dispatch.h"
#include "engine/kernel_calls.h"
#include "ops/unary/functions.h"

#define NUMBER_FUNCTION(name, ...) UNARY_##name,
enum { FOR_EACH_UNARY_FUNCTION(NUMBER_FUNCTION) UNARY_FUNCTIONS };

/* The storage is never a half type. `values` maps x to the result, and `gradients` maps x and the
 * upstream gradient to the gradient. */
struct unary_kernels {
    ptrdiff_t batch;
    struct {
        map_kernel *values, *gradients;
    } functions[UNARY_FUNCTIONS];
};
DECLARE_KERNELS(unary)
