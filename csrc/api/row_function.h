/* What the functions of rows share: an axis of classes, a mask and a reduction over the rows. Such
 * a function supplies only its passes over a panel. */
#pragma once

#include "api/rules.h"
#include "engine/rows.h"

/* In both of the functions below, the first operands are the call's data, of which there are at
 * most COLUMN_OPERANDS / 2, and the next as many are their gradients. `panel->wanted` tells which
 * rows count, and is 0 past the last row. */
struct row_function {
    int accumulators;  /* the most that any pass has */
    bool reads_halves; /* its kernels take half types as they are; else they see the precision */
    double nanoseconds[2]; /* a rough cost per class, in float32 and float64 */

    int summary; /* how many of the panel's parameters `differentiate` needs */

    /* Sets those parameters, and returns a value for each row. All are 0 for a row that is not
     * wanted. It may change `wanted`. */
    double *(*measure)(const struct call *call, struct panel *panel);

    /* Writes the gradients of every row from those parameters. `panel->values` holds each one's
     * upstream gradient, which is 0 for a row that is not wanted. */
    void (*differentiate)(const struct call *call, struct panel *panel);
};

bool plan_row_function(struct call *call, ptrdiff_t axis, ascend_ops_reduction reduction);

/* An operator's `forward` and `backward`, if its `context` is a struct row_function. */
bool row_function_forward(struct call *call, const ascend_ops_array *out);
bool row_function_backward(struct call *call, const ascend_ops_array *upstream,
                           const ascend_ops_array *const *gradients);

static inline bool any_wanted(const struct panel *panel) {
    uint8_t any = 0;
    for (ptrdiff_t row = 0; row < panel->rows.count; row++) {
        any |= panel->wanted[row];
    }
    return any != 0;
}
