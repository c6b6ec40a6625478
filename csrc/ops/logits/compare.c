/* The table behind compare_logits: for every row of logits, one value of each `enum column`. It is
 * no part of the C API; ascend_ops/_comparison/rows.py reads it. */
#include "ops/logits/kl.h"

typedef struct {
    const ascend_ops_array *logits, *target_logits, *labels, *ignore_index;
    ptrdiff_t axis;
    const ascend_ops_array *where;
} arguments;

/* COUNTS is 1 for a row that is neither masked nor ignored, and SAME_TOP is 1 if both inputs have
 * the same top class. NLL is the negative log-likelihood of the label. */
enum column { KL, REVERSE_KL, COUNTS, SAME_TOP, NLL, TARGET_NLL, COLUMNS };

/* Slots in the panel's per-row parameters (see kernels.h). An excess is Z - 1. redo_where_nan
 * overwrites the slots up to ROW_WEIGHT, so the results lie after that one. */
enum {
    MODEL_EXCESS = ROW_CENTRE + 1,
    TARGET_EXCESS,
    KEPT_KL = ROW_WEIGHT + 1,
    KEPT_REVERSE_KL,
    SPARE
};

_Static_assert(SPARE + 1 <= MOST_PARAMETERS, "the panel must have room for them");

static void find_tops(const struct call *call, struct panel *panel, double *same_top) {
    panel_pass(panel, &(struct pass){.kernel = logits_kernels(call->precision)->first_maxima,
                                     .reads = BOTH_INPUTS,
                                     .accumulators = {FIRST_MAXIMUM, FIRST_MAXIMUM},
                                     .wanted = panel->wanted});
    const double *model = panel_totals(panel, LOGITS_MODEL);
    const double *target = panel_totals(panel, LOGITS_TARGET);
    memcpy(panel_parameters(panel, ROW_MODEL_MAX), model, panel->pitch * sizeof(double));
    memcpy(panel_parameters(panel, ROW_TARGET_MAX), target, panel->pitch * sizeof(double));
    for (ptrdiff_t row = 0; row < panel->rows.count; row++) {
        same_top[row] = model[panel->pitch + row] == target[panel->pitch + row];
    }
}

/* Overwrites `excess`. */
static void write_nll(struct row_job *job, struct panel *panel, int input, double *excess) {
    double *depths = panel_parameters(panel, SPARE);
    pick_depths(job->call, panel, input, depths);
    number_kernels()->log_of_one_plus(excess, panel->rows.count);
    for (ptrdiff_t row = 0; row < panel->rows.count; row++) {
        excess[row] -= depths[row];
    }
    write_column(job, panel, NLL + input, excess);
}

static void sum_both_ways(const struct call *call, struct panel *panel,
                          const double *target_excess) {
    panel_pass(panel, &(struct pass){.kernel = logits_kernels(call->precision)->both_kl_sums,
                                     .reads = BOTH_INPUTS,
                                     .parameters = ROW_CENTRE + 1,
                                     .accumulators = {SUM, SUM, SUM},
                                     .fetches_next = true,
                                     .wanted = panel->wanted});
    for (ptrdiff_t row = 0; row < panel->rows.count; row++) {
        const bool is_valid = !isnan(panel_parameters(panel, ROW_CENTRE)[row]);
        const double inverse = is_valid ? 1 / (1 + target_excess[row]) : NAN;
        const double centre_error = panel_totals(panel, SUM_SURPLUS)[row] * inverse;
        const double off_centre = centre_error * centre_error / 2;
        panel_parameters(panel, KEPT_KL)[row] =
            not_negative(panel_totals(panel, SUM_FORWARD_KL)[row] * inverse - off_centre);
        panel_parameters(panel, KEPT_REVERSE_KL)[row] = not_negative(
            (panel_totals(panel, SUM_REVERSE_KL)[row] * inverse - off_centre) * (1 - centre_error));
    }
}

/* sum_both_ways gives NaN for a row in which only one input has -inf at some class. The slower
 * passes of kl.c can handle that. */
static void redo_where_nan(struct row_job *job, struct panel *panel,
                           const struct row_function *function, double *divergences) {
    for (ptrdiff_t row = 0; row < panel->rows.count; row++) {
        panel->wanted[row] = isnan(divergences[row]) != 0;
    }
    if (any_wanted(panel)) {
        const double *redone = function->measure(job, panel);
        for (ptrdiff_t row = 0; row < panel->rows.count; row++) {
            divergences[row] = isnan(divergences[row]) ? redone[row] : divergences[row];
        }
    }
}

/* For a row that does not count, only the COUNTS column is meaningful. */
static double *measure(struct row_job *job, struct panel *panel) {
    const struct call *call = job->call;
    double *flags = panel_parameters(panel, SPARE);
    double *excess[] = {panel_parameters(panel, MODEL_EXCESS),
                        panel_parameters(panel, TARGET_EXCESS)};
    double *kls = panel_parameters(panel, KEPT_KL);
    double *reverse_kls = panel_parameters(panel, KEPT_REVERSE_KL);
    const bool any_counts = start_measuring(panel, MOST_PARAMETERS);
    for (ptrdiff_t row = 0; row < panel->rows.count; row++) {
        flags[row] = panel->wanted[row] != 0;
    }
    if (!any_counts) {
        for (int column = KL + 1; column < job->function->columns; column++) {
            write_column(job, panel, column, flags);
        }
        return kls;
    }
    write_column(job, panel, COUNTS, flags);
    find_tops(call, panel, flags);
    centre_pair(call, panel, excess[LOGITS_MODEL], excess[LOGITS_TARGET]);
    for (ptrdiff_t row = 0; row < panel->rows.count; row++) {
        flags[row] = isnan(panel_parameters(panel, ROW_CENTRE)[row]) ? 0 : flags[row];
    }
    write_column(job, panel, SAME_TOP, flags);
    sum_both_ways(call, panel, excess[LOGITS_TARGET]);
    for (int input = 0; call->labels && input < 2; input++) {
        write_nll(job, panel, input, excess[input]);
    }
    zero_unwanted(panel, kls);
    zero_unwanted(panel, reverse_kls);
    redo_where_nan(job, panel, &KL_OF_ROWS, kls);
    redo_where_nan(job, panel, &REVERSE_KL_OF_ROWS, reverse_kls);
    write_column(job, panel, REVERSE_KL, reverse_kls);
    return kls;
}

#define COMPARISON(count)                                                                          \
    {.accumulators = BOTH_KL_SUMS, .nanoseconds = {1.5, 4}, .columns = (count), .measure = measure}

static const struct row_function WITH_LABELS = COMPARISON(COLUMNS);
static const struct row_function WITHOUT_LABELS = COMPARISON(NLL);

static bool plan(struct call *call) {
    const arguments *args = call->args;
    return plan_row_function(call, args->labels ? &WITH_LABELS : &WITHOUT_LABELS,
                             (struct row_arguments){.axis = args->axis,
                                                    .reduction = ASCEND_OPS_REDUCE_NONE,
                                                    .temperature = 1,
                                                    .ignore_index = args->ignore_index});
}

const struct operator_description compare_logits_description = {
    .name = "compare_logits",
    .kind = ROW_TABLE,
    .parameters =
        {
            PARAMETER(arguments, logits, DATA),
            PARAMETER(arguments, target_logits, DATA),
            PARAMETER(arguments, labels, LABELS),
            PARAMETER(arguments, ignore_index, INTEGER),
            PARAMETER(arguments, axis, AXIS),
            PARAMETER(arguments, where, MASK),
        },
    .plan = plan,
    .forward = row_function_forward,
    .backward = row_function_backward,
};
