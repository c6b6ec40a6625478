#include "api/elementwise.h"
#include "api/rules.h"
#include "api/sums.h"
#include "engine/convert.h"
#include "engine/rows.h"
#include "ops/kl_div/kernels.h"

typedef ascend_ops_kl_div_args arguments;

static bool check_whole_reduction(struct call *call, const arguments *args) {
    const char *reduction = REDUCTIONS.names[args->reduction];
    if (args->axis.items) {
        return FAIL(call, BAD_VALUE, "axis %s needs reduction 'sum' or 'mean', not '%s'",
                    tuple_text(args->axis.count, args->axis.items).chars, reduction);
    }
    return !args->keepdims ||
           FAIL(call, BAD_VALUE, "keepdims=True needs reduction 'sum' or 'mean', not '%s'",
                reduction);
}

static bool plan(struct call *call) {
    const arguments *args = call->args;
    const bool takes_axes =
        args->reduction == ASCEND_OPS_REDUCE_SUM || args->reduction == ASCEND_OPS_REDUCE_MEAN;
    axis_set axes = 0;
    if (!broadcast_data(call) || (!takes_axes && !check_whole_reduction(call, args)) ||
        !check_axes(call, args->axis, &axes) || !check_mask(call)) {
        return false;
    }
    settle_dtypes(call, AS_THE_DATA);
    if (args->reduction == ASCEND_OPS_REDUCE_NONE) {
        plan_elementwise_result(call);
    } else {
        plan_sum(call, args->reduction, axes);
        plan_reduced_result(call, axes, args->keepdims);
    }
    return true;
}

static struct kl_div_options options_of(const struct call *call) {
    return (struct kl_div_options){.log_target = ((const arguments *)call->args)->log_target};
}

static double nanoseconds_per_term(const struct call *call) {
    return call->precision == DTYPE_FLOAT64 ? 0.8 : 0.3;
}

static void write_terms(struct call *call, const ascend_ops_array *out) {
    const bool masked = call->mask != NULL;
    struct layout *layout = begin_map(call);
    if (masked) {
        layout_add(layout, mask_of(call), 0);
    }
    layout_add(layout, out, 0);
    const struct kl_div_kernels *kernels = kl_div_kernels(call->precision);
    const struct kl_div_options options = options_of(call);
    const struct map map = {
        .kernel = kernels->terms,
        .options = &options,
        .batch = kernels->batch,
        .storage = masked ? call->precision : shared_storage(layout, 3, call->precision),
        .inputs = 2 + masked,
        .mask = masked ? KL_MASK : NO_MASK,
        .memoises = !masked,
        .may_be_constant = masked ? 0 : 1 << KL_TARGET,
        .nanoseconds = nanoseconds_per_term(call),
    };
    finish_map(call, &map, out);
}

enum { SUMS_OUT = KL_MASK + 1 };

struct sums_job {
    struct pass pass;
    bool divides_by_count;
    double divisor;
};

/* The kernel also reads the parameters of the columns that fill up its last vector. */
static void read_targets(struct panel *panel) {
    double *targets = panel_parameters(panel, 0);
    panel_read(panel, KL_TARGET, DTYPE_FLOAT64, targets);
    for (ptrdiff_t row = panel->rows.count; row < panel->pitch; row++) {
        targets[row] = 1;
    }
}

static void sum_panel(const void *context, struct panel *panel) {
    const struct sums_job *job = context;
    if (job->pass.parameters > 0) {
        read_targets(panel);
    }
    panel_pass(panel, &job->pass);
    double *sums = panel_totals(panel, KL_SUM);
    const double *counts = panel_totals(panel, KL_COUNT);
    if (job->divides_by_count || job->divisor != 1) {
        for (ptrdiff_t row = 0; row < panel->rows.count; row++) {
            sums[row] /= job->divides_by_count ? counts[row] : job->divisor;
        }
    }
    panel_write(panel, SUMS_OUT, sums);
}

/* Rows that are shorter save too few logarithms to pay for reading their targets apart. */
static bool has_one_target_per_row(const struct layout *layout) {
    enum { SHORTEST_ROW = 5 };
    const struct axis *terms = &layout->axes[0];
    return layout->row_axes == 1 && terms->stride[KL_TARGET] == 0 && terms->size >= SHORTEST_ROW;
}

