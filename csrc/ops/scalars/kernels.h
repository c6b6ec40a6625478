#pragma once

#include "ops/unary/kernels.h"

/* Each precision's kernels fill only the matching array. */
struct scalar_kernels {
    float (*of_float[UNARY_FUNCTIONS])(float x);
    double (*of_double[UNARY_FUNCTIONS])(double x);
};
DECLARE_KERNELS(scalar)
