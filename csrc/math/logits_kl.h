/* KL(target || model) between two softmaxes, in a form that does not cancel.
 *
 * softmax.h defines depth, weight, gap and centre. With w a class's weight in the target and d its
 * gap, three sums over the row give the answer:
 *
 *     W = sum w        Y = sum w (exp(d) - 1)        G = sum w (exp(d) - 1 - d)
 *     L = log(1 + Y / W)                             KL = G / W - (exp(L) - 1 - L)
 *
 * This holds for any centre, and L is how far the true centre lies above the one used. No term of G
 * is negative, and the gaps are formed from exact differences, so adding a constant to either row
 * costs no accuracy. Only the last subtraction can cancel. The centre starts at 0; a row that loses
 * digits there is summed again ("recentred") with centre + L, which makes the subtracted part
 * vanish. */
#pragma once

#include "math/log.h"
#include "math/softmax.h"

/* Weights are scaled by 2^WEIGHT_SHIFT, so that G overflows only if KL does. */
#define WEIGHT_SHIFT BY_PRECISION(-6.0F, -64.0)
/* A weight below exp of this is too small to matter to the error bound, unless its gap is steep. */
#define NEGLIGIBLE_LOG BY_PRECISION(-70.0F, -500.0)
/* Above this gap a class is model-only: w is negligible beside w exp(d), so the class adds just
 * that to Y and G, computed as exp(the model's depth - centre), and nothing to W. */
#define MODEL_ONLY_GAP BY_PRECISION(20.0F, 100.0)
/* A gap below this is steep: w |d| can matter although w underflows. The product is then formed
 * from w * 2^STEEP_SHIFT and |d| / 2^STEEP_SHIFT. */
#define STEEP_GAP BY_PRECISION(-0x1p30F, -0x1p60)
#define STEEP_SHIFT BY_PRECISION(64.0F, 256.0)
#define STEEP_UNSHIFT BY_PRECISION(0x1p-64F, 0x1p-256)
#define STEEP_NEGLIGIBLE_LOG BY_PRECISION(-125.0F, -830.0)

struct class_terms {
    vreal weight, first, second; /* what it adds to W, Y and G */
    vreal gap;
};

/* A class's depth in the target and its gap, valid if are_ordinary_classes says so. */
struct class_logs {
    vreal log_weight, gap;
};

INLINE struct class_logs class_logs(const struct pair_frame *row, vreal model_logit,
                                    vreal target_logit) {
    return (struct class_logs){(target_logit - row->target_max) * row->coldness.inverse,
                               quick_gap(row, model_logit, target_logit)};
}

/* False if a gap is NaN, as it is when either logit is not finite. */
INLINE bool are_ordinary_classes(int count, const struct class_logs *logs) {
    vmask is_below = v_less(logs[0].gap, v_splat(MODEL_ONLY_GAP));
    vreal lowest = v_min(logs[0].log_weight, logs[0].gap);
    UNROLLED_FOR (k, count - 1) {
        is_below = m_and(is_below, v_less(logs[k + 1].gap, v_splat(MODEL_ONLY_GAP)));
        lowest = v_min(lowest, v_min(logs[k + 1].log_weight, logs[k + 1].gap));
    }
    return m_all(m_and(is_below, v_less(v_splat(NEGLIGIBLE_LOG), lowest)));
}

/* An ordinary class, half done. as_unaligned says why it is packed. */
struct __attribute__((packed)) weighed_class {
    vreal weight, gap;
};

/* Tells whether the classes are all ordinary. If not, `weighed` means nothing. */
INLINE bool weigh_classes(const struct pair_frame *row, int count, const vreal *models,
                          const vreal *targets, struct weighed_class *weighed) {
    struct class_logs logs[BATCH];
    vreal weights[BATCH];
    UNROLLED_FOR (k, count) {
        logs[k] = class_logs(row, models[k], targets[k]);
        weights[k] = logs[k].log_weight;
        weighed[k].gap = logs[k].gap;
    }
    const bool are_ordinary = are_ordinary_classes(count, logs);
    exp_normal_shifted(SHORT_LN2, count, weights, WEIGHT_SHIFT, weights);
    UNROLLED_FOR (k, count) {
        weighed[k].weight = weights[k];
    }
    return are_ordinary;
}

INLINE void ordinary_class_terms(int count, const struct weighed_class *classes,
                                 struct class_terms *terms) {
    vreal gaps[BATCH];
    struct exp_parts parts[BATCH];
    UNROLLED_FOR (k, count) {
        gaps[k] = classes[k].gap;
    }
    exp_split_with(SHORT_LN2, count, gaps, EXPONENT_BIAS, parts);
    UNROLLED_FOR (k, count) {
        const vreal weight = classes[k].weight;
        const struct exp_remainders growth = exp_remainders(gaps[k], parts[k]);
        terms[k] =
            (struct class_terms){weight, weight * growth.first, weight * growth.second, gaps[k]};
    }
}

