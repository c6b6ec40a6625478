/* The exponential: x = n ln 2 + r with |r| <= ln(2) / 2, and exp x = 2^n * (1 + r + r^2 Q(r)). */
#pragma once

#include "math/basic.h"
#include "math/coefficients.h"

/* exp(x) is a normal number, and exp_scaled(x, 0) valid, for |x| below this. */
#define EXP_NORMAL_LIMIT BY_PRECISION(87.0F, 708.0)

struct exp_parts {
    vreal scale;     /* 2^(n + shift) */
    vreal remainder; /* r */
    vreal curve;     /* Q(r) */
};

/* `shift` is an integer that leaves 2^(n + shift) normal. */
INLINE struct exp_parts exp_split(vreal x, vreal shift) {
    /* Adding this rounds to an integer and leaves the scale's biased exponent in the low bits. */
    const vreal rounder = shift + (BY_PRECISION(0x1.8p23F, 0x1.8p52) + EXPONENT_BIAS);
    const vreal rounded = v_fma(x, v_splat(INVERSE_LN2), rounder);
    const vreal n = rounded - rounder;
    const vreal r = v_fma(n, v_splat(-LN2_LOW), v_fma(n, v_splat(-LN2_HIGH), x));
    return (struct exp_parts){v_from_bits(v_bits(rounded) << MANTISSA_BITS), r,
                              POLYNOMIAL(r, EXP_COEFFICIENTS)};
}

/* exp(x) * 2^shift, which must be a normal number. Even shifts all give the same mantissa. */
INLINE vreal exp_scaled(vreal x, vreal shift) {
    const struct exp_parts parts = exp_split(x, shift);
    const vreal r = parts.remainder;
    return v_fma(v_fma(r, parts.curve, v_splat(1)), r, v_splat(1)) * parts.scale;
}

/* exp(x) for any x but NaN, with gradual underflow. */
INLINE vreal exp_anywhere(vreal x) {
    const vreal limit = v_splat(EXP_NORMAL_LIMIT + 40);
    const vmask negative = v_less(x, v_zero());
    const vreal scaled =
        exp_scaled(v_min(v_max(x, -limit), limit), v_select(negative, v_splat(64), v_splat(-64)));
    return scaled * v_select(negative, v_splat(0x1p-64F), v_splat(0x1p64F));
}

/* What remains of exp(x) after its first Taylor terms. Neither cancels near 0. */
struct exp_remainders {
    vreal first;  /* exp(x) - 1 */
    vreal second; /* exp(x) - 1 - x */
};

/* `clamped` is x limited to +-EXP_NORMAL_LIMIT or less; x may lie far below it. */
INLINE struct exp_remainders exp_remainders(vreal x, vreal clamped) {
    const struct exp_parts parts = exp_split(clamped, v_zero());
    const vreal r = parts.remainder;
    const vreal curved = r * r * parts.curve;
    /* Where n is 0 this is x itself, so the subtraction below is exact. */
    const vreal linear = v_fma(parts.scale, r, parts.scale - 1);
    return (struct exp_remainders){v_fma(parts.scale, curved, linear),
                                   v_fma(parts.scale, curved, linear - x)};
}
