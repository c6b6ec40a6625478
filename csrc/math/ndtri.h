/* The inverse of the standard normal distribution function, of a probability and of its logarithm.
 *
 * The "mass" m is the smaller of p and 1 - p, and the "rarity" is -log m. In the centre the
 * result is (p - 1/2) * S(m), and in the tails, where m is below 2^-17, its magnitude is Q(-log m).
 * S and Q come from tables. Both formulas depend on p only through values that are the same for
 * 1 - p, up to sign, so ndtri is exactly odd about 1/2. */
#pragma once

#include "math/ndtr.h"

/* False for NaN. */
INLINE vmask is_central(vreal mass) { return v_less(v_splat(CENTRAL_SLOPE.start), mass); }

/* `offset` is p - 1/2. Only the last step makes a rounding error on the scale of the result's last
 * bit. A mass of 1/2 lies just outside the table, which is harmless because its offset is 0. */
INLINE vreal central_quantile(vreal mass, struct exact offset) {
    const struct piece_sum slope =
        piecewise(CENTRAL_SLOPE, v_max(mass, v_splat(CENTRAL_SLOPE.start)));
    return v_fma(offset.high, slope.value,
                 v_fma(offset.high, slope.rest, offset.low * (slope.value + slope.rest)));
}

/* -log(mass), for a mass that is above 0 and not central. */
INLINE struct exact rarity_of(vreal mass) {
    const struct log_parts parts = log_split_subnormal(mass, 0);
    vreal low = parts.exponent * LN2_LOW;
    add_log_of_fraction(1, &parts, &low);
    return ordered_sum(parts.exponent * -LN2_HIGH, -low);
}

/* The magnitude of the quantile, for a rarity within the range of TAIL_QUANTILE. */
INLINE vreal tail_quantile(struct exact rarity) {
    const struct piece_sum q = piecewise(TAIL_QUANTILE, rarity.high);
    return q.value + v_fma(rarity.low, q.slope, q.rest);
}

/* Gives a tail's quantile the sign of `offset`, with infinity for a mass of 0 and NaN for a
 * negative or NaN mass. */
INLINE vreal finish_tail(vreal size, vreal mass, vreal offset) {
    const vreal special = v_select(v_equal(mass, v_zero()), v_splat(INFINITY), v_splat(NAN));
    return v_with_sign_of(v_select(v_less(v_zero(), mass), size, special), offset);
}

/* Replaces a central, zero, negative or NaN mass, whose tail is not needed, with an ordinary one,
 * so that the lane causes no slow arithmetic. */
INLINE vreal small_or_stand_in(vreal mass) {
    const vreal largest = v_splat(CENTRAL_SLOPE.start);
    return v_select(v_less(v_zero(), mass), v_min(mass, largest), largest);
}

INLINE vreal ndtri_tail(vreal mass, vreal offset) {
    return finish_tail(tail_quantile(rarity_of(small_or_stand_in(mass))), mass, offset);
}

/* Largest errors measured:
 *     float32, every value: 0.77 ULP at 5.741173e-15
 *     float64, 9 million samples: 0.85 ULP at 3.2291505135901876e-15 */
INLINE vreal ndtri_value(vreal p) {
    const vreal mass = v_min(1 - p, p);
    const struct exact offset = ordered_sum(v_splat(-0.5F), p);
    const vmask central = is_central(mass);
    if (__builtin_expect(m_all(central), 1)) {
        return central_quantile(mass, offset);
    }
    const vreal tail = ndtri_tail(mass, offset.high);
    return m_any(central) ? v_select(central, central_quantile(mass, offset), tail) : tail;
}

INLINE vreal ndtri_gradient(vreal p, vreal upstream) {
    return scaled_value(scaled_over(scaled_of(upstream), density_of(v_abs(ndtri_value(p)))));
}

/* For a rarity beyond TAIL_QUANTILE. With L the rarity, A = log(4 pi L) and w = 1 / 2L, solving the
 * tail's asymptotic series gives x^2 = 2L - A + (A - 2) w + (A^2 / 2 - 3A + 7) w^2. */