/* Any class. An ordinary one gets the bits that ordinary_class_terms gives it. */
INLINE struct class_terms general_class_terms(const struct pair_frame *row, vreal model_logit,
                                              vreal target_logit) {
    const vreal zero = v_zero();
    const vreal minus_infinity = v_splat(-INFINITY);
    const vreal scale = v_splat(row->coldness.inverse);
    const struct exact model = scaled_difference(row->coldness, model_logit, row->model_max);
    const struct exact target = scaled_difference(row->coldness, target_logit, row->target_max);
    const vreal ordinary_gap = quick_gap(row, model_logit, target_logit);
    const vreal fine_gap =
        v_select(v_is_finite(ordinary_gap), ordinary_gap, gap_between(row, model, target));
    /* `fine_gap` is NaN for a logit that is -inf, or so negative that the low part overflows. This
     * one is NaN only if both are -inf; that class has no weight, so it does no harm. */
    const vreal coarse_gap = v_fma(model.high - target.high, scale, -row->centre);
    const vreal gap = v_select(v_is_nan(fine_gap), coarse_gap, fine_gap);
    const vmask model_only = v_less(v_splat(MODEL_ONLY_GAP), gap);
    const vmask steep = v_less(gap, v_splat(STEEP_GAP));

    const vreal log_weight = target.high * scale;
    const vreal log_mass = v_select(model_only, v_fma(model.high, scale, -row->centre), log_weight);
    const vreal floor = v_select(steep, v_splat(STEEP_NEGLIGIBLE_LOG), v_splat(NEGLIGIBLE_LOG));
    const vmask counts = v_less(floor, log_mass);
    const vreal shift = v_select(steep, v_splat(STEEP_SHIFT), zero) + WEIGHT_SHIFT;
    const vreal powers[] = {v_max(log_mass, floor),
                            v_min(v_max(gap, v_splat(NEGLIGIBLE_LOG)), v_splat(MODEL_ONLY_GAP))};
    struct exp_parts parts[2];
    exp_split_with(SHORT_LN2, 2, powers, EXPONENT_BIAS, parts);
    vreal mass = exp_join_shifted(parts[0], shift);
    const struct exp_remainders growth = exp_remainders(gap, parts[1]);
    vreal second = mass * growth.second;
    if (m_any(steep)) {
        /* Uncorrected, the rounding of so large a depth would break the error bound. */
        const vreal lost = v_fma(target.high, scale, -log_weight) +
                           (target.low * scale + target.high * row->coldness.inverse_low);
        /* The model's logit less its maximum can overflow although, divided by T, it is finite. */
        const vreal drop = (row->model_max * STEEP_UNSHIFT - model_logit * STEEP_UNSHIFT) *
                           (scale * row->coldness.before) * row->coldness.after;
        const vreal steepness = v_select(v_equal(gap, minus_infinity), drop, -gap * STEEP_UNSHIFT);
        second = v_select(steep, v_fma(mass, lost, mass) * steepness, second);
        mass = v_select(steep, mass * STEEP_UNSHIFT, mass);
    }
    const vreal weight = v_select(counts, v_select(model_only, zero, mass), zero);
    const vreal first = v_select(counts, v_select(model_only, mass, mass * growth.first), zero);
    second = v_select(counts, v_select(model_only, mass, second), zero);

    const vmask impossible =
        m_and(v_equal(model_logit, minus_infinity), v_less(minus_infinity, target_logit));
    return (struct class_terms){
        v_select(v_unordered(model_logit, target_logit), v_splat(NAN), weight), first,
        v_select(impossible, v_splat(INFINITY), second), gap};
}

struct row_estimate {
    vreal kl;
    vreal centre_error; /* L */
    vmask cancelled;    /* the row must be summed again, with L added to its centre */
};

/* For a batch of vectors of rows. `firsts` are Y / W and `seconds` are G / W. */
INLINE void estimate_rows(int count, const vreal *firsts, const vreal *seconds,
                          struct row_estimate *estimates) {
    vreal centre_errors[BATCH];
    struct exp_parts parts[BATCH];
    UNROLLED_FOR (k, count) {
        /* A tiny 1 + Y / W is mostly rounding noise. The clamp stops L at about -11, which still
         * brings the centre closer for the next round. */
        centre_errors[k] = v_max(v_splat(0x1p-16F - 1), firsts[k]);
    }
    logs_of_one_plus(count, centre_errors, centre_errors);
    exp_split(count, centre_errors, parts);
    UNROLLED_FOR (k, count) {
        const vreal off_centre = exp_remainders(centre_errors[k], parts[k]).second;
        const vreal kl = v_max(v_zero(), seconds[k] - off_centre);
        /* The subtraction loses too much once `off_centre` exceeds 4 KL. Below the constant, its
         * rounding errors are within the absolute part of the error bound. */
        const vreal tolerated = v_fma(kl, v_splat(4), v_splat(BY_PRECISION(5e-8F, 2e-15)));
        /* A large |L| always calls for another round. If L is negative, 1 + Y / W has lost digits.
         * If it is positive, the model-only classes that W leaves out begin to matter. */
        const vmask lopsided = v_less(v_splat(1.5F), v_abs(centre_errors[k]));
        estimates[k] = (struct row_estimate){
            kl, centre_errors[k], v_less(v_select(lopsided, v_zero(), tolerated), off_centre)};
    }
}
