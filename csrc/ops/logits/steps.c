#include "ops/logits/steps.h"

bool check_share(struct call *call, const char *name, double value) {
    const float_state state = float_state_enter();
    /* Volatile keeps the comparisons between float_state_enter and float_state_leave. */
    const volatile double share = value;
    const volatile bool valid = share >= 0 && share <= 1;
    float_state_leave(state);
    return valid || FAIL(call, BAD_VALUE, "%s must be from 0 to 1, not %s", name,
                         number_text(value, DTYPE_FLOAT64).chars);
}

bool start_measuring(struct panel *panel, int count) {
    memset(panel->parameters, 0, count * panel->pitch * sizeof(double));
    return any_wanted(panel);
}

void find_maxima(const struct call *call, struct panel *panel, bool swapped,
                 const struct holes *holes) {
    const bool both = call->data_count == 2;
    panel_pass(panel, &(struct pass){.kernel = logits_kernels(call->precision)->maxima[both],
                                     .reads = both ? BOTH_INPUTS : 1 << LOGITS_MODEL,
                                     .accumulators = {MAXIMUM, both ? MAXIMUM : NO_ACCUMULATOR},
                                     .wanted = panel->wanted,
                                     .swapped = swapped,
                                     .holes = holes});
    for (int input = 0; input < call->data_count; input++) {
        memcpy(panel_parameters(panel, ROW_MODEL_MAX + input), panel_totals(panel, input),
               panel->pitch * sizeof(double));
    }
}

void sum_softmax(const struct call *call, struct panel *panel, enum softmax_sums kind, int input,
                 const struct holes *holes) {
    const bool has_depths = kind == WITH_DROPS || kind == WITH_WEIGHTED_DEPTHS;
    panel_pass(panel,
               &(struct pass){.kernel = logits_kernels(call->precision)->softmax_sums[kind],
                              .options = &(struct softmax_options){temperature_of(call), 0},
                              .reads = 1 << LOGITS_MODEL,
                              .parameters = 1,
                              .first_parameter = ROW_MODEL_MAX + input,
                              .accumulators = {SUM, kind == FINE_WEIGHTS ? NO_ACCUMULATOR : SUM,
                                               has_depths ? SUM : NO_ACCUMULATOR},
                              .fetches_next = call->data_count == 1,
                              .wanted = panel->wanted,
                              .swapped = input == LOGITS_TARGET,
                              .holes = holes});
}

void take_excess(struct panel *panel, double *excess) {
    const double *lower = panel_totals(panel, SUM_LOWER_WEIGHTS);
    const double *ties = panel_totals(panel, SUM_TIES);
    for (ptrdiff_t row = 0; row < panel->rows.count; row++) {
        /* A row that was skipped has no ties, and would otherwise get -1. */
        excess[row] = not_negative(ties[row] - 1) + lower[row];
    }
}

void centre_pair(const struct call *call, struct panel *panel, double *model_excess,
                 double *target_excess) {
    sum_softmax(call, panel, WEIGHTS_ONLY, LOGITS_MODEL, NULL);
    take_excess(panel, model_excess);
    sum_softmax(call, panel, WEIGHTS_ONLY, LOGITS_TARGET, NULL);
    take_excess(panel, target_excess);
    double *centres = panel_parameters(panel, ROW_CENTRE);
    for (ptrdiff_t row = 0; row < panel->rows.count; row++) {
        centres[row] = (1 + model_excess[row]) / (1 + target_excess[row]);
    }
    number_kernels()->log(centres, panel->rows.count);
}

void pick_depths(const struct call *call, struct panel *panel, int input, double *depths) {
    const double *maxima = panel_parameters(panel, ROW_MODEL_MAX + input);
    const double temperature = temperature_of(call);
    panel_pick(panel, input, picks_of_labels(panel), depths);
    for (ptrdiff_t row = 0; row < panel->rows.count; row++) {
        depths[row] = depth_below(maxima[row], depths[row], temperature);
    }
}

void zero_unwanted(const struct panel *panel, double *values) {
    for (ptrdiff_t row = 0; row < panel->rows.count; row++) {
        values[row] = panel->wanted[row] ? values[row] : 0;
    }
}

static struct factor factor_of(const struct call *call, double upstream, double weight) {
    const double temperature = temperature_of(call);
    const double scale = upstream / weight / temperature;
    const bool in_range = fabs(scale) > 0x1p-100 && fabs(scale) < 0x1p100;
    if (!isfinite(upstream) || isnan(weight) || (in_range && isnormal(upstream / weight))) {
        return (struct factor){scale, 1};
    }
    int exponents[2];
    const double mantissa =
        frexp(upstream, &exponents[0]) / weight / frexp(temperature, &exponents[1]);
    const ptrdiff_t limit = call->precision == DTYPE_FLOAT64 ? 900 : 110;
    const int exponent = exponents[0] - exponents[1];
    const int third = (int)larger(smaller(exponent / 3, limit), -limit);
    return (struct factor){ldexp(mantissa, exponent - 2 * third), ldexp(1, third)};
}

bool set_factors(const struct call *call, struct panel *panel, const double *weights, int scale) {
    double *scales = panel_parameters(panel, scale);
    double *boosts = panel_parameters(panel, scale + 1);
    bool any = false;
    memset(scales, 0, 2 * panel->pitch * sizeof(double));
    for (ptrdiff_t row = 0; row < panel->rows.count; row++) {
        if (panel->values[row] != 0) {
            const struct factor factor =
                factor_of(call, panel->values[row], weights ? weights[row] : 1);
            scales[row] = factor.scale;
            boosts[row] = factor.boost;
            any = true;
        }
    }
    return any;
}

void write_softmax_gradient(const struct call *call, struct panel *panel, const double *weights,
                            double slope) {
    const bool reads = set_factors(call, panel, weights, SOFTMAX_SCALE);
    panel_pass(panel,
               &(struct pass){.kernel = logits_kernels(call->precision)->softmax_gradients,
                              .options = &(struct softmax_options){temperature_of(call), slope},
                              .reads = reads ? 1 << LOGITS_MODEL : 0,
                              .writes = 1 << SOLE_GRADIENT,
                              .parameters = SOFTMAX_PARAMETERS});
}