OUT_OF_LINE vreal far_quantile(vreal rarity) {
    /* From here on the corrections vanish beside 2L, and could overflow or underflow. */
    const vreal bounded = v_min(rarity, v_splat(BY_PRECISION(0x1p40F, 0x1p70)));
    const vreal a = log_of_one_plus(bounded * (2 * SQRT_TWO_PI * SQRT_TWO_PI) - 1);
    const vreal w = (real)0.5 / bounded;
    const vreal second = v_fma(v_fma(a, v_splat(0.5F), v_splat(-3)), a, v_splat(7));
    const vreal correction = v_fma(v_fma(second, w, a - 2), w, -a);
    return 2 * v_sqrt(v_fma(correction, v_splat(0.25F), rarity * (real)0.5));
}

/* `mass` is valid only in the upper tail. In the lower tail the rarity is simply -log_p. */
INLINE vreal ndtri_exp_tail(vreal log_p, vreal mass) {
    const vreal end = v_splat(TAIL_QUANTILE.end - 1); /* the end itself has no piece */
    const vmask is_lower = v_less(log_p, v_splat(-TAIL_QUANTILE.start));
    struct exact rarity = {-log_p, v_zero()};
    if (!m_all(is_lower)) {
        const struct exact upper = rarity_of(small_or_stand_in(mass));
        rarity = (struct exact){v_select(is_lower, rarity.high, upper.high),
                                v_select(is_lower, rarity.low, upper.low)};
    }
    vreal size = tail_quantile((struct exact){v_min(rarity.high, end), rarity.low});
    const vmask is_far = v_less(end, rarity.high);
    if (m_any(is_far)) {
        size = v_select(is_far, far_quantile(v_max(rarity.high, end)), size);
    }
    /* In the upper tail -log_p can stand in for the mass, since it is 0, negative or NaN exactly
     * where 1 - p is. */
    return v_select(is_lower, -size, finish_tail(size, -log_p, v_zero()));
}

/* Largest errors measured:
 *     float32, every value: 1.33 ULP at -0.3718942
 *     float64, 9 million samples: 1.31 ULP at -0.40456008423282797 */
INLINE vreal ndtri_exp_value(vreal log_p) {
    /* Beyond these limits the result comes from ndtri_exp_tail, which does not need exp(log_p)
     * there. */
    const vreal y = v_max(v_min(log_p, v_zero()), v_splat(-16));
    const vreal rounder = v_splat(ROUNDER + EXPONENT_BIAS);
    const vreal power = v_fma(y, v_splat(INVERSE_LN2), rounder);
    const vreal n = power - rounder;
    /* log 2 is split as LN2 + LN2_REST, which holds more digits than exp.h's LN2_HIGH + LN2_LOW.
     * The remainder needs them near log_p = -log 2, where n is -1 and the result crosses zero. The
     * first step, `rough`, is exact. */
    const vreal rough = v_fma(n, v_splat(-LN2), y);
    const vreal r = v_fma(n, v_splat(-LN2_REST), rough);
    const struct exact rise = ordered_sum(rough, v_fma(r * r, lone_exp_curve(r), n * -LN2_REST));

    const vreal scale = scale_of_power(power);
    /* The mass can round to 1/2 although the offset is not 0, and CENTRAL_SLOPE has no piece for
     * 1/2, so the mass is capped at the float just below. */
    const vreal mass =
        v_min(v_min(v_fma(scale, rise.high, scale), v_fma(-scale, rise.high, 1 - scale)),
              v_from_bits(v_bits(v_splat(0.5F)) - 1));
    /* p - 1/2 = scale * (1 + rise) - 1/2, as a rounded value and its rounding error. */
    const vreal start = scale - (real)0.5;
    const vreal high = v_fma(scale, rise.high, start);
    const struct exact offset = {high,
                                 v_fma(scale, rise.low, v_fma(scale, rise.high, start - high))};
    const vmask central = is_central(mass);
    if (__builtin_expect(m_all(central), 1)) {
        return central_quantile(mass, offset);
    }
    const vreal tail = ndtri_exp_tail(log_p, mass);
    return m_any(central) ? v_select(central, central_quantile(mass, offset), tail) : tail;
}

/* ndtri_exp is the inverse of log_ndtr, so its slope is the reciprocal of log_ndtr's. */
INLINE vreal ndtri_exp_gradient(vreal log_p, vreal upstream) {
    const struct log_slope slope = log_ndtr_slope(ndtri_exp_value(log_p));
    return scaled_value(
        scaled_times(scaled_over(slope.denominator, slope.numerator), scaled_of(upstream)));
}
