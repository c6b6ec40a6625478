/* The standard normal distribution function, and its logarithm.
 *
 * With a = |x|, the tail ndtr(-a) comes straight from a table: for every float32, and up to 8 in
 * float64. Further out it falls too fast to tabulate, and is computed as exp(-a^2 / 2) * R(a). R,
 * the scaled tail, is smooth and has a table. a^2 is taken exactly, since its rounding error would
 * be magnified a^2 / 2 times. The logarithm has a table from -6 to 6. */
#pragma once

#include "math/normal_tables.h"
#include "math/scaled.h"

/* The tail rounds to 0 from here on. */
#define NDTR_VANISHES BY_PRECISION(14.25F, 38.5)

/* exp(-a^2 / 2) = 2^n * (1 + rise). */
struct bell {
    vreal power; /* holds n + bias in its low bits, as in exp.h */
    vreal rise;
};

INLINE struct bell bell_of(vreal a, real bias) {
    const vreal half = a * (real)-0.5;
    const vreal rounder = v_splat(ROUNDER + bias);
    const vreal power = v_fma(a * (real)(INVERSE_LN2 * -0.5), a, rounder);
    const vreal n = power - rounder;
    /* The product with LN2_HIGH is exact, so -a^2 / 2 is rounded only after the multiple of log 2
     * has been taken off. */
    const vreal rough = v_fma(half, a, n * -LN2_HIGH);
    const vreal r = v_fma(n, v_splat(-LN2_LOW), rough);
    return (struct bell){power, rough + v_fma(r * r, lone_exp_curve(r), n * -LN2_LOW)};
}

/* exp(-a^2 / 2) * factor, for `a` up to NDTR_VANISHES. */
INLINE vreal times_bell(vreal a, struct piece_sum factor) {
    /* The scale 2^n is built in the exponent field, which cannot express a subnormal. It is
     * therefore made 2^96 too large, and `unshift` takes that factor off at the end. */
    const struct bell bell = bell_of(a, EXPONENT_BIAS + 96);
    const vreal product = factor.value + v_fma(factor.value + factor.rest, bell.rise, factor.rest);
    /* Intel's CPUs take a slow path for a product that underflows, but not for one with 0. */
    const vreal unshift = v_select(v_less(a, v_splat(NDTR_VANISHES)), v_splat(0x1p-96F), v_zero());
    return product * scale_of_power(bell.power) * unshift;
}

INLINE vreal before_vanishing(vreal a) { return v_min(v_splat(NDTR_VANISHES), a); }

INLINE void ndtr_place(vreal x, struct place *place) {
    find_place(TAIL, v_min(v_splat(BY_PRECISION(NDTR_VANISHES, TAIL.end)), v_abs(x)), place);
}

/* ndtr(-a). In float32 the table is scaled up, so that none of its numbers is subnormal. */
INLINE vreal tail_beyond(vreal a, const struct place *place) {
    const vreal near = total_of(piece_at(TAIL, place)) * TAIL_UNSCALE;
    const vmask is_far = v_less(v_splat(TAIL.end), a);
    if (__builtin_expect(m_any(is_far), 0) && PRECISION == 64) {
        const vreal bounded = before_vanishing(a);
        return v_select(is_far, times_bell(bounded, piecewise(SCALED_TAIL, bounded)), near);
    }
    return near;
}

/* Largest errors measured:
 *     float32, every value: 1.31 ULP at -12.7921505
 *     float64, 10 million samples: 1.60 ULP at -36.47121384728693 */
INLINE vreal ndtr_value(vreal x, const struct place *place) {
    const vreal mass = tail_beyond(v_abs(x), place);
    /* 1 - mass or mass itself, by the sign bit. With one lane, a select would be a branch that is
     * mispredicted half the time. */
    const vreal start = v_from_bits(((v_bits(x) >> (PRECISION - 1)) - 1) & v_bits(v_splat(1)));
    return v_abs(start - mass);
}

