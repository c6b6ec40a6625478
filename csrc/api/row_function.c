#include "api/row_function.h"

#include "api/sums.h"
#include "engine/convert.h"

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
    return check_mask(call);
}

/* These operands follow the data and the gradients, and have one element for each row. */
static int mask_operand(const struct call *call) { return 2 * call->data_count; }
static int values_operand(const struct call *call) { return 2 * call->data_count + 1; }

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
    if (!job->call->sums) {
        panel_write(panel, values_operand(job->call), job->function->measure(job->call, panel));
        return;
    }
    ptrdiff_t count = 0;
    for (ptrdiff_t row = 0; row < panel->rows.count; row++) {
        count += panel->wanted[row] != 0;
    }
    panel_add_to_total(panel, job->function->measure(job->call, panel), count);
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
    layout_finish(layout, MEMORY_ORDER);

    const struct row_function *function = call->description->context;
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
