/* exp(x) - 1 to about 100 bits, as the sum of two float64 numbers. */
#pragma once

#include "math/basic.h"

/* For |x| up to 40. It starts from the series for x / 2^HALVINGS, of which three terms suffice, and
 * then doubles the argument by exp(2y) - 1 = 2e + e^2, where e = exp(y) - 1. */
INLINE struct exact long_expm1(vreal x) {
    enum { HALVINGS = 40 };
    const vreal y = x * (real)(1.0 / (double)(1LL << HALVINGS));
    const vreal half_square = y * y * 0.5F;
    struct exact e = ordered_sum(y, half_square);
    e.low += v_fma(y * 0.5F, y, -half_square) + half_square * y / 3;
    for (int step = 0; step < HALVINGS; step++) {
        const vreal square = e.high * e.high;
        const struct exact sum = ordered_sum(e.high + e.high, square);
        const vreal low = v_fma(e.high, e.high, -square) + (e.low + e.low) * (e.high + 1);
        e = ordered_sum(sum.high, sum.low + low);
    }
    return e;
}
