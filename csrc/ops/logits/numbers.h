/* exp and log in float64 for the few numbers that each row has, such as its sum of weights. */
#pragma once

#include "engine/loops/storage.h"
#include "math/exp.h"
#include "math/log.h"

#if PRECISION == 64

/* The lanes past the end are 0. */
INLINE vreal load_at_most(const double *numbers, ptrdiff_t count) {
    if (count >= LANES) {
        return v_load(numbers);
    }
    double lanes[LANES] = {0};
    memcpy(lanes, numbers, count * sizeof *numbers);
    return v_load(lanes);
}

INLINE void replace_each(vreal function(vreal), double *numbers, ptrdiff_t count) {
    ptrdiff_t done = 0;
    for (; done + LANES <= count; done += LANES) {
        v_store(numbers + done, function(v_load(numbers + done)));
    }
    if (done < count) {
        double lanes[LANES];
        v_store(lanes, function(load_at_most(numbers + done, count - done)));
        memcpy(numbers + done, lanes, (count - done) * sizeof *numbers);
    }
}

INLINE vreal exp_of_any(vreal x) {
    vreal result;
    if (__builtin_expect(m_all(v_less(v_abs(x), v_splat(EXP_NORMAL_LIMIT))), 1)) {
        exp_normal(1, &x, &result);
        return result;
    }
    /* Intel's CPUs take a hundred cycles over each underflow, and -inf is common here. */
    const vmask vanishes = v_less(x, v_splat(-746));
    const vreal power = v_select(vanishes, v_zero(), x);
    exp_anywhere(1, &power, &result);
    return v_select(v_is_nan(x), x, v_select(vanishes, v_zero(), result));
}

INLINE vreal log_of_any(vreal x) {
    const struct log_parts parts = log_split_subnormal(x, 0);
    vreal result = log_of_exponent_minus(parts, v_zero());
    add_log_of_fraction(1, &parts, &result);
    return v_select(v_is_finite(x), v_select(v_equal(x, v_zero()), v_splat(-INFINITY), result), x);
}

INLINE vreal log_of_one_plus_any(vreal x) {
    return v_select(v_is_finite(x), log_of_one_plus(x), x);
}

static void exp_kernel(double *numbers, ptrdiff_t count) {
    replace_each(exp_of_any, numbers, count);
}

static void log_kernel(double *numbers, ptrdiff_t count) {
    replace_each(log_of_any, numbers, count);
}

static void log_of_one_plus_kernel(double *numbers, ptrdiff_t count) {
    replace_each(log_of_one_plus_any, numbers, count);
}

#endif
