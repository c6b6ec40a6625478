/* Small exact operations and polynomials. Include a back end from simd/ first. */
#pragma once

#include "simd/real.h"

INLINE vreal v_zero(void) { return v_splat(0); }
INLINE vreal v_abs(vreal x) { return v_from_bits(v_bits(x) & ~SIGN_BIT); }
INLINE vmask v_is_nan(vreal x) { return v_unordered(x, x); }
INLINE vmask v_is_finite(vreal x) { return v_less(v_abs(x), v_splat(INFINITY)); }

INLINE vreal v_with_sign_of(vreal magnitude, vreal sign) {
    return v_from_bits(v_bits(magnitude) | (v_bits(sign) & SIGN_BIT));
}

/* An unevaluated sum: `low` is what rounding took from `high`. */
struct exact {
    vreal high, low;
};

/* Knuth's two-sum, for a difference. `low` is NaN if `high` is not finite. */
INLINE struct exact exact_difference(vreal a, vreal b) {
    const vreal high = a - b;
    const vreal b_used = a - high;
    return (struct exact){high, (a - (high + b_used)) + (b_used - b)};
}

INLINE vreal horner(vreal x, const real *coefficients, int count) {
    vreal sum = v_splat(coefficients[count - 1]);
#pragma GCC unroll 32
    for (int power = count - 2; power >= 0; power--) {
        sum = v_fma(sum, x, v_splat(coefficients[power]));
    }
    return sum;
}

#define POLYNOMIAL(x, coefficients) horner(x, coefficients, sizeof(coefficients) / sizeof(real))
