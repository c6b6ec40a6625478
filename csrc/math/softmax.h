/* The terms of a softmax. A class's depth is its logit, less the row's maximum and over T, and so
 * never above 0. Its weight is exp(depth). */
#pragma once

#include "math/exp.h"

/* 1 / T = before * after * (inverse + inverse_low). The first two are powers of two: `before`
 * keeps differences of huge logits finite for a huge T, and `after` keeps `inverse` finite for a
 * tiny one. Otherwise both are 1. */
struct coldness {
    real before, after, inverse, inverse_low;
};

INLINE struct coldness coldness_of(real temperature) {
    const real before = temperature > BY_PRECISION(0x1p100F, 0x1p900) ? 0.5F : 1;
    const real after = temperature < REAL_MIN ? 0x1p64F : 1;
    const real divisor = temperature * before * after;
    const real inverse = 1 / divisor;
    return (struct coldness){before, after, inverse,
                             BY_PRECISION(fmaf, fma)(-inverse, divisor, 1) * inverse};
}

INLINE struct exact scaled_difference(struct coldness coldness, vreal logit, vreal maximum) {
    const struct exact difference =
        exact_difference(logit * coldness.before, maximum * coldness.before);
    const vreal low = v_select(v_is_nan(difference.low), v_zero(), difference.low);
    return (struct exact){difference.high * coldness.after, low * coldness.after};
}

/* How much the model's depth exceeds the target's, less a centre. */
INLINE vreal gap_between(struct exact model, struct exact target, vreal scale, vreal centre,
                         bool recentred) {
    vreal high = model.high - target.high;
    vreal low = model.low - target.low;
    if (recentred) {
        /* The centre cancels most of `high`, which makes its rounding error count. */
        low += exact_difference(model.high, target.high).low;
        return v_fma(low, scale, v_fma(high, scale, -centre));
    }
    return (high + low) * scale;
}

INLINE vreal depth_of(struct coldness coldness, vreal logit, vreal maximum) {
    return v_fma(logit, v_splat(coldness.before), maximum * -coldness.before) * coldness.after *
           coldness.inverse;
}

/* exp_scale is exactly 0 at this power, which lies just below the normal numbers. */
#define VANISHING_DEPTH BY_PRECISION(-88.0F, -709.0)

/* A NaN passes through. */
INLINE vreal floored(vreal depth) { return v_max(v_splat(VANISHING_DEPTH), depth); }

INLINE vreal weight_of(struct exp_parts depth) {
    return exp_of_remainder(depth) * exp_scale(depth);
}

/* The depths have been floored. */
INLINE void weights_of(int count, const vreal *depths, vreal *weights) {
    struct exp_parts parts[BATCH];
    exp_split_with(SHORT_LN2, count, depths, EXPONENT_BIAS, parts);
    UNROLLED_FOR (k, count) {
        weights[k] = weight_of(parts[k]);
    }
}

/* The same from logits, without the error that comes from rounding a depth: up to 3u * |depth|. */
INLINE void fine_weights_of(struct coldness coldness, int count, const vreal *logits, vreal maximum,
                            vreal *weights) {
    const vreal inverse = v_splat(coldness.inverse);
    vreal depths[BATCH];
    vreal lost[BATCH];
    UNROLLED_FOR (k, count) {
        const struct exact difference =
            exact_difference(logits[k] * coldness.before, maximum * coldness.before);
        const vreal high = difference.high * coldness.after;
        const vreal depth = high * inverse;
        lost[k] = v_fma(difference.low * coldness.after, inverse,
                        v_fma(high, v_splat(coldness.inverse_low), v_fma(high, inverse, -depth)));
        lost[k] = v_select(v_less(v_splat(VANISHING_DEPTH), depth), lost[k], v_zero());
        depths[k] = floored(depth);
    }
    weights_of(count, depths, weights);
    UNROLLED_FOR (k, count) {
        weights[k] = v_fma(weights[k], lost[k], weights[k]);
    }
}
