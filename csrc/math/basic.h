/* Small exact operations and polynomials. Include a back end from simd/ first.
 *
 * In the error bounds of math/, u is the unit roundoff: 2^-24 in float32 and 2^-53 in float64. */
#pragma once

#include "simd/real.h"

/* Functions with long chains of dependent steps take arrays of `count` vectors, at most BATCH, and
 * advance them side by side. CPUs do not look far enough ahead to overlap the chains unaided. */
enum { BATCH = 4 };

// NOLINTBEGIN(bugprone-macro-parentheses): `index` is being declared
#define UNROLLED_FOR(index, count)                                                                 \
    UNROLL_FULLY(4) for (ptrdiff_t index = 0; index < (count); index++)
// NOLINTEND(bugprone-macro-parentheses)

INLINE vreal v_zero(void) { return v_splat(0); }
INLINE vreal v_abs(vreal x) { return v_from_bits(v_bits(x) & ~SIGN_BIT); }
INLINE vmask v_is_nan(vreal x) { return v_unordered(x, x); }
INLINE vmask v_is_finite(vreal x) { return v_less(v_abs(x), v_splat(INFINITY)); }

INLINE bool all_finite(vreal x) { return m_all(v_is_finite(x)); }

/* 0 where `factor` is 0, even if `x` is infinite or NaN there, and `x` elsewhere. */
INLINE vreal zero_where_zero(vreal factor, vreal x) {
    return v_select(v_equal(factor, v_zero()), v_zero(), x);
}

INLINE vreal sum_of_batch(const vreal x[BATCH]) { return (x[0] + x[1]) + (x[2] + x[3]); }

INLINE vreal v_with_sign_of(vreal magnitude, vreal sign) {
    return v_from_bits(v_bits(magnitude) | (v_bits(sign) & SIGN_BIT));
}

/* An unevaluated sum: `low` is what rounding took from `high`. */
struct exact {
    vreal high, low;
};

/* Knuth's two-sum, for a difference. `low` is NaN if `high` is not finite. */
INLINE struct exact exact_difference(vreal a, vreal b) {
    const vreal high = a - b;
    const vreal b_used = a - high;
    return (struct exact){high, (a - (high + b_used)) + (b_used - b)};
}

/* a + b exactly, in fewer steps. `a` must be 0 or the larger in magnitude. */
INLINE struct exact ordered_sum(vreal a, vreal b) {
    const vreal high = a + b;
    return (struct exact){high, b - (high - a)};
}

/* Horner's rule. A long polynomial takes two terms per step, which halves the chain of dependent
 * steps at the cost of computing x^2. The two lowest terms still get a step each, because their
 * roundings decide the error. */
INLINE void horner(int count, const vreal *x, const real *coefficients, int terms, vreal *sum) {
    const int lowest_paired = terms > 10 ? 2 : terms;
    int power = terms - 1;
    UNROLLED_FOR (k, count) {
        sum[k] = v_splat(coefficients[power]);
    }
    UNROLL_FULLY(16)
    for (; power - 2 >= lowest_paired; power -= 2) {
        UNROLLED_FOR (k, count) {
            const vreal pair =
                v_fma(x[k], v_splat(coefficients[power - 1]), v_splat(coefficients[power - 2]));
            sum[k] = v_fma(sum[k], x[k] * x[k], pair);
        }
    }
    UNROLL_FULLY(16)
    for (; power > 0; power--) {
        UNROLLED_FOR (k, count) {
            sum[k] = v_fma(sum[k], x[k], v_splat(coefficients[power - 1]));
        }
    }
}

#define POLYNOMIAL(count, x, coefficients, sum)                                                    \
    horner(count, x, coefficients, (int)(sizeof(coefficients) / sizeof(real)), sum)
