#include "api/row_function.h"

#include "api/entries.h"
#include "api/labels.h"
#include "api/sums.h"
#include "engine/convert.h"

/* What planning keeps in the call. */
struct row_plan {
    const struct row_function *function;
    double temperature;
};

static struct row_plan plan_of(const struct call *call) {
    struct row_plan plan;
    memcpy(&plan, call->own, sizeof plan);
    return plan;
}

double temperature_of(const struct call *call) { return plan_of(call).temperature; }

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

/* A summary (see call.h) saves the backward pass two passes over the logits. It is kept only for
 * long rows, beside which it is small. The rows must be contiguous and in C order, because only
 * then do the forward and backward passes add up a row in the same order. */
static void plan_summary(struct call *call, int per_row) {
    enum { SHORTEST_ROW = 256 };
    bool pays = call->row_axis == only_axis(call->shape.ndim - 1) &&
                size_along(&call->shape, call->row_axis) >= SHORTEST_ROW;
    for (int i = 0; pays && i < call->data_count; i++) {
        pays = has_rows_in_order(data_of(call, i));
    }
    call->summary_per_row = per_row;
    call->summary_size = pays ? per_row * size_along(&call->shape, ~call->row_axis) : 0;
}

static bool settle_temperature(struct call *call, double given, double *temperature) {
    const float_state state = float_state_enter();
    /* Volatile stops the compiler from moving the rounding and the comparisons out from between
     * float_state_enter and float_state_leave. */
    const volatile double unrounded = given;
    const volatile double rounded = call->precision == DTYPE_FLOAT64 ? given : (float)unrounded;
    const volatile bool valid = rounded > 0 && rounded < INFINITY;
    float_state_leave(state);
    *temperature = rounded;
    return valid || FAIL(call, BAD_VALUE, "temperature must be finite and above 0%s, not %s",
                         call->precision == DTYPE_FLOAT64 ? "" : " in float32",
                         number_text(given, DTYPE_FLOAT64).chars);
}

static void plan_columns(struct call *call, int columns) {
    struct shape *shape = &call->result_shape;
    memmove(shape->sizes + 1, shape->sizes, shape->ndim++ * sizeof *shape->sizes);
    shape->sizes[0] = columns;
    call->new_axis = 0;
}

bool plan_row_function(struct call *call, const struct row_function *function,
                       struct row_arguments arguments) {
    int classes = 0;
    if (!broadcast_data(call) || !check_axis(call, arguments.axis, call->shape.ndim, &classes)) {
        return false;
    }
    if (arguments.reduction == ASCEND_OPS_REDUCE_BATCHMEAN) {
        return FAIL(call, BAD_VALUE,
                    "reduction must be 'none', 'mean' or 'sum', not 'batchmean': 'mean' already "
                    "averages over rows");
    }
    call->row_axis = only_axis(classes);
    settle_dtypes(call, AT_LEAST_FLOAT32);
    if (arguments.reduction != ASCEND_OPS_REDUCE_NONE) {
        plan_sum(call, arguments.reduction, all_axes(call->shape.ndim) & ~call->row_axis);
    }
    plan_reduced_result(call, call->row_axis | call->summed, false);
    if (function->columns > 0) {
        plan_columns(call, function->columns);
    }
    plan_summary(call, arguments.longest_summary ? arguments.longest_summary : function->summary);
    struct row_plan plan = {function, 0};
    const bool valid = check_mask(call) && plan_labels(call, arguments.ignore_index) &&
                       plan_entries(call) &&
                       settle_temperature(call, arguments.temperature, &plan.temperature);
    memcpy(call->own, &plan, sizeof plan);
    return valid;
}

void write_column(const struct row_job *job, struct panel *panel, int column, double *values) {
    panel_write(panel, job->slots.columns + column - 1, values);
}

static void read_mask(const struct row_job *job, struct panel *panel) {
    memset(panel->wanted, 0, panel->pitch);
    if (!panel_read(panel, job->slots.mask, DTYPE_BOOL, panel->wanted)) {
        memset(panel->wanted, 1, panel->rows.count);
    }
}

