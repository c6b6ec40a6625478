/* entropy_with_logits. A class's depth is (logit - maximum) / T, and Z = sum(exp(depth)). With q
 * the softmax and D = sum(q * depth), the entropy is log Z - D. Nothing cancels, as log Z >= 0 and
 * D <= 0. */
#include "ops/logits/steps.h"

typedef ascend_ops_entropy_with_logits_args arguments;

enum { MEAN_DEPTH = SOFTMAX_INTERCEPT, ENTROPY };

static double *measure(struct row_job *job, struct panel *panel) {
    double *entropies = panel_parameters(panel, ENTROPY);
    if (!start_measuring(panel, ENTROPY + 1)) {
        return entropies;
    }
    find_maxima(job->call, panel, false, NULL);
    sum_softmax(job->call, panel, WITH_WEIGHTED_DEPTHS, LOGITS_MODEL, NULL);
    take_excess(panel, entropies);
    double *weights = panel_parameters(panel, SOFTMAX_SUM);
    double *mean_depths = panel_parameters(panel, MEAN_DEPTH);
    const double *depths = panel_totals(panel, SUM_OF_DEPTHS);
    const ptrdiff_t rows = panel->rows.count;
    for (ptrdiff_t row = 0; row < rows; row++) {
        weights[row] = 1 + entropies[row];
        mean_depths[row] = depths[row] / weights[row];
    }
    number_kernels()->log_of_one_plus(entropies, rows);
    for (ptrdiff_t row = 0; row < rows; row++) {
        entropies[row] -= mean_depths[row];
    }
    zero_unwanted(panel, entropies);
    return entropies;
}

/* The gradient is q (D - depth) / T: the formula of kernels.h with a slope of -1 and an intercept
 * of D. `measure` has left D in SOFTMAX_INTERCEPT, for which MEAN_DEPTH is another name. */
static void differentiate(struct row_job *job, struct panel *panel) {
    memset(panel_parameters(panel, SOFTMAX_OFFSET), 0, panel->pitch * sizeof(double));
    write_softmax_gradient(job->call, panel, panel_parameters(panel, SOFTMAX_SUM), -1);
}

static const struct row_function ENTROPY_OF_ROWS = {.accumulators = SOFTMAX_SUMS,
                                                    .nanoseconds = {0.4, 1},
                                                    .summary = MEAN_DEPTH + 1,
                                                    .measure = measure,
                                                    .differentiate = differentiate};

static bool plan(struct call *call) {
    const arguments *args = call->args;
    return plan_row_function(call, &ENTROPY_OF_ROWS, (struct row_arguments){LOSS_ARGUMENTS(args)});
}

const struct operator_description entropy_with_logits_description = {
    .name = "entropy_with_logits",
    .kind = ROWS,
    .parameters =
        {
            PARAMETER(arguments, logits, DATA),
            CHOICE_PARAMETER(arguments, reduction, &ROW_REDUCTIONS),
            LOSS_PARAMETERS(arguments),
        },
    .plan = plan,
    .forward = row_function_forward,
    .backward = row_function_backward,
};

ascend_ops_status ascend_ops_plan_entropy_with_logits(ascend_ops_call *call, const arguments *args,
                                                      const ascend_ops_options *options) {
    return plan_call(call, &entropy_with_logits_description, args, options);
}
