#pragma once

#include "ops/unary/kernels.h"

/* A table has only the functions of its own precision. */
struct scalar_kernels {
    float (*of_float[UNARY_FUNCTIONS])(float x);
    double (*of_double[UNARY_FUNCTIONS])(double x);
};
DECLARE_KERNELS(scalar)
