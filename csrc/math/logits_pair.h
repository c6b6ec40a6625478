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

struct pair_frame {
    vreal model_max, target_max, centre;
    struct coldness coldness;
};

/* How many vectors of classes make a batch. Each needs two exponentials, and only AVX-512 has the
 * registers for eight at once. */
enum { PAIR_BATCH = sizeof(vreal) == 64 ? BATCH : BATCH / 2 };

struct paired_class {
    vmask base_is_model;
    vreal base;          /* h, times the target's sum of weights */
    vreal delta;         /* may be -inf, and is NaN if both logits are -inf */
    vreal floored_delta; /* at least VANISHING_DEPTH, and never NaN */
    struct exp_parts parts;
    vreal ratio, growth, psi; /* r, r - 1 and psi(r) */
};

INLINE void expand_ratio(struct paired_class *class) {
    const vreal scale = exp_scale(class->parts);
    const vreal remainder = class->parts.remainder;
    const vreal curved = remainder * remainder * class->parts.curve;
    const vreal rise = remainder + curved;
    const vreal delta = class->floored_delta;
    class->ratio = v_fma(scale, rise, scale);
    class->growth = v_fma(scale, rise, scale - 1);
    /* r delta - (r - 1), in an order that cancels neither near 0 nor far below it. */
    class->psi = v_fma(scale, v_fma(rise, delta, -curved) + (delta - remainder), 1 - scale);
}

/* The model is the base where the gap exceeds `pivot`. */
INLINE void pair_classes(const struct pair_frame *row, real pivot, int count, const vreal *models,
                         const vreal *targets, struct paired_class *classes) {
    const struct coldness coldness = row->coldness;
    const vreal scale = v_splat(coldness.inverse);
    vreal powers[2 * BATCH];
    UNROLLED_FOR (k, count) {
        struct exact model =
            exact_difference(models[k] * coldness.before, row->model_max * coldness.before);
        struct exact target =
            exact_difference(targets[k] * coldness.before, row->target_max * coldness.before);
        model = (struct exact){model.high * coldness.after, model.low * coldness.after};
        target = (struct exact){target.high * coldness.after, target.low * coldness.after};
        const vreal log_q = v_fma(model.high, scale, -row->centre);
        const vreal log_p = target.high * scale;
        const vreal fine_gap = gap_between(model, target, scale, row->centre, true);
        /* `fine_gap` is NaN for a logit of -inf. */
        const vreal gap = v_select(v_is_nan(fine_gap), log_q - log_p, fine_gap);
        const vmask base_is_model = v_less(v_splat(pivot), gap);
        classes[k].base_is_model = base_is_model;
        classes[k].delta = v_select(base_is_model, -gap, gap);
        classes[k].floored_delta = v_max(classes[k].delta, v_splat(VANISHING_DEPTH));
        powers[k] = floored(v_select(base_is_model, log_q, log_p));
        powers[count + k] = classes[k].floored_delta;
    }
    struct exp_parts parts[2 * BATCH];
    const int together = 2 * count < BATCH ? 2 * count : BATCH;
    UNROLLED_FOR (part, 2 * count / together) {
        exp_split_with(SHORT_LN2, together, powers + part * together, EXPONENT_BIAS,
                       parts + part * together);
    }
    UNROLLED_FOR (k, count) {
        classes[k].base = weight_of(parts[k]);
        classes[k].parts = parts[count + k];
        expand_ratio(&classes[k]);
    }
}

/* q - p, scaled as the base is. Its sum over a row would be 0 with an exact centre, and so measures
 * the centre's error. */
INLINE vreal surplus_of(const struct paired_class *class) {
    return v_select(class->base_is_model, -class->base, class->base) * class->growth;
}

struct both_kl_terms {
    vreal forward, reverse;
};

/* For classes paired with a pivot of 0. Where delta is so negative that h |delta| could matter
 * although h underflows, KL(base || other) is NaN, and the caller falls back on logits_kl.h. */
INLINE struct both_kl_terms both_kl_terms(const struct paired_class *class) {
    const vreal delta = v_min(class->delta, v_zero());
    const vreal second = exp_remainders(delta, class->parts).second;
    const vreal from_base =
        v_select(v_less(delta, v_splat(-0x1p60F)), v_splat(NAN), class->base * second);
    const vreal from_other = class->base * class->psi;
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
                        struct mixed_class *mixed) {
    const vreal target_share = v_splat(mixture.target_share);
    const vreal model_share = v_splat(mixture.model_share);
    vreal shares[BATCH];
    vreal mu[BATCH];
    vreal exponents[BATCH];
    vreal fractions[BATCH];
    vreal curves[BATCH];
    UNROLLED_FOR (k, count) {
        shares[k] = v_select(classes[k].base_is_model, target_share, model_share);
        mu[k] = v_fma(shares[k], classes[k].ratio,
                      v_select(classes[k].base_is_model, model_share, target_share));
        const struct log_parts parts = log_split(mu[k], 0);
        exponents[k] = parts.exponent;
        fractions[k] = v_select(v_equal(parts.exponent, v_zero()), shares[k] * classes[k].growth,
                                parts.fraction);
    }
    POLYNOMIAL(count, fractions, LOG_CURVE_COEFFICIENTS, curves);
    UNROLLED_FOR (k, count) {
        const struct paired_class *class = &classes[k];
        const vreal square = fractions[k] * fractions[k];
        const vreal curved = square * curves[k];
        const vreal log_mu = v_fma(exponents[k], v_splat(LN2), fractions[k] - curved);
        /* The term's two forms: the first cancels for mu far from 1, the second for mu near 1. */
        const vreal near_one = v_fma(shares[k], class->psi, v_fma(mu[k], curved, -square));
        const vreal elsewhere =
            v_fma(shares[k] * class->ratio, class->floored_delta, -mu[k] * log_mu);
        const vreal other = class->base * class->ratio;
        const vreal other_log = class->floored_delta - log_mu;
        const vmask is_model = class->base_is_model;
        mixed[k] = (struct mixed_class){
            class->base * v_select(v_equal(exponents[k], v_zero()), near_one, elsewhere),
            v_select(is_model, class->base, other), v_select(is_model, other, class->base),
            v_select(is_model, -log_mu, other_log), v_select(is_model, other_log, -log_mu)};
    }
}
