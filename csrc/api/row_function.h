/* What the functions of rows share: an axis of classes, a temperature, a mask, perhaps labels or
 * entries, and a reduction over the rows. Such a function supplies only its passes over a panel. */
#pragma once

#include "api/rules.h"
#include "engine/rows.h"

struct row_function;

/* What the passes of one call have to go on. */
struct row_job {
    const struct call *call;
    const struct row_function *function;
    const ascend_ops_array *const *gradients; /* NULL in a forward pass */
    double divisor;
    atomic_bool lacks_memory; /* a pass sets this if scratch_borrow fails it */
};

/* In both of the functions below, the first operands are the call's data, of which there are at
 * most COLUMN_OPERANDS / 2, and the next as many are their gradients. `panel->wanted` tells which
 * rows count, and is 0 past the last row. With labels, `panel->labels` holds that of each row
 * that counts, and -1 for the others. */
struct row_function {
    int accumulators;      /* the most that any pass has */
    double nanoseconds[2]; /* a rough cost per class, in float32 and float64 */
    int summary;           /* how many of the panel's parameters `differentiate` needs */
    int columns;           /* of a ROW_TABLE */

    /* Sets those parameters, and returns a value for each row. All are 0 for a row that is not
     * wanted. It may change `wanted`. For a table it returns the first column, and passes the
     * others to write_column. */
    double *(*measure)(struct row_job *job, struct panel *panel);

    /* Writes the gradients of every row from those parameters. `panel->values` holds each one's
     * upstream gradient, which is 0 for a row that is not wanted. */
    void (*differentiate)(struct row_job *job, struct panel *panel);
};

struct row_arguments {
    ptrdiff_t axis;
    ascend_ops_reduction reduction;
    double temperature;
    const ascend_ops_array *ignore_index; /* may be NULL */
    /* If an argument's value picked the function, the longest summary of those it could pick. A
     * graph makes room for the summary before it knows that value. */
    int longest_summary;
};

bool plan_row_function(struct call *call, const struct row_function *function,
                       struct row_arguments arguments);

/* Rounded to the working precision. */
double temperature_of(const struct call *call);

/* A call's labels, or else the classes of its entries, their numbers and those numbers' gradient,
 * are the operands from here on. */
static inline int classes_operand(const struct call *call) { return 2 * call->data_count + 2; }

void write_column(const struct row_job *job, struct panel *panel, int column, double *values);

/* The `forward` and `backward` of an operator that was planned as above. */
bool row_function_forward(struct call *call, const ascend_ops_array *out);
bool row_function_backward(struct call *call, const ascend_ops_array *upstream,
                           const ascend_ops_array *const *gradients);

static inline struct picks picks_of_labels(struct panel *panel) {
    return (struct picks){panel->labels, 1, panel->offsets};
}

static inline bool any_wanted(const struct panel *panel) {
    uint8_t any = 0;
    for (ptrdiff_t row = 0; row < panel->rows.count; row++) {
        any |= panel->wanted[row];
    }
    return any != 0;
}
