/* What the functions of rows share: an axis of classes, a temperature, a mask, perhaps labels or
 * entries, and a reduction over the rows. Such a function supplies only its passes over a panel. */
#pragma once

#include "api/rules.h"
#include "engine/rows.h"

struct row_function;

/* Which of the layout's operands is which, after the data and their gradients. */
struct row_slots {
    int mask;
    int values; /* the result or its first column; in a backward pass, the upstream gradient */
    int labels;
    int entries; /* the first of three, as in struct entry_rows */
    int summary; /* the first of its parts */
    int columns; /* the second column of a table, and then the others */
};

/* The state that the passes of one call share. */
struct row_job {
    const struct call *call;
    const struct row_function *function;
    const ascend_ops_array *const *gradients; /* NULL in a forward pass */
    double divisor;
    struct row_slots slots;
    atomic_bool lacks_memory; /* set by a pass when scratch_borrow fails */
};

/* In `measure` and `differentiate`, the layout's first operands are the call's data arrays (at most
 * COLUMN_OPERANDS / 2), followed by one gradient for each. `panel->wanted` tells which rows count,
 * and is 0 past the last row. If the call has labels, `panel->labels` holds the label of each
 * wanted row, and -1 for the others. */
struct row_function {
    int accumulators;      /* the most that any pass has */
    double nanoseconds[2]; /* a rough cost per class, in float32 and float64 */
    int summary;           /* how many of the panel's parameters `differentiate` needs */
    int columns;           /* values for each row of a ROW_TABLE; else 0 */

    /* Sets the first `summary` of `panel->parameters`, and returns a value for each row. The
     * parameters and the value are 0 for a row that is not wanted. May change `panel->wanted`. For
     * a ROW_TABLE, returns the first column and passes the others to write_column. */
    double *(*measure)(struct row_job *job, struct panel *panel);

    /* Writes the gradients of every row from the parameters that `measure` set. `panel->values`
     * holds each row's upstream gradient, which is 0 for a row that is not wanted. */
    void (*differentiate)(struct row_job *job, struct panel *panel);
};

struct row_arguments {
    ptrdiff_t axis;
    ascend_ops_reduction reduction;
    double temperature;
    const ascend_ops_array *ignore_index; /* may be NULL */
    /* Where an argument's value selects the row_function, the largest `summary` among the
     * candidates; else 0. A traced program allocates the summary before that value is known. */
    int longest_summary;
};

/* The options that every loss shares, ASCEND_OPS_LOSS_OPTIONS: as the last of a description's
 * parameters, and as the first of its row_arguments. */
#define LOSS_PARAMETERS(Arguments)                                                                 \
    PARAMETER(Arguments, axis, AXIS), PARAMETER(Arguments, temperature, REAL),                     \
        PARAMETER(Arguments, where, MASK)
#define LOSS_ARGUMENTS(args)                                                                       \
    .axis = (args)->axis, .reduction = (args)->reduction, .temperature = (args)->temperature

bool plan_row_function(struct call *call, const struct row_function *function,
                       struct row_arguments arguments);

/* Rounded to the working precision. */
double temperature_of(const struct call *call);

void write_column(const struct row_job *job, struct panel *panel, int column, double *values);

/* The `forward` and `backward` of an operator that was planned by plan_row_function. */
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
