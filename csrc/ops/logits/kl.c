/* kl_div_with_logits: the order of the passes over a panel. math/logits_kl.h has the method. */
#include "ops/logits/kl.h"

typedef ascend_ops_kl_div_with_logits_args arguments;

/* A round sums the rows and then corrects their centres. A centre starts within log(classes) of the
 * true one, a round can move it by 11, and one more round sums from there. Nearly every long row
 * takes one round, and a short row at most two. */
enum { MOST_ROUNDS = 6 };

static double *measure_kl(const struct call *call, struct panel *panel, bool swapped) {
    const struct logits_kernels *kernels = logits_kernels(call->precision);
    if (start_measuring(panel, ROW_WEIGHT + 1)) {
        find_maxima(call, panel, swapped, NULL);
    }
    const struct kl_finish_call finish = {panel->rows.count, panel->pitch, panel->totals,
                                          panel->parameters, panel->wanted};
    const struct kl_options options = {temperature_of(call)};
    for (int round = 0; round < MOST_ROUNDS && any_wanted(panel); round++) {
        panel_pass(panel, &(struct pass){.kernel = kernels->kl_sums,
                                         .options = &options,
                                         .reads = BOTH_INPUTS,
                                         .parameters = ROW_CENTRE + 1,
                                         .accumulators = {SUM, SUM, SUM},
                                         .fetches_next = true,
                                         .wanted = panel->wanted,
                                         .swapped = swapped});
        kernels->kl_finish(&finish);
    }
    return panel_parameters(panel, ROW_KL);
}

static void differentiate_kl(const struct call *call, struct panel *panel, bool swapped) {
    double *weights = panel_parameters(panel, ROW_WEIGHT);
    for (ptrdiff_t row = 0; row < panel->rows.count; row++) {
        weights[row] = isnan(panel_parameters(panel, ROW_KL)[row]) ? NAN : weights[row];
    }
    const bool reads = set_factors(call, panel, weights, ROW_GRADIENT_SCALE);
    panel_pass(panel, &(struct pass){.kernel = logits_kernels(call->precision)->kl_gradients,
                                     .options = &(struct kl_options){temperature_of(call)},
                                     .reads = reads ? BOTH_INPUTS : 0,
                                     .writes = BOTH_GRADIENTS,
                                     .parameters = ROW_PARAMETERS,
                                     .swapped = swapped});
}

static double *measure(struct row_job *job, struct panel *panel) {
    return measure_kl(job->call, panel, false);
}

static void differentiate(struct row_job *job, struct panel *panel) {
    differentiate_kl(job->call, panel, false);
}

static double *measure_reverse(struct row_job *job, struct panel *panel) {
    return measure_kl(job->call, panel, true);
}

static void differentiate_reverse(struct row_job *job, struct panel *panel) {
    differentiate_kl(job->call, panel, true);
}

#define KL_FUNCTION(its_measure, its_differentiate)                                                \
    {.accumulators = KL_SUMS,                                                                      \
     .nanoseconds = {1, 2.5},                                                                      \
     .summary = ROW_WEIGHT + 1,                                                                    \
     .measure = (its_measure),                                                                     \
     .differentiate = (its_differentiate)}

const struct row_function KL_OF_ROWS = KL_FUNCTION(measure, differentiate);
const struct row_function REVERSE_KL_OF_ROWS = KL_FUNCTION(measure_reverse, differentiate_reverse);

static bool plan(struct call *call) {
    const arguments *args = call->args;
    return plan_row_function(call, &KL_OF_ROWS, (struct row_arguments){LOSS_ARGUMENTS(args)});
}

const struct operator_description kl_div_with_logits_description = {
    .name = "kl_div_with_logits",
    .kind = ROWS,
    .parameters =
        {
            PARAMETER(arguments, logits, DATA),
            PARAMETER(arguments, target_logits, DATA),
            CHOICE_PARAMETER(arguments, reduction, &ROW_REDUCTIONS),
            LOSS_PARAMETERS(arguments),
        },
    .plan = plan,
    .forward = row_function_forward,
    .backward = row_function_backward,
};

ascend_ops_status ascend_ops_plan_kl_div_with_logits(ascend_ops_call *call, const arguments *args,
                                                     const ascend_ops_options *options) {
    return plan_call(call, &kl_div_with_logits_description, args, options);
}