static void read_labels(const struct row_job *job, struct panel *panel) {
    const struct call *call = job->call;
    if (!call->labels) {
        return;
    }
    const uint64_t classes = size_along(&call->shape, call->row_axis);
    const struct ignored_index ignored = call->ignored_label;
    const ptrdiff_t rows = panel->rows.count;
    panel_read(panel, job->slots.labels, DTYPE_INT64, panel->labels);
    for (ptrdiff_t row = 0; row < rows; row++) {
        const int64_t label = panel->labels[row];
        const bool counts = (panel->wanted[row] != 0) & !is_ignored(ignored, label);
        /* The labels have been checked, but another thread may have changed one since. */
        const int64_t safe_label = (uint64_t)label < classes ? label : 0;
        panel->wanted[row] = counts;
        panel->labels[row] = counts ? safe_label : -1;
    }
}

/* Sets `values` to NaN in the wanted rows that have a bad label. Overwrites the panel's labels. */
static void spoil_bad_labels(const struct row_job *job, struct panel *panel, double *values) {
    const struct call *call = job->call;
    if (!call->labels || !call->spoils_bad_rows) {
        return;
    }
    const uint64_t classes = size_along(&call->shape, call->row_axis);
    panel_read(panel, job->slots.labels, DTYPE_INT64, panel->labels);
    for (ptrdiff_t row = 0; row < panel->rows.count; row++) {
        const bool is_bad = panel->wanted[row] && (uint64_t)panel->labels[row] >= classes;
        values[row] = is_bad ? NAN : values[row];
    }
}

static void measure_panel(const void *context, struct panel *panel) {
    struct row_job *job = (struct row_job *)context;
    read_mask(job, panel);
    read_labels(job, panel);
    ptrdiff_t count = 0;
    for (ptrdiff_t row = 0; job->call->sums && row < panel->rows.count; row++) {
        count += panel->wanted[row] != 0;
    }
    double *values = job->function->measure(job, panel);
    spoil_bad_labels(job, panel, values);
    for (int k = 0; job->call->summary && k < job->function->summary; k++) {
        panel_write(panel, job->slots.summary + k, panel_parameters(panel, k));
    }
    if (job->call->sums) {
        panel_add_to_total(panel, values, count);
    } else {
        panel_write(panel, job->slots.values, values);
    }
}

static void differentiate_panel(const void *context, struct panel *panel) {
    struct row_job *job = (struct row_job *)context;
    read_mask(job, panel);
    memset(panel->values, 0, panel->pitch * sizeof *panel->values);
    panel_read(panel, job->slots.values, DTYPE_FLOAT64, panel->values);
    for (ptrdiff_t row = 0; row < panel->rows.count; row++) {
        panel->wanted[row] = panel->wanted[row] && panel->values[row] != 0;
    }
    spoil_bad_labels(job, panel, panel->values);
    read_labels(job, panel);
    for (ptrdiff_t row = 0; row < panel->rows.count; row++) {
        panel->values[row] = panel->wanted[row] ? panel->values[row] / job->divisor : 0;
    }
    if (job->call->summary) {
        memset(panel->parameters, 0, job->function->summary * panel->pitch * sizeof(double));
        for (int k = 0; k < job->function->summary; k++) {
            panel_read(panel, job->slots.summary + k, DTYPE_FLOAT64, panel_parameters(panel, k));
        }
    } else {
        job->function->measure(job, panel);
    }
    job->function->differentiate(job, panel);
}

static ascend_ops_array column_of(const ascend_ops_array *table, int column) {
    ascend_ops_array array = *table;
    array.data = (char *)table->data + column * stride_of(table, 0);
    array.ndim--;
    array.shape++;
    array.strides = table->strides ? table->strides + 1 : NULL;
    return array;
}

