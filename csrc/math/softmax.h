/* The terms of a softmax over a row of logits, one for each class, at a temperature T.
 *
 * A class's depth is (logit - the row's maximum) / T, which is never above 0. Its weight is
 * exp(depth), and its probability is its weight over Z, the sum of the row's weights.
 *
 * Where two rows are compared, the target has probabilities p and the model q. A class's gap is the
 * model's depth - the target's depth - the centre, a number chosen for each row. The true centre is
 * log(Zq / Zp), the log of the model's Z over the target's, and makes every gap log(q / p). */
#pragma once

#include "math/exp.h"

/* The inverse temperature: 1 / T = before * after * (inverse + inverse_low). `before` and `after`
 * are powers of two, applied before and after the maximum is subtracted from a logit, and are
 * usually 1. For a huge T, `before` keeps differences of huge logits finite. For a tiny T, `after`
 * keeps `inverse` finite. */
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

/* The gap, from each side's exact logit - maximum. `scale` turns those into depths. Unless
 * `recentred`, the centre is taken as 0. */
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

/* At this depth, just below the log of the smallest normal number, exp_scale is exactly 0 and so is
 * the weight. */
#define VANISHING_DEPTH BY_PRECISION(-88.0F, -709.0)

/* A NaN passes through. */
INLINE vreal floored(vreal depth) { return v_max(v_splat(VANISHING_DEPTH), depth); }

INLINE vreal weight_of(struct exp_parts depth) {
    return exp_of_remainder(depth) * exp_scale(depth);
}

/* The depths must have been through `floored`. */
INLINE void weights_of(int count, const vreal *depths, vreal *weights) {
    struct exp_parts parts[BATCH];
    exp_split_with(SHORT_LN2, count, depths, EXPONENT_BIAS, parts);
    UNROLLED_FOR (k, count) {
        weights[k] = weight_of(parts[k]);
    }
}

/* The same from logits, corrected for the rounding of each depth, which would give its weight a
 * relative error of up to 3u * |depth|. */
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
