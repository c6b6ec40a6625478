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
    real temperature;
    bool is_extreme; /* `before` or `after` is not 1 */
};

INLINE struct coldness coldness_of(real temperature) {
    const real before = temperature > BY_PRECISION(0x1p100F, 0x1p900) ? 0.5F : 1;
    const real after = temperature < REAL_MIN ? 0x1p64F : 1;
    const real divisor = temperature * before * after;
    const real inverse = 1 / divisor;
    const real inverse_low = BY_PRECISION(fmaf, fma)(-inverse, divisor, 1) * inverse;
    return (struct coldness){before, after, inverse, inverse_low, temperature, before != after};
}

INLINE struct exact scaled_difference(struct coldness coldness, vreal logit, vreal maximum) {
    const struct exact difference =
        exact_difference(logit * coldness.before, maximum * coldness.before);
    const vreal low = v_select(v_is_nan(difference.low), v_zero(), difference.low);
    return (struct exact){difference.high * coldness.after, low * coldness.after};
}

/* What a vector of classes needs to know about the two rows that each of them is in. */
struct pair_frame {
    vreal model_max, target_max, centre;
    struct coldness coldness;
};

/* The gap, from each side's exact logit - maximum. */
INLINE vreal gap_between(const struct pair_frame *row, struct exact model, struct exact target) {
    const vreal scale = v_splat(row->coldness.inverse);
    /* The centre cancels most of this difference, which makes its rounding error count. */
    const struct exact difference = exact_difference(model.high, target.high);
    return v_fma((model.low - target.low) + difference.low, scale,
                 v_fma(difference.high, scale, -row->centre));
}

/* While |offset| / T is below this, the offset adds less than 2^14 u^2 to quick_gap's error. */
#define FARTHEST_OFFSET 0x1p12F

/* The offset is model max - target max + centre * T. Its low part is NaN for a row that quick_gap
 * cannot do. The compiler lifts all this out of a loop over classes. */
INLINE struct exact offset_of(const struct pair_frame *row) {
    const vreal temperature = v_splat(row->coldness.temperature);
    const vreal shift = row->centre * temperature;
    const struct exact maxima = exact_difference(row->model_max, row->target_max);
    const struct exact offset = exact_difference(maxima.high, -shift);
    const vreal low = (maxima.low + v_fma(row->centre, temperature, -shift)) + offset.low;
    const vreal farthest = v_splat(row->coldness.is_extreme ? 0 : FARTHEST_OFFSET);
    const vmask is_near = v_less(v_abs(offset.high * row->coldness.inverse), farthest);
    return (struct exact){offset.high, v_select(is_near, low, v_splat(NAN))};
}

/* The gap as (model logit - target logit - offset) / T, which takes one exact difference where
 * gap_between takes three. It is NaN if either logit is not finite. */
INLINE vreal quick_gap(const struct pair_frame *row, vreal model_logit, vreal target_logit) {
    const struct exact offset = offset_of(row);
    const struct exact difference = exact_difference(model_logit, target_logit);
    return ((difference.high - offset.high) + (difference.low - offset.low)) *
           row->coldness.inverse;
}

INLINE vreal depth_of(struct coldness coldness, vreal logit, vreal maximum) {
    return v_fma(logit, v_splat(coldness.before), maximum * -coldness.before) * coldness.after *
           coldness.inverse;
}

/* The same for a batch. Most temperatures need only two of those operations. */
INLINE void depths_of(struct coldness coldness, int count, const vreal *logits, vreal maximum,
                      vreal *depths) {
    UNROLLED_FOR (k, count) {
        depths[k] = (logits[k] - maximum) * coldness.inverse;
    }
    if (__builtin_expect(coldness.is_extreme, 0)) {
        UNROLLED_FOR (k, count) {
            depths[k] = depth_of(coldness, logits[k], maximum);
        }
    }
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

INLINE struct exact exact_depth_of(struct coldness coldness, vreal logit, vreal maximum) {
    const vreal inverse = v_splat(coldness.inverse);
    const struct exact difference =
        exact_difference(logit * coldness.before, maximum * coldness.before);
    const vreal high = difference.high * coldness.after;
    const vreal depth = high * inverse;
    const vreal lost = v_fma(high, v_splat(coldness.inverse_low), v_fma(high, inverse, -depth));
    return (struct exact){depth, v_fma(difference.low * coldness.after, inverse, lost)};
}

/* Weights from logits, corrected for the rounding of each depth, which would give its weight a
 * relative error of up to 3u * |depth|. */
INLINE void fine_weights_of(struct coldness coldness, int count, const vreal *logits, vreal maximum,
                            vreal *weights) {
    struct exact exact_depths[BATCH];
    if (coldness.temperature == 1) { /* the default, which gives the same bits in fewer steps */
        UNROLLED_FOR (k, count) {
            exact_depths[k] = exact_difference(logits[k], maximum);
        }
    } else {
        UNROLLED_FOR (k, count) {
            exact_depths[k] = exact_depth_of(coldness, logits[k], maximum);
        }
    }
    vreal depths[BATCH];
    vreal lost[BATCH];
    UNROLLED_FOR (k, count) {
        const vreal depth = exact_depths[k].high;
        lost[k] = v_select(v_less(v_splat(VANISHING_DEPTH), depth), exact_depths[k].low, v_zero());
        depths[k] = floored(depth);
    }
    weights_of(count, depths, weights);
    UNROLLED_FOR (k, count) {
        weights[k] = v_fma(weights[k], lost[k], weights[k]);
    }
}
