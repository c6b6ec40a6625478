/* The elementwise functions of one array. Each has a header in math/ that defines:
 *
 *     void <name>_place(vreal x, struct place *place); (empty, if it has no table)
 *     vreal <name>_value(vreal x, const struct place *place);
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
    X(ndtri, p, 0.6, 1.5)                                                                          \
    X(ndtr, x, 0.6, 1.4) X(log_ndtr, x, 0.6, 1.3) X(ndtri_exp, log_p, 0.6, 1.5)
