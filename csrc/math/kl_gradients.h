/* The gradients of w p (log p - x), a term of kl_div times its weight w. Here p is the target's
 * probability and x the model's log-probability:
 *
 *     of x:  -p w        of p:  (log p - x + 1) w        of log p:  p (log p - x + 1) w
 *
 * The caller replaces them with 0 where p or w is 0. */
#pragma once

#include "math/scaled.h"

INLINE void kl_gradients_of_probability(const vreal x[BATCH], const vreal p[BATCH],
                                        const vreal weight[BATCH], vreal gradient[BATCH]) {
    struct log_parts parts[BATCH];
    UNROLLED_FOR (k, BATCH) {
        parts[k] = log_split_subnormal(p[k], 0);
        gradient[k] = log_of_exponent_minus(parts[k], x[k]);
    }
    add_log_of_fraction(BATCH, parts, gradient);
    UNROLLED_FOR (k, BATCH) {
        /* log_split reads infinity as a finite number, but its logarithm is itself. */
        const vreal gap = v_select(v_equal(p[k], v_splat(INFINITY)), p[k] - x[k], gradient[k]);
        gradient[k] = v_select(v_less(v_zero(), p[k]), (gap + 1) * weight[k], v_splat(NAN));
    }
}

struct kl_log_gradients {
    vreal of_x, of_log_p;
};

/* For lanes in which p is not a normal number, or p (log p - x + 1) is not finite. */
OUT_OF_LINE struct kl_log_gradients kl_extreme_log_gradients(vreal x, vreal log_p, vreal weight) {
    const struct scaled p = scaled_exp(log_p);
    const struct scaled w = scaled_of(weight);
    /* Clamping keeps log_p - x from overflowing. Below the limit the gradient is 0 anyway. */
    const vreal slope = (v_max(v_splat(-SCALED_EXP_LIMIT), log_p) - x) + 1;
    return (struct kl_log_gradients){
        -scaled_value(scaled_times(p, w)),
        scaled_value(scaled_times(scaled_times(p, scaled_of(slope)), w))};
}

/* Each lane picks its formula by its own values, so it does not depend on its neighbours. `of_x`
 * does not depend on x either, which the caller leaves out if it wants only that gradient. */
INLINE void kl_gradients_of_logarithm(const vreal x[BATCH], const vreal log_p[BATCH],
                                      const vreal weight[BATCH], vreal of_x[BATCH],
                                      vreal of_log_p[BATCH]) {
    vreal p[BATCH];
    exp_normal(BATCH, log_p, p);
    UNROLLED_FOR (k, BATCH) {
        const vreal pull = p[k] * ((log_p[k] - x[k]) + 1);
        of_x[k] = -p[k] * weight[k];
        of_log_p[k] = pull * weight[k];
        const vmask p_is_normal = v_less(v_abs(log_p[k]), v_splat(EXP_NORMAL_LIMIT));
        const vmask in_range = m_and(p_is_normal, v_is_finite(pull));
        if (__builtin_expect(!m_all(in_range), 0)) {
            const struct kl_log_gradients extreme =
                kl_extreme_log_gradients(x[k], log_p[k], weight[k]);
            of_x[k] = v_select(p_is_normal, of_x[k], extreme.of_x);
            of_log_p[k] = v_select(in_range, of_log_p[k], extreme.of_log_p);
        }
    }
}
