/* The inverse of the standard normal distribution function, of a probability and of its logarithm.
 *
 * The "mass" m is the smaller of p and 1 - p, and the "rarity" is -log p. Each result is the
 * distance of its input from where the quantile is 0, times a slope from a table: (p - 1/2) * S(m)
 * for ndtri, and (log 2 - rarity) * T(rarity) for ndtri_exp. Both tables start at 2^-17. For a
 * smaller mass, both functions look up -log m in T. ndtri depends on p only through values that are
 * the same for 1 - p, up to sign, so it is exactly odd about 1/2. */
#pragma once

#include "math/ndtr.h"

/* Only the last step makes a rounding error on the scale of the result's last bit. */
INLINE vreal times_slope(struct exact distance, struct piece_sum slope) {
    return v_fma(distance.high, slope.value,
                 v_fma(distance.high, slope.rest, distance.low * total_of(slope)));
}

INLINE void ndtri_exp_place(vreal log_p, struct place *place) {
    find_place(SLOPE_BY_RARITY, -log_p, place);
}

/* ndtri_exp, for a rarity within the range of its table. */
INLINE vreal quantile_at(struct exact log_p, const struct place *place) {
    struct exact distance = exact_difference(log_p.high, v_splat(-LN2));
    distance.low += log_p.low + LN2_REST;
    return times_slope(distance, piece_at(SLOPE_BY_RARITY, place));
}

INLINE vreal quantile_of_log(struct exact log_p) {
    struct place place;
    ndtri_exp_place(log_p.high, &place);
    place.t -= log_p.low;
    return quantile_at(log_p, &place);
}

/* The logarithm of a small positive mass. Dozens of neighbouring masses have the same quantile
 * there, so the slightest rounding error could put two results out of order. To prevent that, both
 * the mass and its logarithm are rounded to steps that are larger than any later error. */
INLINE struct exact stepped_log(vreal mass) {
    const struct log_parts exact = log_split_subnormal(mass, 0);
    const vbits mantissa = v_bits(exact.fraction + 1);
    struct log_parts parts = log_split(v_from_bits((mantissa + 2) & ~(real_bits)3), 0);
    parts.exponent += exact.exponent;
    vreal low = parts.exponent * LN2_LOW;
    add_log_of_fraction(1, &parts, &low);
    const struct exact sum = ordered_sum(parts.exponent * LN2_HIGH, low);
    const vreal rounder = sum.high * (real)0.125;
    /* A number halfway between two floats can be split in two ways. This sum settles on one. */
    return ordered_sum(sum.high, (sum.low + rounder) - rounder);
}

/* Gives a tail's quantile the sign of `offset`, with infinity for a mass of 0 and NaN for a
 * negative or NaN mass. */
INLINE vreal finish_tail(vreal size, vreal mass, vreal offset) {
    const vreal special = v_select(v_equal(mass, v_zero()), v_splat(INFINITY), v_splat(NAN));
    return v_with_sign_of(v_select(v_less(v_zero(), mass), size, special), offset);
}

/* Replaces a mass that is not small and positive with the table's start. The tail is not used in
 * such a lane, and the stand-in keeps it from causing slow arithmetic. */
INLINE vreal small_or_stand_in(vreal mass) {
    const vreal largest = v_splat(SLOPE_BY_MASS.start);
    return v_select(v_less(v_zero(), mass), v_min(mass, largest), largest);
}

OUT_OF_LINE vreal ndtri_tail(vreal mass, vreal offset) {
    return finish_tail(-quantile_of_log(stepped_log(small_or_stand_in(mass))), mass, offset);
}

INLINE vreal mass_of(vreal p) { return v_min(1 - p, p); }

/* A mass of 1/2 lies just outside the table, which is harmless because its slope is multiplied by
 * 0. A mass below the table is raised to its start, since a subnormal one would be slow. */
INLINE void ndtri_place(vreal p, struct place *place) {
    find_place(SLOPE_BY_MASS, v_max(mass_of(p), v_splat(SLOPE_BY_MASS.start)), place);
}

/* Largest errors measured:
 *     float32, every value: 0.66 ULP at 2.7862069e-15
 *     float64, 10 million samples: 0.65 ULP at 7.6383530715977e-15 */
