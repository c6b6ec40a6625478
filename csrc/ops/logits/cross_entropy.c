/* cross_entropy_with_logits. A class's depth is (logit - maximum) / T, and Z = sum(exp(depth)).
 * With label smoothing s, the loss is log Z - (1 - s) * the label's depth - s * the mean depth.
 * Nothing cancels, as log Z >= 0 and no depth is above 0. */
#include "ops/logits/steps.h"

typedef ascend_ops_cross_entropy_with_logits_args arguments;

/* Slots in the panel's per-row parameters that no kernel reads: for `measure`, then
 * `differentiate`. */
enum { LOSS = SOFTMAX_SUM + 1, LABEL_DEPTH };
enum { TOTAL_WEIGHT = SOFTMAX_PARAMETERS, LABEL_GRADIENT };

_Static_assert(LABEL_GRADIENT + 1 <= MOST_PARAMETERS, "the panel must have room for them");

static double smoothing_of(const struct call *call) {
    return ((const arguments *)call->args)->label_smoothing;
}

static double class_count(const struct call *call) {
    return (double)size_along(&call->shape, call->row_axis);
}

/* Leaves Z - 1 in SOFTMAX_SUM, for `differentiate`. */
static double *measure(struct row_job *job, struct panel *panel) {
    const struct call *call = job->call;
    double *losses = panel_parameters(panel, LOSS);
    double *depths = panel_parameters(panel, LABEL_DEPTH);
    if (!start_measuring(panel, LOSS + 1)) {
        return losses;
    }
    const double smoothing = smoothing_of(call);
    const ptrdiff_t rows = panel->rows.count;
    find_maxima(call, panel, false, NULL);
    sum_softmax(call, panel, smoothing > 0 ? WITH_DROPS : WEIGHTS_ONLY, LOGITS_MODEL, NULL);
    take_excess(panel, losses);
    memcpy(panel_parameters(panel, SOFTMAX_SUM), losses, rows * sizeof *losses);
    number_kernels()->log_of_one_plus(losses, rows);
    /* A part whose share is 0 is left out, as it may be infinite. */
    if (smoothing < 1) {
        pick_depths(call, panel, LOGITS_MODEL, depths);
        for (ptrdiff_t row = 0; row < rows; row++) {
            losses[row] -= (1 - smoothing) * depths[row];
        }
    }
    if (smoothing > 0) {
        const double temperature = temperature_of(call);
        const double scale = drop_scale(call->precision, temperature);
        for (ptrdiff_t row = 0; row < rows; row++) {
            const double drops = panel_totals(panel, SUM_OF_DEPTHS)[row];
            /* Divides in whichever order avoids underflow or overflow on the way. */
            const double mean_depth = fabs(drops) < 1 ? drops / temperature / class_count(call)
                                                      : drops / class_count(call) / temperature;
            losses[row] -= smoothing * mean_depth / scale;
        }
    }
    zero_unwanted(panel, losses);
    return losses;
}

/* With q the softmax, the gradient is (q - s / classes) / T, less (1 - s) / T at the label. */
static void differentiate(struct row_job *job, struct panel *panel) {
    const struct call *call = job->call;
    const ptrdiff_t rows = panel->rows.count;
    const double smoothing = smoothing_of(call);
    const double floor = smoothing / class_count(call);
    const double *excess = panel_parameters(panel, SOFTMAX_SUM);
    double *weights = panel_parameters(panel, TOTAL_WEIGHT);
    double *at_labels = panel_parameters(panel, LABEL_GRADIENT);
    for (ptrdiff_t row = 0; row < panel->pitch; row++) {
        weights[row] = 1 + excess[row];
        panel_parameters(panel, SOFTMAX_INTERCEPT)[row] = 1;
        panel_parameters(panel, SOFTMAX_OFFSET)[row] = -floor * weights[row];
    }
    write_softmax_gradient(call, panel, weights, 0);

    pick_depths(call, panel, LOGITS_MODEL, at_labels);
    number_kernels()->exp(at_labels, rows);
    for (ptrdiff_t row = 0; row < rows; row++) {
        const struct factor factor = {panel_parameters(panel, SOFTMAX_SCALE)[row],
                                      panel_parameters(panel, SOFTMAX_BOOST)[row]};
        /* Z (1 - q), in a form that keeps its digits when the label is nearly certain. */
        const double doubt = excess[row] + (1 - at_labels[row]);
        at_labels[row] = with_factor(factor, (smoothing - floor) * weights[row] - doubt);
    }
    panel_place(panel, SOLE_GRADIENT, picks_of_labels(panel), at_labels);
}

static const struct row_function CROSS_ENTROPY_OF_ROWS = {.accumulators = SOFTMAX_SUMS,
                                                          .nanoseconds = {0.4, 1},
                                                          .summary = SOFTMAX_SUM + 1,
                                                          .measure = measure,
                                                          .differentiate = differentiate};

static bool plan(struct call *call) {
    const arguments *args = call->args;
    if (!args->labels) {
        return FAIL(call, BAD_TYPE, "labels must be an array of classes, not None");
    }
    return plan_row_function(
               call, &CROSS_ENTROPY_OF_ROWS,
               (struct row_arguments){LOSS_ARGUMENTS(args), .ignore_index = args->ignore_index}) &&
           check_share(call, "label_smoothing", args->label_smoothing);
}

const struct operator_description cross_entropy_with_logits_description = {
    .name = "cross_entropy_with_logits",
    .kind = ROWS,
    .parameters =
        {
            PARAMETER(arguments, logits, DATA),
            PARAMETER(arguments, labels, LABELS),
            CHOICE_PARAMETER(arguments, reduction, &ROW_REDUCTIONS),
            PARAMETER(arguments, label_smoothing, REAL),
            PARAMETER(arguments, ignore_index, INTEGER),
            LOSS_PARAMETERS(arguments),
        },
    .plan = plan,
    .forward = row_function_forward,
    .backward = row_function_backward,
};

ascend_ops_status ascend_ops_plan_cross_entropy_with_logits(ascend_ops_call *call,
                                                            const arguments *args,
                                                            const ascend_ops_options *options) {
    return plan_call(call, &cross_entropy_with_logits_description, args, options);
}
