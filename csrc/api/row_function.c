#include "api/row_function.h"

#include "api/sums.h"
#include "engine/convert.h"

/* Whether an array's last axis is contiguous, and its others are in C order. */
static bool has_rows_in_order(const ascend_ops_array *array) {
    ptrdiff_t faster = dtype_size(dtype_of(array));
    bool in_order = array->ndim > 0 && stride_of(array, array->ndim - 1) == faster;
    for (int axis = array->ndim - 2; in_order && axis >= 0; axis--) {
        if (array->shape[axis] > 1 && stride_of(array, axis) != 0) {
            in_order = stride_of(array, axis) > faster;
            faster = stride_of(array, axis);
        }
    }
    return in_order;
}

/* A summary is kept for long rows, beside which it is small. They must lie one after another,
 * because only then do both passes add a row up in the same order. */
static void plan_summary(struct call *call) {
    enum { SHORTEST_ROW = 256 };
    const struct row_function *function = call->description->context;
    bool pays = call->row_axis == only_axis(call->shape.ndim - 1) &&
                size_along(&call->shape, call->row_axis) >= SHORTEST_ROW;
    for (int i = 0; pays && i < call->data_count; i++) {
        pays = has_rows_in_order(data_of(call, i));
    }
    call->summary_size = pays ? function->summary * size_along(&call->shape, ~call->row_axis) : 0;
}

bool plan_row_function(struct call *call, ptrdiff_t axis, ascend_ops_reduction reduction) {
    int classes = 0;
    if (!broadcast_data(call) || !check_axis(call, axis, call->shape.ndim, &classes)) {
        return false;
    }
    if (reduction == ASCEND_OPS_REDUCE_BATCHMEAN) {
        return FAIL(call, BAD_VALUE,
                    "reduction must be 'none', 'mean' or 'sum', not 'batchmean': 'mean' already "
                    "averages over rows");
    }
    call->row_axis = only_axis(classes);
    settle_dtypes(call, AT_LEAST_FLOAT32);
    if (reduction != ASCEND_OPS_REDUCE_NONE) {
        plan_sum(call, reduction, all_axes(call->shape.ndim) & ~call->row_axis);
    }
    plan_reduced_result(call, call->row_axis | call->summed, false);
    plan_summary(call);
    return check_mask(call);
}

/* These operands follow the data and the gradients, and have one element for each row. */
static int mask_operand(const struct call *call) { return 2 * call->data_count; }
static int values_operand(const struct call *call) { return 2 * call->data_count + 1; }
static int summary_operand(const struct call *call, int k) { return 2 * call->data_count + 2 + k; }

struct row_job {
    const struct call *call;
    const struct row_function *function;
    double divisor;
};

static void read_mask(const struct call *call, struct panel *panel) {
    memset(panel->wanted, 0, panel->pitch);
    if (!panel_read(panel, mask_operand(call), DTYPE_BOOL, panel->wanted)) {
        memset(panel->wanted, 1, panel->rows.count);
    }
}

static void measure_panel(const void *context, struct panel *panel) {
    const struct row_job *job = context;
    read_mask(job->call, panel);
    ptrdiff_t count = 0;
    for (ptrdiff_t row = 0; job->call->sums && row < panel->rows.count; row++) {
        count += panel->wanted[row] != 0;
    }
    double *values = job->function->measure(job->call, panel);
    for (int k = 0; job->call->summary && k < job->function->summary; k++) {
        panel_write(panel, summary_operand(job->call, k), panel_parameters(panel, k));
    }
    if (job->call->sums) {
        panel_add_to_total(panel, values, count);
    } else {
        panel_write(panel, values_operand(job->call), values);
    }
}

static void differentiate_panel(const void *context, struct panel *panel) {
    const struct row_job *job = context;
    read_mask(job->call, panel);
    memset(panel->values, 0, panel->pitch * sizeof *panel->values);
    panel_read(panel, values_operand(job->call), DTYPE_FLOAT64, panel->values);
    for (ptrdiff_t row = 0; row < panel->rows.count; row++) {
        panel->wanted[row] = panel->wanted[row] && panel->values[row] != 0;
        panel->values[row] = panel->wanted[row] ? panel->values[row] / job->divisor : 0;
    }
    if (job->call->summary) {
        memset(panel->parameters, 0, job->function->summary * panel->pitch * sizeof(double));
        for (int k = 0; k < job->function->summary; k++) {
            panel_read(panel, summary_operand(job->call, k), DTYPE_FLOAT64,
                       panel_parameters(panel, k));
        }
    } else {
        job->function->measure(job->call, panel);
    }
    job->function->differentiate(job->call, panel);
}

static struct rows_total visit_rows(struct call *call, panel_visitor *visit, double divisor,
                                    const ascend_ops_array *values,
                                    const ascend_ops_array *const *gradients) {
    /* A row with no classes has no finite logit, exactly like a row of one NaN. */
    double not_a_number = NAN;
    const ascend_ops_array stand_in = {.data = &not_a_number, .dtype = ASCEND_OPS_FLOAT64};
    const bool has_classes = size_along(&call->shape, call->row_axis) > 0;
    struct layout *layout = &call->scratch->layout;
    layout_begin_rows(layout, &call->shape, call->row_axis);
    layout->axes[0].size = larger(layout->axes[0].size, 1);
    for (int i = 0; i < call->data_count; i++) {
        layout_add(layout, has_classes ? data_of(call, i) : &stand_in, 0);
    }
    for (int i = 0; i < call->data_count; i++) {
        layout_add(layout, gradients ? gradients[i] : NULL, 0);
    }
    layout_add(layout, mask_of(call), call->row_axis);
    layout_add(layout, values, call->result_lacks);
    const struct row_function *function = call->description->context;
    for (int k = 0; call->summary && k < function->summary; k++) {
        const ascend_ops_array part = {.data = call->summary +
                                               call->summary_size / function->summary * k,
                                       .dtype = ASCEND_OPS_FLOAT64,
                                       .ndim = call->shape.ndim - 1,
                                       .shape = call->shape.sizes};
        layout_add(layout, &part, call->row_axis);
    }
    layout_finish(layout, MEMORY_ORDER);

    const struct row_job job = {call, function, divisor};
    const struct row_work work = {
        .visit = visit,
        .context = &job,
        .storage = function->reads_halves
                       ? shared_storage(layout, 2 * call->data_count, call->precision)
                       : call->precision,
        .inputs = call->data_count,
        .accumulators = function->accumulators,
        .nanoseconds = function->nanoseconds[call->precision == DTYPE_FLOAT64]};
    return rows_run(&work, call->scratch);
}

bool row_function_forward(struct call *call, const ascend_ops_array *out) {
    if (size_along(&call->shape, ~call->row_axis) == 0) {
        fill_array(out, call->is_mean ? NAN : 0);
        return true;
    }
    const struct rows_total total = visit_rows(call, measure_panel, 1, out, NULL);
    if (call->sums && !is_stopped(call->scratch)) {
        write_number(out, total_value(total.sum) / (call->is_mean ? (double)total.count : 1));
    }
    return true;
}

bool row_function_backward(struct call *call, const ascend_ops_array *upstream,
                           const ascend_ops_array *const *gradients) {
    struct divisors divisors;
    if (!find_divisors(call, &divisors)) {
        return false;
    }
    /* A sum runs over all the rows, so there is only one. */
    visit_rows(call, differentiate_panel, divisors.only, upstream, gradients);
    free_divisors(&divisors);
    return true;
}
