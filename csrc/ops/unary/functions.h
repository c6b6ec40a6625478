/* The elementwise functions of one array. Each has a header in math/ that defines, for a batch:
 *
 *     void <name>_values(const vreal x[BATCH], vreal y[BATCH]);
 *     void <name>_gradients(const vreal x[BATCH], const vreal upstream[BATCH], vreal dx[BATCH]);
 */
#pragma once

/* Only kernels.c has vectors. */
#ifdef PRECISION
#include "math/ndtri.h"
#endif

/* X(name, its parameter's name, rough nanoseconds an element in float32, the same in float64) */
#define FOR_EACH_UNARY_FUNCTION(X) X(ndtri, p, 0.6, 2.0)