static void add_last_operands(struct row_job *job, struct layout *layout,
                              const ascend_ops_array *values) {
    const struct call *call = job->call;
    job->slots.summary = layout->operand_count;
    for (int k = 0; call->summary && k < job->function->summary; k++) {
        const ascend_ops_array part = {.data = call->summary +
                                               call->summary_size / call->summary_per_row * k,
                                       .dtype = ASCEND_OPS_FLOAT64,
                                       .ndim = call->shape.ndim - 1,
                                       .shape = call->shape.sizes};
        layout_add(layout, &part, call->row_axis);
    }
    job->slots.columns = layout->operand_count;
    for (int k = 1; k < job->function->columns; k++) {
        const ascend_ops_array column = column_of(values, k);
        layout_add(layout, &column, call->row_axis);
    }
}

static void lay_out(struct row_job *job, struct layout *layout, const ascend_ops_array *values) {
    /* A row with no classes has no finite logit, exactly like a row of one NaN. */
    static double not_a_number = NAN;
    const ascend_ops_array stand_in = {.data = &not_a_number, .dtype = ASCEND_OPS_FLOAT64};
    const struct call *call = job->call;
    const bool has_classes = size_along(&call->shape, call->row_axis) > 0;
    layout_begin_rows(layout, &call->shape, call->row_axis);
    layout->axes[0].size = larger(layout->axes[0].size, 1);
    for (int i = 0; i < call->data_count; i++) {
        layout_add(layout, has_classes ? data_of(call, i) : &stand_in, 0);
    }
    for (int i = 0; i < call->data_count; i++) {
        layout_add(layout, job->gradients ? job->gradients[i] : NULL, 0);
    }
    job->slots.mask = layout->operand_count;
    layout_add(layout, mask_of(call), call->row_axis);
    const ascend_ops_array first = job->function->columns > 0 ? column_of(values, 0) : *values;
    job->slots.values = layout->operand_count;
    layout_add(layout, &first, call->result_lacks);
    if (call->labels) {
        job->slots.labels = layout->operand_count;
        layout_add(layout, call->labels->array, call->row_axis);
    } else if (call->entries) {
        job->slots.entries = layout->operand_count;
        layout_add(layout, call->entries[0].array, 0);
        layout_add(layout, call->entries[1].array, 0);
        layout_add(layout, job->gradients ? job->gradients[call->data_count] : NULL, 0);
    }
    add_last_operands(job, layout, values);
    layout_finish_rows(layout, call->data_count);
}

static struct rows_total visit_rows(struct row_job *job, panel_visitor *visit,
                                    const ascend_ops_array *values) {
    const struct call *call = job->call;
    struct layout *layout = &call->scratch->layout;
    lay_out(job, layout, values);
    const struct row_work work = {
        .visit = visit,
        .context = job,
        .storage = shared_storage(layout, 2 * call->data_count, call->precision),
        .inputs = call->data_count,
        .accumulators = job->function->accumulators,
        .several_passes = true,
        .nanoseconds = job->function->nanoseconds[call->precision == DTYPE_FLOAT64],
        .most_rows = call->entries ? rows_at_a_time(call) : 0};
    return rows_run(&work, call->scratch);
}

bool row_function_forward(struct call *call, const ascend_ops_array *out) {
    if (size_along(&call->shape, ~call->row_axis) == 0) {
        fill_array(out, call->is_mean ? NAN : 0);
        return true;
    }
    struct row_job job = {.call = call, .function = plan_of(call).function};
    const struct rows_total total = visit_rows(&job, measure_panel, out);
    if (job.lacks_memory) {
        return fail_for_lack_of_memory(call);
    }
    if (call->sums && !is_stopped(call->scratch)) {
        write_number(out, total_value(total.sum) / (call->is_mean ? (double)total.count : 1));
    }
    return true;
}

bool row_function_backward(struct call *call, const ascend_ops_array *upstream,
                           const ascend_ops_array *const *gradients) {
    struct row_job job = {.call = call, .function = plan_of(call).function, .gradients = gradients};
    if (!job.function->differentiate) {
        return FAIL(call, BAD_VALUE, "%s has no gradient", call->description->name);
    }
    struct divisors divisors;
    if (!find_divisors(call, &divisors)) {
        return false;
    }
    job.divisor = divisors.only; /* A reduction covers all the rows, so it has one divisor. */
    visit_rows(&job, differentiate_panel, upstream);
    free_divisors(&divisors);
    return !job.lacks_memory || fail_for_lack_of_memory(call);
}
