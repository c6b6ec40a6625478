/* The inverse of the standard normal distribution function.
 *
 * Centre, where p(1 - p) > NDTRI_CENTRAL_LIMIT (99.9% of uniform inputs): (p - 1/2) * P(l), with
 * l = log(p(1 - p) * 2^NDTRI_SHIFT). Tails: s + C(1 / sqrt(s)), with s = sqrt(-2 log(4 min(p,
 * 1 - p))). Both depend on p only through values that are the same for 1 - p, up to sign, so the
 * function is exactly odd about 1/2. docs/accuracy.md has the errors and the worst inputs. */
#pragma once

#include "math/exp.h"
#include "math/log.h"

INLINE vreal bernoulli_variance(vreal p) { return v_fma(-p, p, p); }

/* False for NaN and outside [0, 1]. */
INLINE vmask ndtri_is_central(vreal p) {
    return v_less(v_splat(NDTRI_CENTRAL_LIMIT), bernoulli_variance(p));
}

INLINE void ndtri_central(const vreal p[BATCH], vreal x[BATCH]) {
    struct log_parts parts[BATCH];
    vreal l[BATCH];
    vreal varying[BATCH];
    UNROLLED_FOR (k, BATCH) {
        parts[k] = log_split(bernoulli_variance(p[k]), NDTRI_SHIFT);
        l[k] = parts[k].exponent * LN2;
    }
    add_log_of_fraction(BATCH, parts, l);
    POLYNOMIAL(BATCH, l, NDTRI_CENTRAL_COEFFICIENTS, varying);
    /* The constant term stays out of the polynomial, and the rounding error of p - 1/2 is put
     * back, so that only the last step rounds at the size of the result. */
    const vreal constant = v_splat(NDTRI_CENTRAL_CONSTANT);
    UNROLLED_FOR (k, BATCH) {
        const vreal offset = p[k] - (real)0.5;
        const vreal offset_error = p[k] - (offset + (real)0.5);
        x[k] = v_fma(offset, constant,
                     v_fma(offset, varying[k], offset_error * (constant + varying[k])));
    }
}

/* Everything that is not central, special values included. */
INLINE void ndtri_tail(const vreal p[BATCH], vreal x[BATCH]) {
    struct log_parts parts[BATCH];
    vreal log_low[BATCH];
    UNROLLED_FOR (k, BATCH) {
        parts[k] = log_split_subnormal(v_min(1 - p[k], p[k]), 2);
        log_low[k] = parts[k].exponent * LN2_LOW;
    }
    add_log_of_fraction(BATCH, parts, log_low);

    vreal s[BATCH];
    vreal s_low[BATCH];
    vreal variable[BATCH];
    vreal correction[BATCH];
    UNROLLED_FOR (k, BATCH) {
        const vreal square_high = parts[k].exponent * (-2 * LN2_HIGH);
        const vreal square_low = -2 * log_low[k];
        s[k] = v_sqrt(square_high + square_low);
        const vreal inverse = 1 / s[k];
        /* One Newton step recovers what the sum and the square root rounded away. */
        s_low[k] = (v_fma(-s[k], s[k], square_high) + square_low) * (inverse * (real)0.5);
        variable[k] = v_sqrt(inverse) - NDTRI_TAIL_CENTRE;
    }
    POLYNOMIAL(BATCH, variable, NDTRI_TAIL_COEFFICIENTS, correction);

    UNROLLED_FOR (k, BATCH) {
        const vreal mass = v_min(1 - p[k], p[k]);
        const vreal special = v_select(v_equal(mass, v_zero()), v_splat(INFINITY), v_splat(NAN));
        const vreal magnitude = s[k] + (s_low[k] + correction[k]);
        x[k] =
            v_with_sign_of(v_select(v_less(v_zero(), mass), magnitude, special), p[k] - (real)0.5);
    }
}

/* Out of line, so that the tails take no registers from the centre. */
OUT_OF_LINE void ndtri_with_tails(vreal values[BATCH]) {
    vreal p[BATCH];
    vreal x[BATCH];
    bool any_central = false;
    UNROLLED_FOR (k, BATCH) {
        p[k] = values[k];
        any_central |= m_any(ndtri_is_central(p[k]));
    }
    ndtri_tail(p, x);
    if (any_central) {
        vreal central[BATCH];
        ndtri_central(p, central);
        UNROLLED_FOR (k, BATCH) {
            x[k] = v_select(ndtri_is_central(p[k]), central[k], x[k]);
        }
    }
    UNROLLED_FOR (k, BATCH) {
        values[k] = x[k];
    }
}

INLINE void ndtri_values(const vreal p[BATCH], vreal x[BATCH]) {
    vmask central = ndtri_is_central(p[0]);
    UNROLLED_FOR (k, BATCH) {
        central = m_and(central, ndtri_is_central(p[k]));
    }
    if (__builtin_expect(m_all(central), 1)) {
        ndtri_central(p, x);
        return;
    }
    /* A copy, so that only this branch has to keep its vectors in memory. */
    vreal values[BATCH] = {p[0], p[1], p[2], p[3]};
    ndtri_with_tails(values);
    UNROLLED_FOR (k, BATCH) {
        x[k] = values[k];
    }
}

/* The slope is sqrt(2 pi) exp(x^2 / 2). For a subnormal p that overflows although its product with
 * a small upstream gradient does not, so the exponential is applied in two halves. */
INLINE void ndtri_gradients(const vreal p[BATCH], const vreal upstream[BATCH],
                            vreal gradient[BATCH]) {
    const real sqrt_two_pi = (real)2.5066282746310005024;
    vreal x[BATCH];
    vreal power[BATCH];
    vreal half[BATCH];
    ndtri_values(p, x);
    UNROLLED_FOR (k, BATCH) {
        power[k] = x[k] * x[k] * (real)0.25;
    }
    exp_normal(BATCH, power, half);
    UNROLLED_FOR (k, BATCH) {
        half[k] = v_select(v_is_finite(power[k]), half[k], power[k]);
        gradient[k] = upstream[k] * (half[k] * sqrt_two_pi) * half[k];
    }
}
