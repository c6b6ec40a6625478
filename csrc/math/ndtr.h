/* The standard normal distribution function, and its logarithm.
 *
 * With a = |x|, the tail ndtr(-a) comes straight from a table for a below NEAR_END, which covers
 * nearly all of a normal sample. Further out the tail falls too fast to tabulate, and is computed
 * as exp(-a^2 / 2) * R(a). R, the scaled tail, is smooth and has a table. a^2 is taken exactly,
 * since its rounding error would be magnified a^2 / 2 times. The logarithm has tables of the same
 * two kinds. */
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

/* NEAR_TAIL and NEAR_UPPER_LOG reach 4, but their last pieces fall too steeply to stay well within
 * the error bound. */
#define NEAR_END BY_PRECISION(3.875F, 3.5)

/* A function f(a) that decays like the tail. `near` tabulates f below NEAR_END, and `scaled`
 * tabulates f(a) * exp(a^2 / 2) for use beyond. Only the `wanted` lanes of the result are valid. */
INLINE vreal falling(struct pieces near, struct pieces scaled, vreal a, vmask wanted) {
    const vmask is_near = v_less(a, v_splat(NEAR_END));
    const bool any_far = m_any(m_and(wanted, m_not(is_near)));
    vreal value = v_zero();
    if (__builtin_expect(!any_far || m_any(m_and(wanted, is_near)), 1)) {
        const struct piece_sum direct = piecewise(near, v_min(a, v_splat(NEAR_END)));
        value = direct.value + direct.rest;
    }
    if (__builtin_expect(any_far, 0)) {
        const vreal bounded = before_vanishing(a);
        value = v_select(is_near, value, times_bell(bounded, piecewise(scaled, bounded)));
    }
    return value;
}

/* Largest errors measured:
 *     float32, every value: 1.66 ULP at -5.0555067
 *     float64, 9 million samples: 1.57 ULP at -37.130062506415754 */
INLINE vreal ndtr_value(vreal x) {
    const vmask every_lane = v_equal(v_zero(), v_zero());
    const vreal mass = falling(NEAR_TAIL, SCALED_TAIL, v_abs(x), every_lane);
    /* 1 - mass or 0 + mass, by the sign bit. With one lane, a select would be a branch that is
     * mispredicted half the time. */
    const vreal start = v_from_bits(((v_bits(x) >> (PRECISION - 1)) - 1) & v_bits(v_splat(1)));
    return start - v_with_sign_of(mass, x);
}

/* R(a) from FAR_TAIL_START on, where a series in 1 / a^2 takes over from the table. This is 0 for
 * an infinite `a`. */
OUT_OF_LINE vreal far_scaled_tail(vreal a) {
    const vreal inverse = 1 / a;
    /* The square of a smaller inverse would not affect the series, and could underflow, which is
     * slow. */
    const vreal bounded = v_max(inverse, v_splat(0x1p-40F));
    const vreal square = bounded * bounded;
    vreal series;
    POLYNOMIAL(1, &square, FAR_TAIL_COEFFICIENTS, &series);
    return series * inverse;
}

OUT_OF_LINE vreal far_log_of_scaled_tail(vreal a) {
    const struct log_parts parts = log_split(far_scaled_tail(a), 0);
    vreal logarithm = parts.exponent * LN2;
    add_log_of_fraction(1, &parts, &logarithm);
    return logarithm;
}

/* log_ndtr is log R(a) - a^2 / 2 for x below 0, and decays like the tail for x above 0.
 * Largest errors measured:
 *     float32, every value: 1.73 ULP at 4.635002
 *     float64, 9 million samples: 2.30 ULP at 5.6999318163474655 */
INLINE vreal log_ndtr_value(vreal x) {
    const vreal a = v_abs(x);
    const vreal far = v_splat(FAR_TAIL_START);
    const vmask is_upper = v_less(v_zero(), x);
    vreal upper = v_zero();
    if (m_any(is_upper)) {
        upper = -falling(NEAR_UPPER_LOG, SCALED_UPPER_LOG, a, is_upper);
    }
    if (m_all(is_upper)) {
        return upper;
    }
    const struct piece_sum log_r = piecewise(LOG_OF_SCALED_TAIL, v_min(far, a));
    vreal logarithm = log_r.value + log_r.rest;
    const vmask is_far = v_less(x, -far);
    if (__builtin_expect(m_any(is_far), 0)) {
        logarithm = v_select(is_far, far_log_of_scaled_tail(v_max(a, far)), logarithm);
    }
    return v_select(is_upper, upper, v_fma(a * (real)-0.5, a, logarithm));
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
    const vreal far = v_splat(FAR_TAIL_START);
    const struct piece_sum r = piecewise(SCALED_TAIL, v_min(far, a));
    /* For x below 0, the density and ndtr share the factor exp(-a^2 / 2), so both leave it out. */
    const vreal bell_at = v_select(is_upper, a, v_zero());
    vreal denominator =
        v_select(is_upper, 1 - times_bell(before_vanishing(bell_at), r), r.value + r.rest);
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