/* R(a) from FAR_TAIL_START on, by a series in 1 / a^2. This is 0 for an infinite `a`. */
INLINE vreal far_scaled_tail(vreal a) {
    const vreal inverse = 1 / a;
    /* The square of a smaller inverse would not affect the series, and could underflow, which is
     * slow. */
    const vreal bounded = v_max(inverse, v_splat(0x1p-40F));
    const vreal square = bounded * bounded;
    vreal series;
    POLYNOMIAL(1, &square, FAR_TAIL_COEFFICIENTS, &series);
    return series * inverse;
}

/* Fills in the lanes that lie beyond the table. Below it, log_ndtr is log R(a) - a^2 / 2. Above it,
 * the tail is so small that log(1 - tail) needs only two terms. */
OUT_OF_LINE vreal with_far_logarithms(vreal x, vreal result) {
    const vreal far = v_splat(FAR_TAIL_START);
    const vmask is_below = v_less(x, -far);
    if (m_any(is_below)) {
        const struct log_parts parts = log_split(far_scaled_tail(v_max(-x, far)), 0);
        vreal log_r = parts.exponent * LN2;
        add_log_of_fraction(1, &parts, &log_r);
        result = v_select(is_below, v_fma(x * (real)-0.5, x, log_r), result);
    }
    const vmask is_above = v_less(far, x);
    if (m_any(is_above)) {
        const vreal a = v_max(x, far);
        struct place place;
        ndtr_place(a, &place);
        const vreal tail = tail_beyond(a, &place);
        result = v_select(is_above, -v_fma(tail * (real)0.5, tail, tail), result);
    }
    return result;
}

INLINE void log_ndtr_place(vreal x, struct place *place) { find_place(LOG_NDTR, x, place); }

/* Largest errors measured:
 *     float32, every value: 1.31 ULP at 12.7921505
 *     float64, 10 million samples: 1.60 ULP at 36.47121384728693 */
INLINE vreal log_ndtr_value(vreal x, const struct place *place) {
    const vreal near = total_of(piece_at(LOG_NDTR, place));
    const bool any_far = m_any(v_less(v_splat(FAR_TAIL_START), v_abs(x)));
    return __builtin_expect(any_far, 0) ? with_far_logarithms(x, near) : near;
}

/* The density, in a form that does not underflow before an upstream gradient has multiplied it. */
INLINE struct scaled density_of(vreal a) {
    /* Beyond this cap on `a`, no upstream gradient could bring the density, or its reciprocal, back
     * into range. */
    const struct bell bell = bell_of(v_min(v_splat(BY_PRECISION(20.0F, 54.0)), a), 0);
    const vreal height = v_splat(INVERSE_SQRT_TWO_PI);
    return (struct scaled){v_fma(bell.rise, height, height), bell.power - ROUNDER};
}

INLINE vreal ndtr_gradient(vreal x, vreal upstream) {
    return scaled_value(scaled_times(density_of(v_abs(x)), scaled_of(upstream)));
}

/* The slope of log_ndtr, which is the density over ndtr, as numerator / denominator. */
struct log_slope {
    struct scaled numerator, denominator;
};

INLINE struct log_slope log_ndtr_slope(vreal x) {
    const vreal a = v_abs(x);
    const vmask is_upper = v_less(v_zero(), x);
    const vreal far = v_splat(SCALED_TAIL.end - 1); /* the end itself has no piece */
    const struct piece_sum r = piecewise(SCALED_TAIL, v_min(far, a));
    /* For x below 0, the density and ndtr share the factor exp(-a^2 / 2), so both leave it out. */
    const vreal bell_at = v_select(is_upper, a, v_zero());
    vreal denominator =
        v_select(is_upper, 1 - times_bell(before_vanishing(bell_at), r), total_of(r));
    const vmask is_far = v_less(x, -far);
    if (__builtin_expect(m_any(is_far), 0)) {
        denominator = v_select(is_far, far_scaled_tail(v_max(a, far)), denominator);
    }
    return (struct log_slope){density_of(bell_at), scaled_of(denominator)};
}

INLINE vreal log_ndtr_gradient(vreal x, vreal upstream) {
    const struct log_slope slope = log_ndtr_slope(x);
    return scaled_value(
        scaled_times(scaled_over(slope.numerator, slope.denominator), scaled_of(upstream)));
}
