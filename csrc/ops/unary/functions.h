/* The elementwise functions of one array. Each has a header in math/ that defines:
 *
 *     vreal <name>_value(vreal x);
 *     vreal <name>_gradient(vreal x, vreal upstream);
 */
#pragma once

/* The formulas need the vector types, which exist only in the kernels' translation units. */
#ifdef PRECISION
#include "math/ndtr.h"
#include "math/ndtri.h"
#endif

/* X(name, its parameter's name, rough nanoseconds an element in float32, the same in float64) */
#define FOR_EACH_UNARY_FUNCTION(X)                                                                 \
    X(ndtri, p, 0.5, 1.6)                                                                          \
    X(ndtr, x, 0.4, 1.2) X(log_ndtr, x, 0.7, 2.2) X(ndtri_exp, log_p, 0.9, 2.5)
