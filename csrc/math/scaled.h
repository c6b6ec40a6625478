/* Products that cannot overflow or underflow on the way. A number is held as a mantissa near 1 and
 * an exponent of its own. Where a plain product stays normal, this one has the same bits. */
#pragma once

#include "math/exp.h"
#include "math/log.h"

struct scaled {
    vreal mantissa; /* or the number itself, if that is 0, infinite or NaN */
    vreal exponent;
};

INLINE struct scaled scaled_of(vreal x) {
    const struct log_parts parts = log_split_subnormal(v_abs(x), 0);
    const vmask regular = m_and(v_less(v_zero(), v_abs(x)), v_is_finite(x));
    return (struct scaled){v_select(regular, v_with_sign_of(parts.fraction + 1, x), x),
                           v_select(regular, parts.exponent, v_zero())};
}

/* Mantissas are within a factor of sqrt(2) of 1, so some dozens can be multiplied like this. */
INLINE struct scaled scaled_times(struct scaled a, struct scaled b) {
    return (struct scaled){a.mantissa * b.mantissa, a.exponent + b.exponent};
}

INLINE struct scaled scaled_over(struct scaled a, struct scaled b) {
    return (struct scaled){a.mantissa / b.mantissa, a.exponent - b.exponent};
}

/* For |x| beyond this, exp(x) overflows or underflows even when multiplied by two more numbers. */
#define SCALED_EXP_LIMIT BY_PRECISION(400.0F, 3000.0)

INLINE struct scaled scaled_exp(vreal x) {
    /* With the operands in this order, a NaN passes through. */
    x = v_min(v_splat(SCALED_EXP_LIMIT), v_max(v_splat(-SCALED_EXP_LIMIT), x));
    struct exp_parts parts;
    exp_split_biased(1, &x, 0, &parts);
    return (struct scaled){exp_of_remainder(parts), parts.power - ROUNDER};
}

/* Applies the exponent in two halves, since 2^exponent itself may be out of range. */
INLINE vreal scaled_value(struct scaled x) {
    const vreal limit = v_splat(BY_PRECISION(200.0F, 1200.0));
    const vreal exponent = v_min(limit, v_max(-limit, x.exponent));
    const vreal biased_rounder = v_splat(ROUNDER + EXPONENT_BIAS);
    const vreal first = v_fma(exponent, v_splat(0.5F), biased_rounder);
    const vreal second = (exponent - (first - biased_rounder)) + biased_rounder;
    return x.mantissa * v_from_bits(v_bits(first) << MANTISSA_BITS) *
           v_from_bits(v_bits(second) << MANTISSA_BITS);
}
