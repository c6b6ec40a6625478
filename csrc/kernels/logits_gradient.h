/* The backward pass of kl_div_with_logits.
 *
 * Once the centre gives both distributions equal mass, the gap d is log(q / p) and the weight is
 * p W. The gradients are (q - p) / T = p (exp(d) - 1) / T for the model's logits, which does not
 * cancel as q - p would, and -p (d + KL) / T for the target's. */
#pragma once

#include "kernels/logits.h"

INLINE void store_gradient(enum dtype storage, const struct column_call *call, int operand,
                           ptrdiff_t line, ptrdiff_t column, ptrdiff_t lanes, vreal gradient) {
    const ptrdiff_t size = dtype_size(storage);
    char *to = call->data[operand] + line * call->step[operand] + column * size;
    if (lanes == LANES) {
        store_vector(storage, to, gradient);
    } else {
        char whole[sizeof(vreal)];
        store_vector(storage, whole, gradient);
        memcpy(to, whole, lanes * size);
    }
}

INLINE void gradients_run(enum dtype storage, const struct column_call *call, struct row_frame *row,
                          ptrdiff_t line, ptrdiff_t end, ptrdiff_t column) {
    struct padding padding;
    const vreal zero = v_zero();
    enter_rows(row, call, column);
    const vreal kl = column_parameter(call, ROW_KL, column);
    const vreal scale = column_parameter(call, ROW_GRADIENT_SCALE, column);
    const vmask unused = v_equal(scale, zero);
    /* An infinite KL stays infinite however the target's logits move. */
    const vmask target_unused =
        v_equal(v_select(v_equal(kl, v_splat(INFINITY)), zero, scale), zero);
    const real inverse = row->coldness.inverse * row->coldness.before;

    for (; line < end && lanes_in_line(call, line, column) > 0; line++) {
        const ptrdiff_t lanes = lanes_in_line(call, line, column);
        const struct cursor at = cursor_at(storage, call, false, line, 1, column, lanes, &padding);
        struct class_terms terms;
        class_batch(storage, row, true, at, 0, 1, &terms);
        if (call->data[LOGITS_MODEL_GRADIENT]) {
            const vreal gradient = terms.first * scale * inverse * row->coldness.after;
            store_gradient(storage, call, LOGITS_MODEL_GRADIENT, line, column, lanes,
                           v_select(unused, zero, gradient));
        }
        if (call->data[LOGITS_TARGET_GRADIENT]) {
            const vreal pull =
                v_select(v_equal(terms.weight, zero), zero, -terms.weight * (terms.gap + kl));
            const vreal gradient = pull * scale * inverse * row->coldness.after;
            store_gradient(storage, call, LOGITS_TARGET_GRADIENT, line, column, lanes,
                           v_select(target_unused, zero, gradient));
        }
    }
}

INLINE void gradients_loop(enum dtype storage, const struct column_call *shared_call) {
    const struct column_call call = *shared_call;
    struct row_frame row = frame_for(&call);
    const ptrdiff_t lines = call.depth + (call.extra > 0);
    for (ptrdiff_t line = 0; line < lines; line += RUN_LINES) {
        for (ptrdiff_t column = 0; column < call.width; column += LANES) {
            gradients_run(storage, &call, &row, line, smaller(line + RUN_LINES, lines), column);
        }
    }
}

static void logits_gradients_kernel(const struct column_call *call) {
    WITH_CONSTANT_STORAGE(gradients_loop, call->storage, call);
}
