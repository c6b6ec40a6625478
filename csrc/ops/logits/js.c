/* js_div_with_logits: the order of the passes over a panel. math/logits_pair.h has the method. */
#include "ops/logits/kl.h"

typedef ascend_ops_js_div_with_logits_args arguments;

/* The forward pass keeps its result in the slot of JS_SCALE, which only the backward pass needs. */
enum { DIVERGENCE = JS_WEIGHT + 1 };

static struct js_options options_of(const struct call *call) {
    const double beta = ((const arguments *)call->args)->beta;
    /* A smaller beta could overflow the ratio r. Raising it stays within the error bound. */
    const double least = call->precision == DTYPE_FLOAT64 ? 0x1p-960 : 0x1p-100;
    struct js_options options = {temperature_of(call), beta < least ? least : beta, 1 - beta, 0};
    options.pivot = options.target_share / options.model_share;
    number_kernels()->log(&options.pivot, 1);
    return options;
}

static double *measure(struct row_job *job, struct panel *panel) {
    const struct call *call = job->call;
    double *divergences = panel_parameters(panel, DIVERGENCE);
    if (!start_measuring(panel, DIVERGENCE + 1)) {
        return divergences;
    }
    double *model_kls = panel_parameters(panel, JS_MODEL_KL);
    double *target_parts = panel_parameters(panel, JS_TARGET_PART);
    double *weights = panel_parameters(panel, JS_WEIGHT);
    find_maxima(call, panel, false, NULL);
    centre_pair(call, panel, divergences, weights);
    const struct js_options options = options_of(call);
    panel_pass(panel, &(struct pass){.kernel = logits_kernels(call->precision)->js_sums,
                                     .options = &options,
                                     .reads = BOTH_INPUTS,
                                     .parameters = ROW_CENTRE + 1,
                                     .accumulators = {SUM, SUM, SUM},
                                     .fetches_next = true,
                                     .wanted = panel->wanted});
    const double curvature = options.target_share * options.model_share / 2;
    for (ptrdiff_t row = 0; row < panel->rows.count; row++) {
        weights[row] = isnan(panel_parameters(panel, ROW_CENTRE)[row]) ? NAN : 1 + weights[row];
        const double centre_error = panel_totals(panel, SUM_SURPLUS)[row] / weights[row];
        const double divergence = panel_totals(panel, SUM_JS)[row] / weights[row];
        model_kls[row] = panel_totals(panel, SUM_MODEL_KL)[row] / weights[row];
        target_parts[row] = divergence - options.model_share * model_kls[row];
        divergences[row] = not_negative(divergence - curvature * centre_error * centre_error);
    }
    zero_unwanted(panel, divergences);
    return divergences;
}

static void differentiate(struct row_job *job, struct panel *panel) {
    const struct call *call = job->call;
    const bool reads = set_factors(call, panel, panel_parameters(panel, JS_WEIGHT), JS_SCALE);
    const struct js_options options = options_of(call);
    panel_pass(panel, &(struct pass){.kernel = logits_kernels(call->precision)->js_gradients,
                                     .options = &options,
                                     .reads = reads ? BOTH_INPUTS : 0,
                                     .writes = BOTH_GRADIENTS,
                                     .parameters = JS_PARAMETERS});
}

_Static_assert(JS_WEIGHT - ROW_WEIGHT >= 0, "the summary of JS is no shorter than that of KL");

static const struct row_function JS_OF_ROWS = {.accumulators = JS_SUMS,
                                               .nanoseconds = {2, 5},
                                               .summary = JS_WEIGHT + 1,
                                               .measure = measure,
                                               .differentiate = differentiate};

/* Tests the bits, since the caller's floating-point modes may treat a subnormal as 0. */
static bool is_zero(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits << 1 == 0;
}

static bool plan(struct call *call) {
    const arguments *args = call->args;
    if (!check_share(call, "beta", args->beta)) {
        return false;
    }
    const struct row_function *function = is_zero(args->beta) ? &KL_OF_ROWS
                                          : args->beta == 1   ? &REVERSE_KL_OF_ROWS
                                                              : &JS_OF_ROWS;
    return plan_row_function(
        call, function,
        (struct row_arguments){LOSS_ARGUMENTS(args), .longest_summary = JS_OF_ROWS.summary});
}

const struct operator_description js_div_with_logits_description = {
    .name = "js_div_with_logits",
    .kind = ROWS,
    .parameters =
        {
            PARAMETER(arguments, logits, DATA),
            PARAMETER(arguments, target_logits, DATA),
            CHOICE_PARAMETER(arguments, reduction, &ROW_REDUCTIONS),
            PARAMETER(arguments, beta, REAL),
            LOSS_PARAMETERS(arguments),
        },
    .plan = plan,
    .forward = row_function_forward,
    .backward = row_function_backward,
};

ascend_ops_status ascend_ops_plan_js_div_with_logits(ascend_ops_call *call, const arguments *args,
                                                     const ascend_ops_options *options) {
    return plan_call(call, &js_div_with_logits_description, args, options);
}
