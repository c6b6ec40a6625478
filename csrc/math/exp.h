/* The exponential: x = n ln 2 + r with |r| <= ln(2) / 2, and exp x = 2^n exp r. */
#pragma once

#include "math/basic.h"
#include "math/coefficients.h"

/* exp(x) is a normal number for |x| below this. */
#define EXP_NORMAL_LIMIT BY_PRECISION(87.0F, 708.0)

/* `power` holds n, plus `bias`, in its low bits. */
INLINE void exp_reduce(int count, const vreal *x, real bias, vreal *power, vreal *r) {
    /* Adding this leaves no bits for a fraction, and so rounds to an integer. */
    const vreal rounder = v_splat(BY_PRECISION(0x1.8p23F, 0x1.8p52) + bias);
    UNROLLED_FOR (k, count) {
        power[k] = v_fma(x[k], v_splat(INVERSE_LN2), rounder);
    }
    UNROLLED_FOR (k, count) {
        const vreal n = power[k] - rounder;
        r[k] = v_fma(n, v_splat(-LN2_LOW), v_fma(n, v_splat(-LN2_HIGH), x[k]));
    }
}

/* x * 2^n, which must be a normal number, for a `power` with no bias. */
INLINE vreal times_power(vreal x, vreal power) {
    return v_from_bits(v_bits(x) + (v_bits(power) << MANTISSA_BITS));
}

/* exp(x), which must be a normal number. */
INLINE void exp_normal(int count, const vreal *x, vreal *result) {
    vreal power[BATCH];
    vreal r[BATCH];
    exp_reduce(count, x, 0, power, r);
    POLYNOMIAL(count, r, EXP_COEFFICIENTS, result);
    UNROLLED_FOR (k, count) {
        result[k] = times_power(result[k], power[k]);
    }
}

/* exp(x) for any x but NaN, with gradual underflow. */
INLINE void exp_anywhere(int count, const vreal *x, vreal *result) {
    const vreal limit = v_splat(EXP_NORMAL_LIMIT + 40);
    vreal power[BATCH];
    vreal r[BATCH];
    UNROLLED_FOR (k, count) {
        result[k] = v_min(v_max(x[k], -limit), limit);
    }
    exp_reduce(count, result, 0, power, r);
    POLYNOMIAL(count, r, EXP_COEFFICIENTS, result);
    UNROLLED_FOR (k, count) {
        const vmask negative = v_less(x[k], v_zero());
        result[k] =
            times_power(result[k], power[k] + v_select(negative, v_splat(64), v_splat(-64))) *
            v_select(negative, v_splat(0x1p-64F), v_splat(0x1p64F));
    }
}

/* For callers that also need exp x - 1 - x: exp r = 1 + r + r^2 Q(r). */
struct exp_parts {
    vreal power;     /* holds n, as the biased exponent of 2^n in its low bits */
    vreal remainder; /* r */
    vreal curve;     /* Q(r) */
};

INLINE void exp_split(int count, const vreal *x, struct exp_parts *parts) {
    vreal power[BATCH];
    vreal r[BATCH];
    vreal curve[BATCH];
    exp_reduce(count, x, EXPONENT_BIAS, power, r);
    POLYNOMIAL(count, r, EXP_CURVE_COEFFICIENTS, curve);
    UNROLLED_FOR (k, count) {
        parts[k] = (struct exp_parts){power[k], r[k], curve[k]};
    }
}

INLINE vreal exp_scale(struct exp_parts x) { return v_from_bits(v_bits(x.power) << MANTISSA_BITS); }

/* exp(x) * 2^shift, which must be a normal number, for an integer shift. */
INLINE vreal exp_join_shifted(struct exp_parts x, vreal shift) {
    const vreal one = v_splat(1);
    x.power += shift;
    return v_fma(v_fma(x.remainder, x.curve, one), x.remainder, one) * exp_scale(x);
}

/* What remains of exp(x) after its first Taylor terms. Neither cancels near 0. */
struct exp_remainders {
    vreal first;  /* exp(x) - 1 */
    vreal second; /* exp(x) - 1 - x */
};

/* `parts` are those of x, or of any floor under which exp is negligible if x lies below that. */
INLINE struct exp_remainders exp_remainders(vreal x, struct exp_parts parts) {
    const vreal scale = exp_scale(parts);
    const vreal r = parts.remainder;
    const vreal curved = r * r * parts.curve;
    /* Where n is 0 this is x itself, so the subtraction below is exact. */
    const vreal linear = v_fma(scale, r, scale - 1);
    return (struct exp_remainders){v_fma(scale, curved, linear), v_fma(scale, curved, linear - x)};
}
