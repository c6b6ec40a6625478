/* The inverse of the standard normal distribution function.
 *
 * Centre, where p(1 - p) > NDTRI_CENTRAL_LIMIT (99.9% of uniform inputs): (p - 1/2) * P(l), with
 * l = log(p(1 - p) * 2^NDTRI_SHIFT). Tails: s + C(1 / sqrt(s)), with s = sqrt(-2 log(4 min(p,
 * 1 - p))). Both depend on p only through values that are the same for 1 - p, up to sign, so the
 * function is exactly odd about 1/2. docs/accuracy.md has the errors and the worst inputs. */
#pragma once

#include "math/log.h"

INLINE vreal bernoulli_variance(vreal p) { return v_fma(-p, p, p); }

/* False for NaN and outside [0, 1]. */
INLINE vmask ndtri_is_central(vreal p) {
    return v_less(v_splat(NDTRI_CENTRAL_LIMIT), bernoulli_variance(p));
}

INLINE vreal ndtri_central(vreal p) {
    const struct log_parts parts = log_split(bernoulli_variance(p), NDTRI_SHIFT);
    const vreal l = add_log_of_fraction(parts.exponent * LN2, parts.fraction);
    /* The constant term stays out of the polynomial, and the rounding error of p - 1/2 is put
     * back, so that only the last step rounds at the size of the result. */
    const vreal varying = POLYNOMIAL(l, NDTRI_CENTRAL_COEFFICIENTS);
    const vreal constant = v_splat(NDTRI_CENTRAL_CONSTANT);
    const vreal offset = p - (real)0.5;
    const vreal offset_error = p - (offset + (real)0.5);
    return v_fma(offset, constant, v_fma(offset, varying, offset_error * (constant + varying)));
}

/* Everything that is not central, special values included. */
INLINE vreal ndtri_tail(vreal p) {
    const vreal mass = v_min(1 - p, p);
    const struct log_parts parts = log_split_subnormal(mass, 2);
    const vreal square_high = parts.exponent * (-2 * LN2_HIGH);
    const vreal square_low = -2 * add_log_of_fraction(parts.exponent * LN2_LOW, parts.fraction);
    const vreal s = v_sqrt(square_high + square_low);
    const vreal inverse = 1 / s;
    /* One Newton step recovers what the sum and the square root rounded away. */
    const vreal residual = v_fma(-s, s, square_high) + square_low;
    const vreal correction =
        POLYNOMIAL(v_sqrt(inverse) - NDTRI_TAIL_CENTRE, NDTRI_TAIL_COEFFICIENTS);
    const vreal magnitude = s + v_fma(residual, inverse * (real)0.5, correction);

    const vreal special = v_select(v_equal(mass, v_zero()), v_splat(INFINITY), v_splat(NAN));
    return v_with_sign_of(v_select(v_less(v_zero(), mass), magnitude, special), p - (real)0.5);
}
