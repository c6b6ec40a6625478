/* The natural logarithm, in pieces, so that callers can cancel the large part exactly:
 * x = 2^exponent * (1 + fraction), and log x = exponent * ln 2 + log(1 + fraction). */
#pragma once

#include "math/basic.h"
#include "math/coefficients.h"

struct log_parts {
    vreal exponent;
    vreal fraction; /* in [sqrt(1/2) - 1, sqrt(2) - 1) */
};

/* Splits x * 2^shift, exactly. x must be positive, finite and normal. */
INLINE struct log_parts log_split(vreal x, int shift) {
    const vbits lowest = v_bits(v_splat(SQRT_HALF));
    const real_bits offset = (real_bits)shift << MANTISSA_BITS;
    const vbits above = v_bits(x) + offset - lowest;
    return (struct log_parts){v_exponent(above),
                              v_from_bits(v_bits(x) + offset - (above & ~MANTISSA_MASK)) - 1};
}

/* Giving a subnormal the exponent field of 1, and then subtracting 1, scales it up exactly. A
 * multiplication would too, but some CPUs run that in slow microcode. */
INLINE vreal subnormal_over_real_min(vreal x) {
    return v_from_bits(v_bits(x) | v_bits(v_splat(1))) - 1;
}

/* log_split for subnormals too. */
INLINE struct log_parts log_split_subnormal(vreal x, int shift) {
    const vmask subnormal = v_less(x, v_splat(REAL_MIN));
    struct log_parts parts = log_split(v_select(subnormal, subnormal_over_real_min(x), x), shift);
    parts.exponent -= v_select(subnormal, v_splat(EXPONENT_BIAS - 1), v_zero());
    return parts;
}

/* log(1 + fraction) = factor * series. */
struct log_product {
    vreal factor, series;
};

/* Float32 takes a polynomial in the fraction; float64 one in the square of fraction / (2 +
 * fraction), which needs a third of the terms. */
INLINE void log_of_fraction(int count, const struct log_parts *x, struct log_product *logs) {
    vreal variable[BATCH];
    vreal series[BATCH];
    UNROLLED_FOR (k, count) {
        logs[k].factor = BY_PRECISION(x[k].fraction, x[k].fraction / (x[k].fraction + 2));
        variable[k] = BY_PRECISION(logs[k].factor, logs[k].factor * logs[k].factor);
    }
    POLYNOMIAL(count, variable, LOG_COEFFICIENTS, series);
    UNROLLED_FOR (k, count) {
        logs[k].series = series[k];
    }
}

/* Adds log(1 + fraction) to `sum`, with one rounding. */
INLINE void add_log_of_fraction(int count, const struct log_parts *x, vreal *sum) {
    struct log_product logs[BATCH];
    log_of_fraction(count, x, logs);
    UNROLLED_FOR (k, count) {
        sum[k] = v_fma(logs[k].factor, logs[k].series, sum[k]);
    }
}

/* exponent * ln 2 - y, which add_log_of_fraction turns into log(x) - y. The product with LN2_HIGH
 * is exact, and y is subtracted from it before anything is rounded. So the error is a few u times
 * 1 + |log(x) - y|, however large log(x) is. */
INLINE vreal log_of_exponent_minus(struct log_parts x, vreal y) {
    return v_fma(x.exponent, v_splat(LN2_LOW), v_fma(x.exponent, v_splat(LN2_HIGH), -y));
}

/* log(1 + x) for finite x > -1, with a relative error of a few u. `logs` may be `x`. */
INLINE void logs_of_one_plus(int count, const vreal *x, vreal *logs) {
    struct log_parts parts[BATCH];
    UNROLLED_FOR (k, count) {
        parts[k] = log_split(x[k] + 1, 0);
        parts[k].fraction = v_select(v_equal(parts[k].exponent, v_zero()), x[k], parts[k].fraction);
        logs[k] = parts[k].exponent * LN2;
    }
    add_log_of_fraction(count, parts, logs);
}

INLINE vreal log_of_one_plus(vreal x) {
    logs_of_one_plus(1, &x, &x);
    return x;
}
