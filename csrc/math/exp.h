/* The exponential: x = n ln 2 + r with n an integer and |r| <= ln(2) / 2, and
 * exp x = 2^n * (1 + r + r^2 Q(r)), where Q is a fitted polynomial. */
#pragma once

#include "math/basic.h"
#include "math/coefficients.h"

/* exp(x) is a normal number for |x| below this. */
#define EXP_NORMAL_LIMIT BY_PRECISION(87.0F, 708.0)

/* Adding this leaves no bits for a fraction, and so rounds to an integer. */
#define ROUNDER BY_PRECISION(0x1.8p23F, 0x1.8p52)

struct exp_parts {
    vreal power;     /* ROUNDER + bias + n, whose low bits are the integer n + bias */
    vreal remainder; /* r */
    vreal curve;     /* Q(r) */
};

/* SHORT_LN2 takes ln 2 as one number instead of a high and a low part. That saves a step, and adds
 * a relative error of up to u * |x| / 3. */
enum ln2_digits { SHORT_LN2, LONG_LN2 };

INLINE void exp_split_with(enum ln2_digits digits, int count, const vreal *x, real bias,
                           struct exp_parts *parts) {
    const vreal rounder = v_splat(ROUNDER + bias);
    vreal r[BATCH];
    vreal curve[BATCH];
    UNROLLED_FOR (k, count) {
        parts[k].power = v_fma(x[k], v_splat(INVERSE_LN2), rounder);
    }
    UNROLLED_FOR (k, count) {
        const vreal n = parts[k].power - rounder;
        r[k] = v_fma(n, v_splat(digits == LONG_LN2 ? -LN2_HIGH : -LN2), x[k]);
        if (digits == LONG_LN2) {
            r[k] = v_fma(n, v_splat(-LN2_LOW), r[k]);
        }
    }
    POLYNOMIAL(count, r, EXP_COEFFICIENTS, curve);
    UNROLLED_FOR (k, count) {
        parts[k].remainder = r[k];
        parts[k].curve = curve[k];
    }
}

/* With a bias of EXPONENT_BIAS, the low bits of `power` are the exponent field of 2^n. */
INLINE void exp_split_biased(int count, const vreal *x, real bias, struct exp_parts *parts) {
    exp_split_with(LONG_LN2, count, x, bias, parts);
}

INLINE void exp_split(int count, const vreal *x, struct exp_parts *parts) {
    exp_split_biased(count, x, EXPONENT_BIAS, parts);
}

INLINE vreal scale_of_power(vreal power) { return v_from_bits(v_bits(power) << MANTISSA_BITS); }
INLINE vreal exp_scale(struct exp_parts x) { return scale_of_power(x.power); }

/* exp(r), which is exp(x) / 2^n. */
INLINE vreal exp_of_remainder(struct exp_parts x) {
    const vreal one = v_splat(1);
    return v_fma(v_fma(x.remainder, x.curve, one), x.remainder, one);
}

/* exp(x) * 2^shift, which must be a normal number, for an integer shift. */
INLINE vreal exp_join_shifted(struct exp_parts x, vreal shift) {
    x.power += shift;
    return exp_of_remainder(x) * exp_scale(x);
}

/* exp(x) * 2^shift, which must be a normal number, for an integer shift. Adding n to the exponent
 * field saves a multiplication. */
INLINE void exp_normal_shifted(enum ln2_digits digits, int count, const vreal *x, real shift,
                               vreal *result) {
    struct exp_parts parts[BATCH];
    exp_split_with(digits, count, x, shift, parts);
    UNROLLED_FOR (k, count) {
        result[k] = exp_of_remainder(parts[k]);
    }
    UNROLLED_FOR (k, count) {
        result[k] = v_from_bits(v_bits(result[k]) + (v_bits(parts[k].power) << MANTISSA_BITS));
    }
}

INLINE void exp_normal(int count, const vreal *x, vreal *result) {
    exp_normal_shifted(LONG_LN2, count, x, 0, result);
}

/* exp(x) for any x but NaN, with gradual underflow. */
INLINE void exp_anywhere(int count, const vreal *x, vreal *result) {
    const vreal limit = v_splat(EXP_NORMAL_LIMIT + 40);
    struct exp_parts parts[BATCH];
    UNROLLED_FOR (k, count) {
        result[k] = v_min(v_max(x[k], -limit), limit);
    }
    exp_split(count, result, parts);
    UNROLLED_FOR (k, count) {
        const vmask negative = v_less(x[k], v_zero());
        result[k] = exp_join_shifted(parts[k], v_select(negative, v_splat(64), v_splat(-64))) *
                    v_select(negative, v_splat(0x1p-64F), v_splat(0x1p64F));
    }
}

/* What remains of exp(x) after its first Taylor terms. Neither cancels near 0. */
struct exp_remainders {
    vreal first;  /* exp(x) - 1 */
    vreal second; /* exp(x) - 1 - x */
};

/* `parts` is the split of x. For a very negative x it may instead be the split of any higher number
 * whose exponential is still negligible, so callers can clamp x before they split it. */
INLINE struct exp_remainders exp_remainders(vreal x, struct exp_parts parts) {
    const vreal scale = exp_scale(parts);
    const vreal r = parts.remainder;
    const vreal curved = r * r * parts.curve;
    /* Where n is 0 this is x itself, so `linear - x` below is exactly 0. */
    const vreal linear = v_fma(scale, r, scale - 1);
    return (struct exp_remainders){v_fma(scale, curved, linear), v_fma(scale, curved, linear - x)};
}

/* Q(r) for a single vector. With no batch to interleave, Horner's rule would wait on each step, so
 * this uses Estrin's scheme, whose chain is shorter. */
INLINE vreal lone_exp_curve(vreal r) {
    const real *c = EXP_COEFFICIENTS;
    const vreal square = r * r;
    const vreal fourth = square * square;
    const vreal cubic = v_fma(v_fma(r, v_splat(c[3]), v_splat(c[2])), square,
                              v_fma(r, v_splat(c[1]), v_splat(c[0])));
#if PRECISION == 32
    return v_fma(fourth, v_splat(c[4]), cubic);
#else
    const vreal middle = v_fma(v_fma(r, v_splat(c[7]), v_splat(c[6])), square,
                               v_fma(r, v_splat(c[5]), v_splat(c[4])));
    return v_fma(v_fma(v_fma(r, v_splat(c[9]), v_splat(c[8])), fourth, middle), fourth, cubic);
#endif
}

_Static_assert(sizeof EXP_COEFFICIENTS == BY_PRECISION(5, 10) * sizeof(real), "it uses them all");
