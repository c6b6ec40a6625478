/* Jensen-Shannon, and KL in both directions at once. softmax.h defines depth, gap and centre.
 *
 * Earlier passes have found the true centre, so a class's gap is log(q / p). One of p and q is the
 * class's base h: the larger for KL, and for Jensen-Shannon the one that adds more to the mixture.
 * The other is h r, where r = exp(delta) and delta is the gap or its negative. Only the base is
 * computed as the exponential of a depth, so nothing overflows, and what underflows is negligible.
 * With psi(x) = x log x - x + 1, which is never negative, the class's terms are
 *
 *     of KL(base || other):  h (r - 1 - delta)
 *     of KL(other || base):  h psi(r)
 *     of Jensen-Shannon:     h (w psi(r) - psi(mu)) = h (w r delta - mu log mu)
 *
 * where w is the other's share in the mixture m, and mu = m / h = 1 + w (r - 1). An error e in the
 * centre changes the sums of these only by about e^2, or by e times their own size. */
#pragma once

#include "math/log.h"
#include "math/softmax.h"

/* This and `struct ratio` wait in memory between steps. as_unaligned says why they are packed. */
struct __attribute__((packed)) paired_class {
    vreal base;          /* h, times the target's sum of weights */
    vreal delta;         /* may be -inf, and is NaN if both logits are -inf */
    vreal floored_delta; /* at least VANISHING_DEPTH, and never NaN */
    vmask base_is_model;
};

struct __attribute__((packed)) ratio {
    vreal value, growth, psi; /* r, r - 1 and psi(r) */
};

/* A class's log q and log p, both less the log of the target's sum of weights, and its gap. */
struct pair_logs {
    vreal log_q, log_p, gap;
};

/* For rows that quick_gap cannot do. Any others among them keep their `quick` values. */
INLINE struct pair_logs careful_pair_logs(const struct pair_frame *row, vreal model_logit,
                                          vreal target_logit, struct pair_logs quick) {
    const vreal scale = v_splat(row->coldness.inverse);
    const struct exact model = scaled_difference(row->coldness, model_logit, row->model_max);
    const struct exact target = scaled_difference(row->coldness, target_logit, row->target_max);
    return (struct pair_logs){
        v_fma(model.high, scale, -row->centre), target.high * scale,
        v_select(v_is_nan(offset_of(row).low), gap_between(row, model, target), quick.gap)};
}

/* The model is the base where the gap exceeds `pivot`. */
INLINE void pair_classes(const struct pair_frame *row, real pivot, int count, const vreal *models,
                         const vreal *targets, struct paired_class *classes) {
    const vreal scale = v_splat(row->coldness.inverse);
    struct pair_logs logs[BATCH];
    UNROLLED_FOR (k, count) {
        logs[k] = (struct pair_logs){v_fma(models[k] - row->model_max, scale, -row->centre),
                                     (targets[k] - row->target_max) * scale,
                                     quick_gap(row, models[k], targets[k])};
    }
    if (__builtin_expect(m_any(v_is_nan(offset_of(row).low)), 0)) {
        UNROLLED_FOR (k, count) {
            logs[k] = careful_pair_logs(row, models[k], targets[k], logs[k]);
        }
    }
    vreal powers[BATCH];
    UNROLLED_FOR (k, count) {
        const vreal log_q = logs[k].log_q;
        const vreal log_p = logs[k].log_p;
        /* A logit of -inf makes the exact differences NaN. */
        const vreal gap = v_select(v_is_nan(logs[k].gap), log_q - log_p, logs[k].gap);
        const vmask base_is_model = v_less(v_splat(pivot), gap);
        classes[k].base_is_model = base_is_model;
        classes[k].delta = v_select(base_is_model, -gap, gap);
        classes[k].floored_delta = v_max(classes[k].delta, v_splat(VANISHING_DEPTH));
        powers[k] = floored(v_select(base_is_model, log_q, log_p));
    }
    weights_of(count, powers, powers);
    UNROLLED_FOR (k, count) {
        classes[k].base = powers[k];
    }
}

