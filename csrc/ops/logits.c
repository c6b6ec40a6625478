/* The order of the passes over a panel of rows. math/logits.h has the method. */
#include "ops/logits.h"

#include "runtime/convert.h"
#include "runtime/dispatch.h"
#include "runtime/float_state.h"
#include "runtime/reduction.h"
#include "runtime/total.h"

#include <string.h>

/* A round moves the centre by up to 11, it starts within log(classes) of its goal, and one more
 * round sums from there. Nearly every long row takes one round, and a short row at most two. */
enum { MOST_ROUNDS = 6 };

struct logits_job {
    const struct kernels *kernels;
    double temperature;
    struct total *group_sums;
    ptrdiff_t *group_counts;
};

static double *row_parameter(struct panel *panel, int parameter) {
    return panel->parameters + parameter * panel->pitch;
}

static bool any_wanted(const struct panel *panel) {
    uint8_t any = 0;
    for (ptrdiff_t row = 0; row < panel->rows.count; row++) {
        any |= panel->wanted[row];
    }
    return any != 0;
}

static void read_row_mask(struct panel *panel) {
    memset(panel->wanted, 0, panel->pitch);
    if (panel->reduction->layout->operands[LOGITS_ROW_MASK].data) {
        panel_read(panel, LOGITS_ROW_MASK, DTYPE_BOOL, panel->wanted);
    } else {
        memset(panel->wanted, 1, panel->rows.count);
    }
}

/* Sets the parameters up to ROW_KL of the wanted rows, and ROW_KL of the others to 0. If `weights`
 * is not NULL it gets each wanted row's W. Clears `wanted`. */
static void measure_rows(const struct logits_job *job, struct panel *panel, double *weights) {
    const ptrdiff_t pitch = panel->pitch;
    memset(panel->parameters, 0, (ROW_KL + 1) * pitch * sizeof(double));
    if (!any_wanted(panel)) {
        return;
    }
    const struct pass maxima = {
        .kernel = job->kernels->logits_maxima, .maxima = 2, .wanted = panel->wanted};
    panel_pass(panel, &maxima);
    memcpy(row_parameter(panel, ROW_MODEL_MAX), panel->totals, 2 * pitch * sizeof(double));

    const struct logits_finish_call finish = {panel->rows.count, pitch, panel->totals,
                                              panel->parameters, panel->wanted};
    for (int round = 0; round < MOST_ROUNDS && any_wanted(panel); round++) {
        const struct logits_options options = {job->temperature, round > 0};
        const struct pass sums = {.kernel = job->kernels->logits_sums,
                                  .options = &options,
                                  .parameters = ROW_CENTRE + 1,
                                  .sums = LOGITS_SUMS,
                                  .rereads = true,
                                  .wanted = panel->wanted};
        panel_pass(panel, &sums);
        for (ptrdiff_t row = 0; weights && row < panel->rows.count; row++) {
            if (panel->wanted[row]) {
                weights[row] = panel->totals[2 * pitch * SUM_WEIGHT + row];
            }
        }
        job->kernels->logits_finish(&finish);
    }
}

static void write_rows(void *context, struct panel *panel, ptrdiff_t group) {
    (void)group;
    read_row_mask(panel);
    measure_rows(context, panel, NULL);
    panel_write(panel, LOGITS_ROW_VALUES, row_parameter(panel, ROW_KL));
}

static void add_rows(void *context, struct panel *panel, ptrdiff_t group) {
    const struct logits_job *job = context;
    read_row_mask(panel);
    ptrdiff_t count = 0;
    for (ptrdiff_t row = 0; row < panel->rows.count; row++) {
        count += panel->wanted[row] != 0;
    }
    measure_rows(job, panel, NULL);
    struct total sum = job->group_sums[group];
    for (ptrdiff_t row = 0; row < panel->rows.count; row++) {
        sum = total_plus(sum, (struct total){row_parameter(panel, ROW_KL)[row], 0});
    }
    job->group_sums[group] = sum;
    job->group_counts[group] += count;
}

static void write_gradients(void *context, struct panel *panel, ptrdiff_t group) {
    (void)group;
    const struct logits_job *job = context;
    double *scales = row_parameter(panel, ROW_GRADIENT_SCALE);
    double *weights = panel->spare;
    memset(scales, 0, panel->pitch * sizeof *scales);
    panel_read(panel, LOGITS_ROW_VALUES, DTYPE_FLOAT64, scales);
    read_row_mask(panel);
    for (ptrdiff_t row = 0; row < panel->rows.count; row++) {
        panel->wanted[row] = panel->wanted[row] && scales[row] != 0;
        scales[row] = panel->wanted[row] ? scales[row] : 0;
    }
    measure_rows(job, panel, weights);
    for (ptrdiff_t row = 0; row < panel->rows.count; row++) {
        if (scales[row] != 0) {
            scales[row] =
                isnan(row_parameter(panel, ROW_KL)[row]) ? NAN : scales[row] / weights[row];
        }
    }
    const struct logits_options options = {job->temperature, true};
    const struct pass gradients = {.kernel = job->kernels->logits_gradients,
                                   .options = &options,
                                   .parameters = ROW_PARAMETERS,
                                   .outputs = 2};
    panel_pass(panel, &gradients);
}

static void plan(struct reduction *reduction, struct layout *layout, enum dtype precision) {
    reduction->layout = layout;
    reduction->storage = shared_storage(layout->operands, COLUMN_OPERANDS, precision);
    reduction->inputs = 2;
    reduction->mask = NO_MASK;
    reduction->nanoseconds = precision == DTYPE_FLOAT64 ? 2.5 : 1;
    reduction_plan(reduction);
}

static bool visit_panels(struct layout *layout, enum dtype precision, double temperature,
                         panel_visitor *visit) {
    const float_state state = float_state_enter();
    struct reduction reduction;
    plan(&reduction, layout, precision);
    struct logits_job job = {.kernels = kernels_for(precision), .temperature = temperature};
    const bool done = reduction_run(&reduction, visit, &job);
    float_state_leave(state);
    return done;
}

bool op_logits_rows(struct layout *layout, enum dtype precision, double temperature) {
    return visit_panels(layout, precision, temperature, write_rows);
}

bool op_logits_backward(struct layout *layout, enum dtype precision, double temperature) {
    return visit_panels(layout, precision, temperature, write_gradients);
}

bool op_logits_total(struct layout *layout, enum dtype precision, double temperature, bool mean) {
    const float_state state = float_state_enter();
    struct reduction reduction;
    plan(&reduction, layout, precision);
    struct total sums[MOST_PANEL_GROUPS];
    ptrdiff_t counts[MOST_PANEL_GROUPS];
    memset(sums, 0, reduction.groups * sizeof *sums);
    memset(counts, 0, reduction.groups * sizeof *counts);
    struct logits_job job = {kernels_for(precision), temperature, sums, counts};
    const bool done = reduction_run(&reduction, add_rows, &job);
    if (done) {
        for (ptrdiff_t group = 1; group < reduction.groups; group++) {
            sums[0] = total_plus(sums[0], sums[group]);
            counts[0] += counts[group];
        }
        const double value = total_value(sums[0]) / (mean ? (double)counts[0] : 1);
        const struct operand *result = &layout->operands[LOGITS_ROW_VALUES];
        convert(DTYPE_FLOAT64, (const char *)&value, result->type, result->data, 1);
        if (result->swapped) {
            swap_bytes(result->data, dtype_size(result->type), 1);
        }
    }
    float_state_leave(state);
    return done;
}
