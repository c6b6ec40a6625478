/* The backward pass of kl_div_with_logits.
 *
 * Once the centre gives both distributions equal mass, the gap d is log(q / p) and the weight is
 * p W. The gradients are (q - p) / T = p (exp(d) - 1) / T for the model's logits, which does not
 * cancel as q - p would, and -p (d + KL) / T for the target's. */
#pragma once

#include "ops/logits/passes.h"

/* What a vector of columns multiplies its classes' terms by. */
struct row_factors {
    vreal kl, boost;
    vreal model_scale, target_scale;
};

INLINE struct row_factors factors_of(const struct column_call *call, ptrdiff_t column) {
    const vreal kl = column_parameter(call, ROW_KL, column);
    const vreal scale = column_parameter(call, ROW_GRADIENT_SCALE, column);
    /* An infinite KL stays infinite however the target's logits move. */
    return (struct row_factors){kl, column_parameter(call, ROW_GRADIENT_BOOST, column), scale,
                                v_select(v_equal(kl, v_splat(INFINITY)), v_zero(), scale)};
}

INLINE void store_gradients(enum dtype storage, const struct column_call *call,
                            struct row_factors row, struct class_terms terms, ptrdiff_t line,
                            ptrdiff_t column, ptrdiff_t lanes) {
    if (call->data[LOGITS_MODEL_GRADIENT]) {
        const vreal gradient = terms.first * row.model_scale * row.boost * row.boost;
        store_lanes(storage, call, LOGITS_MODEL_GRADIENT, line, column, lanes,
                    zero_where_zero(row.model_scale, gradient));
    }
    if (call->data[LOGITS_TARGET_GRADIENT]) {
        const vreal pull = zero_where_zero(terms.weight, -terms.weight * (terms.gap + row.kl));
        const vreal gradient = pull * row.target_scale * row.boost * row.boost;
        store_lanes(storage, call, LOGITS_TARGET_GRADIENT, line, column, lanes,
                    zero_where_zero(row.target_scale, gradient));
    }
}

INLINE void gradients_run(enum dtype storage, const struct column_call *call, struct row_frame *row,
                          ptrdiff_t line, ptrdiff_t end, ptrdiff_t column) {
    const struct inputs inputs = {storage, 2, false};
    const struct row_factors factors = factors_of(call, column);
    const bool is_used = !m_all(v_equal(factors.model_scale, v_zero()));
    row->model_max = column_parameter(call, ROW_MODEL_MAX, column);
    row->target_max = column_parameter(call, ROW_TARGET_MAX, column);
    row->centre = column_parameter(call, ROW_CENTRE, column);
    const ptrdiff_t whole_end =
        is_used && column + LANES <= call->width ? smaller(end, call->depth) : 0;
    for (; line + CLASS_BATCH <= whole_end; line += CLASS_BATCH) {
        const struct cursor at = cursor_at(inputs, call, line, CLASS_BATCH, column, LANES, NULL);
        struct class_terms terms[CLASS_BATCH];
        class_batch(storage, row, true, at, 0, CLASS_BATCH, terms);
        UNROLLED_FOR (k, CLASS_BATCH) {
            store_gradients(storage, call, factors, terms[k], line + k, column, LANES);
        }
    }
    for (; line < end && lanes_in_line(call, line, column) > 0; line++) {
        const ptrdiff_t lanes = lanes_in_line(call, line, column);
        struct padding padding;
        struct class_terms terms = {v_zero(), v_zero(), v_zero(), v_zero()};
        if (is_used) {
            const struct cursor at = cursor_at(inputs, call, line, 1, column, lanes, &padding);
            class_batch(storage, row, true, at, 0, 1, &terms);
        }
        store_gradients(storage, call, factors, terms, line, column, lanes);
    }
}

INLINE void gradients_loop(enum dtype storage, const struct column_call *shared_call) {
    const struct column_call call = *shared_call;
    struct row_frame row = frame_for(&call);
    const ptrdiff_t lines = call.depth + (call.extra > 0);
    const ptrdiff_t run = call.folded ? 4 * RUN_LINES : RUN_LINES;
    for (ptrdiff_t line = 0; line < lines; line += run) {
        for (ptrdiff_t column = 0; column < call.width; column += LANES) {
            gradients_run(storage, &call, &row, line, smaller(line + run, lines), column);
        }
    }
}

static void logits_gradients_kernel(const struct column_call *call) {
    WITH_CONSTANT_STORAGE(gradients_loop, call->storage, call);
}