INLINE vreal ndtri_value(vreal p, const struct place *place) {
    const vreal mass = mass_of(p);
    const struct exact offset = ordered_sum(v_splat(-0.5F), p);
    const vmask is_central = v_less(v_splat(SLOPE_BY_MASS.start), mass);
    if (__builtin_expect(m_all(is_central), 1)) {
        return times_slope(offset, piece_at(SLOPE_BY_MASS, place));
    }
    const vreal tail = ndtri_tail(mass, offset.high);
    if (!m_any(is_central)) {
        return tail;
    }
    return v_select(is_central, times_slope(offset, piece_at(SLOPE_BY_MASS, place)), tail);
}

INLINE vreal ndtri_gradient(vreal p, vreal upstream) {
    return scaled_value(scaled_over(scaled_of(upstream), density_of(v_abs(VALUE_OF(ndtri, p)))));
}

/* For a rarity beyond its table. With L the rarity, A = log(4 pi L) and w = 1 / 2L, solving the
 * tail's asymptotic series gives x^2 = 2L - A + (A - 2) w + (A^2 / 2 - 3A + 7) w^2. */
INLINE vreal far_quantile(vreal rarity) {
    /* From here on the corrections vanish beside 2L, and could overflow or underflow. */
    const vreal bounded = v_min(rarity, v_splat(BY_PRECISION(0x1p40F, 0x1p70)));
    const vreal a = log_of_one_plus(bounded * (2 * SQRT_TWO_PI * SQRT_TWO_PI) - 1);
    const vreal w = (real)0.5 / bounded;
    const vreal second = v_fma(v_fma(a, v_splat(0.5F), v_splat(-3)), a, v_splat(7));
    const vreal correction = v_fma(v_fma(second, w, a - 2), w, -a);
    return 2 * v_sqrt(v_fma(correction, v_splat(0.25F), rarity * (real)0.5));
}

/* ndtri_exp for any input. Lanes within the table get the same bits as from quantile_at. */
OUT_OF_LINE vreal ndtri_exp_anywhere(vreal log_p) {
    const vreal rarity = -log_p;
    const vreal end = v_splat(SLOPE_BY_RARITY.end);
    const vmask is_near_one = m_not(v_less(v_splat(SLOPE_BY_RARITY.start), rarity));
    struct exact argument = {-v_min(rarity, end), v_zero()};
    if (m_any(is_near_one)) {
        /* The mass is 1 - exp(-r), whose series is short for so small an r. */
        const vreal r = small_or_stand_in(rarity);
        const vreal bounded = v_max(r, v_splat(0x1p-60F)); /* A product that underflows is slow. */
        const vreal curve = v_fma(v_fma(bounded, v_splat((real)-1 / 24), v_splat((real)1 / 6)),
                                  bounded, v_splat(-0.5F));
        const struct exact log_mass = stepped_log(v_fma(curve * bounded, r, r));
        argument = (struct exact){v_select(is_near_one, log_mass.high, argument.high),
                                  v_select(is_near_one, log_mass.low, argument.low)};
    }
    vreal x = quantile_of_log(argument);
    const vmask is_in_table = v_less(rarity, end);
    if (!m_all(is_in_table)) {
        x = v_select(is_in_table, x, -far_quantile(v_max(rarity, end)));
    }
    /* The rarity stands in for the mass: it is 0, negative or NaN exactly where the mass is. */
    return v_select(is_near_one, finish_tail(-x, rarity, v_zero()), x);
}

/* Largest errors measured:
 *     float32, every value: 0.85 ULP at -268402.12
 *     float64, 10 million samples: 0.85 ULP at -1066664.2384572306 */
INLINE vreal ndtri_exp_value(vreal log_p, const struct place *place) {
    const vmask is_in_table = m_and(v_less(v_splat(-SLOPE_BY_RARITY.end), log_p),
                                    v_less(log_p, v_splat(-SLOPE_BY_RARITY.start)));
    if (__builtin_expect(m_all(is_in_table), 1)) {
        return quantile_at((struct exact){log_p, v_zero()}, place);
    }
    return ndtri_exp_anywhere(log_p);
}

/* ndtri_exp is the inverse of log_ndtr, so its slope is the reciprocal of log_ndtr's. */
INLINE vreal ndtri_exp_gradient(vreal log_p, vreal upstream) {
    const struct log_slope slope = log_ndtr_slope(VALUE_OF(ndtri_exp, log_p));
    return scaled_value(
        scaled_times(scaled_over(slope.denominator, slope.numerator), scaled_of(upstream)));
}
