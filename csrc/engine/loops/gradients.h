/* The loop that writes the gradients of a function of rows, down the columns of a column_call. */
#pragma once

#include "engine/loops/cursor.h"

enum { MOST_GRADIENTS = COLUMN_OPERANDS / 2 };

/* All members but `context` are compile-time constants once the loop is inlined. */
struct slopes {
    struct inputs inputs; /* the gradient of input i is operand `inputs.floats + i` */
    int parameters;       /* how many */
    int scale; /* if this parameter is 0 in every lane, zeros are written and no input is read */
    int batch; /* the lines that are worked on together, at most BATCH */
    void *context;
};

/* Writes gradients[input][k] for `count` lines, which is 1 or the batch. */
typedef void column_gradients(struct slopes slopes, const vreal *parameters, struct cursor at,
                              int count, vreal gradients[MOST_GRADIENTS][BATCH]);

/* Multiplies by a row's factor. That may overflow or underflow where the gradient does not, so it
 * is held as scale * boost * boost, each of which is in range. */
INLINE vreal times_factor(vreal x, vreal scale, vreal boost) {
    return zero_where_zero(scale, x * scale * boost * boost);
}

INLINE void store_gradients(struct slopes slopes, const struct column_call *call,
                            vreal gradients[MOST_GRADIENTS][BATCH], int count, ptrdiff_t line,
                            ptrdiff_t column, ptrdiff_t lanes) {
    UNROLLED_FOR (input, slopes.inputs.floats) {
        const int operand = slopes.inputs.floats + (int)input;
        if (slopes.inputs.floats == 1 || call->data[operand]) {
            UNROLLED_FOR (k, count) {
                store_lanes(slopes.inputs.storage, call, operand, line + k, column, lanes,
                            gradients[input][k]);
            }
        }
    }
}

INLINE void gradients_run(struct slopes slopes, column_gradients *gradients_of,
                          const struct column_call *call, ptrdiff_t line, ptrdiff_t end,
                          ptrdiff_t column) {
    vreal parameters[MOST_PARAMETERS];
#pragma GCC unroll 8
    for (int k = 0; k < slopes.parameters; k++) {
        parameters[k] = column_parameter(call, k, column);
    }
    const bool is_used = !m_all(v_equal(parameters[slopes.scale], v_zero()));
    const ptrdiff_t whole_end =
        is_used && column + LANES <= call->width ? smaller(end, call->depth) : 0;
    vreal gradients[MOST_GRADIENTS][BATCH];
    for (; line + slopes.batch <= whole_end; line += slopes.batch) {
        gradients_of(slopes, parameters,
                     cursor_at(slopes.inputs, call, line, slopes.batch, column, LANES, NULL),
                     slopes.batch, gradients);
        store_gradients(slopes, call, gradients, slopes.batch, line, column, LANES);
    }
    for (; line < end && lanes_in_line(call, line, column) > 0; line++) {
        const ptrdiff_t lanes = lanes_in_line(call, line, column);
        struct padding padding;
        gradients[0][0] = gradients[1][0] = v_zero();
        if (is_used) {
            gradients_of(slopes, parameters,
                         cursor_at(slopes.inputs, call, line, 1, column, lanes, &padding), 1,
                         gradients);
        }
        store_gradients(slopes, call, gradients, 1, line, column, lanes);
    }
}

INLINE void gradients_of_columns(struct slopes slopes, column_gradients *gradients_of,
                                 const struct column_call *shared_call) {
    const struct column_call call = *shared_call;
    const ptrdiff_t lines = call.depth + (call.extra > 0);
    const ptrdiff_t run = call.folded ? 4 * RUN_LINES : RUN_LINES;
    for (ptrdiff_t line = 0; line < lines; line += run) {
        for (ptrdiff_t column = 0; column < call.width; column += LANES) {
            gradients_run(slopes, gradients_of, &call, line, smaller(line + run, lines), column);
        }
    }
}