static void write_sums_of_terms(struct call *call, const ascend_ops_array *out) {
    const double divisor = (double)size_along(&call->shape, call->counted);
    if (shape_size(&call->shape) == 0) {
        fill_array(out, divisor > 0 ? 0 : NAN);
        return;
    }
    const bool masked = call->mask != NULL;
    struct layout *layout = &call->scratch->layout;
    layout_begin_rows(layout, &call->shape, call->summed);
    layout_add(layout, data_of(call, KL_X), 0);
    layout_add(layout, data_of(call, KL_TARGET), 0);
    layout_add(layout, mask_of(call), 0);
    layout_add(layout, out, call->result_lacks);
    layout_finish_rows(layout, call->data_count);
    const struct kl_div_options options = options_of(call);
    const struct kl_div_kernels *kernels = kl_div_kernels(call->precision);
    const bool one_target = !masked && has_one_target_per_row(layout);
    const struct sums_job job = {
        {.kernel = one_target ? kernels->sums_of_one_target : kernels->sums,
         .options = &options,
         .reads = one_target ? 1 << KL_X : 1 << KL_X | 1 << KL_TARGET | 1 << KL_MASK,
         .parameters = one_target ? 1 : 0,
         .accumulators = {SUM, masked ? SUM : NO_ACCUMULATOR}},
        divides_by_mask(call),
        divisor};
    rows_run(&(struct row_work){.visit = sum_panel,
                                .context = &job,
                                .storage = shared_storage(layout, 2, call->precision),
                                .inputs = 2 + masked,
                                .mask = masked ? KL_MASK : NO_MASK,
                                .accumulators = 1 + masked,
                                .nanoseconds = nanoseconds_per_term(call)},
             call->scratch);
}

static bool forward(struct call *call, const ascend_ops_array *out) {
    (call->sums ? write_sums_of_terms : write_terms)(call, out);
    return true;
}

static bool backward(struct call *call, const ascend_ops_array *upstream,
                     const ascend_ops_array *const *gradients) {
    struct divisors divisors;
    if (!find_divisors(call, &divisors)) {
        return false;
    }
    struct kl_div_options options = options_of(call);
    options.divisor = divisors.only;
    const bool is_uniform = array_size(upstream) == 1;
    if (is_uniform) {
        read_element(upstream, 0, DTYPE_FLOAT64, &options.upstream);
    }
    struct layout *layout = &call->scratch->layout;
    layout_begin(layout, &call->shape);
    layout_add(layout, data_of(call, KL_TARGET), 0);
    layout_add(layout, gradients[KL_TARGET] ? data_of(call, KL_X) : NULL, 0);
    layout_add(layout, is_uniform ? NULL : upstream, call->result_lacks);
    layout_add(layout, divisors.array.ndim > 0 ? &divisors.array : NULL, 0);
    layout_add(layout, mask_of(call), 0);
    layout_add(layout, gradients[KL_X], 0);
    layout_add(layout, gradients[KL_TARGET], 0);
    const struct kl_div_kernels *kernels = kl_div_kernels(call->precision);
    const struct map map = {
        .kernel = kernels->gradients,
        .options = &options,
        .batch = kernels->batch,
        .storage = call->mask ? call->precision
                              : shared_storage(layout, layout->operand_count, call->precision),
        .inputs = KL_X_GRADIENT,
        .mask = KL_BACK_MASK,
        .nanoseconds = nanoseconds_per_term(call),
    };
    finish_map(call, &map, NULL);
    free_divisors(&divisors);
    return true;
}

const struct operator_description kl_div_description = {
    .name = "kl_div",
    .kind = TERMS,
    .parameters =
        {
            PARAMETER(arguments, x, DATA),
            PARAMETER(arguments, target, DATA),
            CHOICE_PARAMETER(arguments, reduction, &REDUCTIONS),
            PARAMETER(arguments, log_target, FLAG),
            PARAMETER(arguments, axis, AXES),
            PARAMETER(arguments, keepdims, FLAG),
            PARAMETER(arguments, where, MASK),
        },
    .plan = plan,
    .forward = forward,
    .backward = backward,
};

ascend_ops_status ascend_ops_plan_kl_div(ascend_ops_call *call, const arguments *args,
                                         const ascend_ops_options *options) {
    return plan_call(call, &kl_div_description, args, options);
}