/* Also gives the split of each floored delta. */
INLINE void ratios_of(int count, const struct paired_class *classes, struct exp_parts *parts,
                      struct ratio *ratios) {
    vreal deltas[BATCH];
    UNROLLED_FOR (k, count) {
        deltas[k] = classes[k].floored_delta;
    }
    exp_split_with(SHORT_LN2, count, deltas, EXPONENT_BIAS, parts);
    UNROLLED_FOR (k, count) {
        const vreal scale = exp_scale(parts[k]);
        const vreal remainder = parts[k].remainder;
        const vreal curved = remainder * remainder * parts[k].curve;
        const vreal rise = remainder + curved;
        /* psi is r delta - (r - 1), in an order that cancels neither near 0 nor far below it. */
        const vreal bend = v_fma(rise, deltas[k], -curved) + (deltas[k] - remainder);
        ratios[k] = (struct ratio){v_fma(scale, rise, scale), v_fma(scale, rise, scale - 1),
                                   v_fma(scale, bend, 1 - scale)};
    }
}

/* q - p, scaled as the base is. Its sum over a row would be 0 with an exact centre, and so measures
 * the centre's error. */
INLINE vreal surplus_of(const struct paired_class *class, const struct ratio *ratio) {
    return v_select(class->base_is_model, -class->base, class->base) * ratio->growth;
}

struct both_kl_terms {
    vreal forward, reverse;
};

/* For classes paired with a pivot of 0. Where delta is so negative that h |delta| could matter
 * although h underflows, KL(base || other) is NaN, and the caller falls back on logits_kl.h. */
INLINE struct both_kl_terms both_kl_terms(const struct paired_class *class, struct exp_parts parts,
                                          const struct ratio *ratio) {
    const vreal delta = v_min(class->delta, v_zero());
    const vreal second = exp_remainders(delta, parts).second;
    const vreal from_base =
        v_select(v_less(delta, v_splat(-0x1p60F)), v_splat(NAN), class->base * second);
    const vreal from_other = class->base * ratio->psi;
    return (struct both_kl_terms){v_select(class->base_is_model, from_other, from_base),
                                  v_select(class->base_is_model, from_base, from_other)};
}

/* The mixture is m = target_share * p + model_share * q. With log(target_share / model_share) as
 * the pivot, the base is whichever adds more to m, which keeps mu at 2 or below. */
struct mixture {
    real target_share, model_share, pivot;
};

struct mixed_class {
    vreal term;
    vreal model, target;         /* q and p, scaled as the base is */
    vreal model_log, target_log; /* log(q / m) and log(p / m) */
};

INLINE void mix_classes(struct mixture mixture, int count, const struct paired_class *classes,
                        const struct ratio *ratios, struct mixed_class *mixed) {
    const vreal target_share = v_splat(mixture.target_share);
    const vreal model_share = v_splat(mixture.model_share);
    vreal shares[BATCH];
    vreal mu[BATCH];
    vreal exponents[BATCH];
    vreal fractions[BATCH];
    vreal curves[BATCH];
    UNROLLED_FOR (k, count) {
        shares[k] = v_select(classes[k].base_is_model, target_share, model_share);
        mu[k] = v_fma(shares[k], ratios[k].value,
                      v_select(classes[k].base_is_model, model_share, target_share));
        const struct log_parts parts = log_split(mu[k], 0);
        exponents[k] = parts.exponent;
        fractions[k] = v_select(v_equal(parts.exponent, v_zero()), shares[k] * ratios[k].growth,
                                parts.fraction);
    }
    POLYNOMIAL(count, fractions, LOG_CURVE_COEFFICIENTS, curves);
    UNROLLED_FOR (k, count) {
        const struct paired_class *class = &classes[k];
        const vreal square = fractions[k] * fractions[k];
        const vreal curved = square * curves[k];
        const vreal log_mu = v_fma(exponents[k], v_splat(LN2), fractions[k] - curved);
        /* The term's two forms: the first cancels for mu far from 1, the second for mu near 1. */
        const vreal near_one = v_fma(shares[k], ratios[k].psi, v_fma(mu[k], curved, -square));
        const vreal elsewhere =
            v_fma(shares[k] * ratios[k].value, class->floored_delta, -mu[k] * log_mu);
        const vreal other = class->base * ratios[k].value;
        const vreal other_log = class->floored_delta - log_mu;
        const vmask is_model = class->base_is_model;
        mixed[k] = (struct mixed_class){
            class->base * v_select(v_equal(exponents[k], v_zero()), near_one, elsewhere),
            v_select(is_model, class->base, other), v_select(is_model, other, class->base),
            v_select(is_model, -log_mu, other_log), v_select(is_model, other_log, -log_mu)};
    }
}
