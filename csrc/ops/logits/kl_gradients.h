/* The backward pass of kl_div_with_logits, in the notation of math/logits_kl.h.
 *
 * The forward pass ends at the true centre, so the gap d is log(q / p), and w is p W. The gradients
 * are (q - p) / T = p (exp(d) - 1) / T for the model's logits, which does not cancel as q - p
 * would, and -p (d + KL) / T for the target's. */
#pragma once

#include "engine/loops/gradients.h"
#include "ops/logits/kl_passes.h"

INLINE void kl_gradients(struct slopes self, const vreal *parameters, struct cursor at, int count,
                         vreal gradients[MOST_GRADIENTS][BATCH]) {
    struct pair_frame *row = self.context;
    row->model_max = parameters[ROW_MODEL_MAX];
    row->target_max = parameters[ROW_TARGET_MAX];
    row->centre = parameters[ROW_CENTRE];
    const vreal kl = parameters[ROW_KL];
    const vreal scale = parameters[ROW_GRADIENT_SCALE];
    const vreal boost = parameters[ROW_GRADIENT_BOOST];
    /* An infinite KL stays infinite however the target's logits move. */
    const vreal target_scale = v_select(v_equal(kl, v_splat(INFINITY)), v_zero(), scale);
    struct class_terms terms[BATCH];
    struct weighed_class weighed[BATCH];
    const bool are_ordinary = weigh_lines(self.inputs.storage, row, at, 0, count, weighed);
    terms_of_lines(self.inputs.storage, row, at, 0, count, are_ordinary, weighed, terms);
    UNROLLED_FOR (k, count) {
        const vreal weight = terms[k].weight;
        const vreal pull = zero_where_zero(weight, -weight * (terms[k].gap + kl));
        gradients[LOGITS_MODEL][k] = times_factor(terms[k].first, scale, boost);
        gradients[LOGITS_TARGET][k] = times_factor(pull, target_scale, boost);
    }
}

INLINE void kl_gradients_loop(enum dtype storage, const struct column_call *call) {
    struct pair_frame row = frame_for(call);
    const struct slopes slopes = {
        {storage, 2, false}, ROW_PARAMETERS, ROW_GRADIENT_SCALE, BATCH, &row};
    gradients_of_columns(slopes, kl_gradients, call);
}

static void kl_gradients_kernel(const struct column_call *call) {
    WITH_CONSTANT_STORAGE(kl_gradients_loop, call->storage, call);
}
