/* kl_div_with_logits: the order of the passes over a panel. math/logits.h has the method. */
#include "api/row_function.h"
#include "ops/logits/kernels.h"

typedef ascend_ops_kl_div_with_logits_args arguments;

/* A round moves the centre by up to 11, it starts within log(classes) of its goal, and one more
 * round sums from there. Nearly every long row takes one round, and a short row at most two. */
enum { MOST_ROUNDS = 6 };

enum {
    BOTH_INPUTS = 1 << LOGITS_MODEL | 1 << LOGITS_TARGET,
    BOTH_GRADIENTS = 1 << LOGITS_MODEL_GRADIENT | 1 << LOGITS_TARGET_GRADIENT,
};

static double temperature_of(const struct call *call) {
    const double given = ((const arguments *)call->args)->temperature;
    return call->precision == DTYPE_FLOAT64 ? given : (float)given;
}

static bool check_temperature(struct call *call) {
    const float_state state = float_state_enter();
    const double temperature = temperature_of(call);
    /* Volatile keeps the comparisons on this side of the change of state. */
    const volatile bool valid = temperature > 0 && temperature < INFINITY;
    float_state_leave(state);
    return valid ||
           FAIL(call, BAD_VALUE, "temperature must be finite and above 0%s, not %s",
                call->precision == DTYPE_FLOAT64 ? "" : " in float32",
                number_text(((const arguments *)call->args)->temperature, DTYPE_FLOAT64).chars);
}

static bool plan(struct call *call) {
    const arguments *args = call->args;
    return plan_row_function(call, args->axis, args->reduction) && check_temperature(call);
}

static double *measure(const struct call *call, struct panel *panel) {
    const struct logits_kernels *kernels = logits_kernels(call->precision);
    const size_t bytes = panel->pitch * sizeof(double);
    memset(panel->parameters, 0, (ROW_WEIGHT + 1) * bytes);
    if (!any_wanted(panel)) {
        return panel_parameters(panel, ROW_KL);
    }
    panel_pass(panel, &(struct pass){.kernel = kernels->maxima,
                                     .reads = BOTH_INPUTS,
                                     .accumulators = {MAXIMUM, MAXIMUM},
                                     .wanted = panel->wanted});
    memcpy(panel_parameters(panel, ROW_MODEL_MAX), panel_totals(panel, LOGITS_MODEL), bytes);
    memcpy(panel_parameters(panel, ROW_TARGET_MAX), panel_totals(panel, LOGITS_TARGET), bytes);

    const struct logits_finish_call finish = {panel->rows.count, panel->pitch, panel->totals,
                                              panel->parameters, panel->wanted};
    for (int round = 0; round < MOST_ROUNDS && any_wanted(panel); round++) {
        const struct logits_options options = {temperature_of(call), round > 0};
        panel_pass(panel, &(struct pass){.kernel = kernels->sums,
                                         .options = &options,
                                         .reads = BOTH_INPUTS,
                                         .parameters = ROW_CENTRE + 1,
                                         .accumulators = {SUM, SUM, SUM},
                                         .rereads = true,
                                         .wanted = panel->wanted});
        kernels->finish(&finish);
    }
    return panel_parameters(panel, ROW_KL);
}

/* Writes upstream / (W T) as scale * boost * boost, all in range and on one side of 1. */
static void split_factor(const struct call *call, double upstream, double weight, double *scale,
                         double *boost) {
    const double temperature = temperature_of(call);
    *scale = upstream / weight / temperature;
    *boost = 1;
    if (!isfinite(upstream) || (fabs(*scale) > 0x1p-100 && fabs(*scale) < 0x1p100)) {
        return;
    }
    int exponents[2];
    const double mantissa =
        frexp(upstream, &exponents[0]) / weight / frexp(temperature, &exponents[1]);
    const ptrdiff_t limit = call->precision == DTYPE_FLOAT64 ? 900 : 110;
    const int exponent = exponents[0] - exponents[1];
    const int third = (int)larger(smaller(exponent / 3, limit), -limit);
    *scale = ldexp(mantissa, exponent - 2 * third);
    *boost = ldexp(1, third);
}

static void differentiate(const struct call *call, struct panel *panel) {
    double *scales = panel_parameters(panel, ROW_GRADIENT_SCALE);
    double *boosts = panel_parameters(panel, ROW_GRADIENT_BOOST);
    const double *weights = panel_parameters(panel, ROW_WEIGHT);
    bool reads = false;
    memset(scales, 0, 2 * panel->pitch * sizeof(double));
    for (ptrdiff_t row = 0; row < panel->rows.count; row++) {
        reads |= panel->values[row] != 0;
        if (panel->values[row] != 0 && isnan(panel_parameters(panel, ROW_KL)[row])) {
            scales[row] = NAN;
        } else if (panel->values[row] != 0) {
            split_factor(call, panel->values[row], weights[row], &scales[row], &boosts[row]);
        }
    }
    const struct logits_options options = {temperature_of(call), true};
    panel_pass(panel, &(struct pass){.kernel = logits_kernels(call->precision)->gradients,
                                     .options = &options,
                                     .reads = reads ? BOTH_INPUTS : 0,
                                     .writes = BOTH_GRADIENTS,
                                     .parameters = ROW_PARAMETERS});
}

static const struct row_function KL_OF_ROWS = {.accumulators = LOGITS_SUMS,
                                               .reads_halves = true,
                                               .nanoseconds = {1, 2.5},
                                               .summary = ROW_WEIGHT + 1,
                                               .measure = measure,
                                               .differentiate = differentiate};

const struct operator_description kl_div_with_logits_description = {
    .name = "kl_div_with_logits",
    .kind = ROWS,
    .parameters =
        {
            PARAMETER(arguments, logits, DATA),
            PARAMETER(arguments, target_logits, DATA),
            CHOICE_PARAMETER(arguments, reduction, &ROW_REDUCTIONS),
            PARAMETER(arguments, axis, AXIS),
            PARAMETER(arguments, temperature, REAL),
            PARAMETER(arguments, where, MASK),
        },
    .context = &KL_OF_ROWS,
    .plan = plan,
    .forward = row_function_forward,
    .backward = row_function_backward,
};

ascend_ops_status ascend_ops_plan_kl_div_with_logits(ascend_ops_call *call, const arguments *args,
                                                     const ascend_ops_options *options) {
    return plan_call(call, &kl_div_with_logits_description, args, options);
}
