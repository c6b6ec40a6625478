#include "ops/kl_div.h"

#include "runtime/dispatch.h"
#include "runtime/float_state.h"
#include "runtime/map.h"
#include "runtime/reduction.h"

static bool is_masked(const struct layout *layout) { return layout->operand_count > KL_MASK + 1; }

static double nanoseconds_per_term(enum dtype precision) {
    return precision == DTYPE_FLOAT64 ? 0.8 : 0.3;
}

bool op_kl_div_terms(struct layout *layout, enum dtype precision, bool log_target) {
    const float_state state = float_state_enter();
    const struct kernels *kernels = kernels_for(precision);
    const struct kl_div_options options = {log_target};
    const bool masked = is_masked(layout);
    const struct map map = {
        .kernel = kernels->kl_div_terms,
        .options = &options,
        .batch = kernels->batch,
        .storage =
            masked ? precision : shared_storage(layout->operands, layout->operand_count, precision),
        .mask = masked ? KL_MASK : NO_MASK,
        .memoises = !masked,
        .nanoseconds = nanoseconds_per_term(precision),
    };
    const bool done = map_run(&map, layout);
    float_state_leave(state);
    return done;
}

struct kl_div_job {
    struct pass pass;
    ptrdiff_t divisor;
};

static void reduce_panel(void *context, struct panel *panel, ptrdiff_t group) {
    (void)group;
    const struct kl_div_job *job = context;
    panel_pass(panel, &job->pass);
    double *sums = panel->totals + 2 * panel->pitch * KL_SUM;
    const double *counts = panel->totals + 2 * panel->pitch * KL_COUNT;
    for (ptrdiff_t row = 0; row < panel->rows.count && job->divisor != 1; row++) {
        sums[row] /= job->divisor == DIVIDE_BY_COUNT ? counts[row] : (double)job->divisor;
    }
    panel_write(panel, panel->reduction->layout->operand_count - 1, sums);
}

bool op_kl_div_sums(struct layout *layout, enum dtype precision, bool log_target,
                    ptrdiff_t divisor) {
    const float_state state = float_state_enter();
    const struct kl_div_options options = {log_target};
    const bool masked = is_masked(layout);
    struct kl_div_job job = {
        .pass = {.kernel = kernels_for(precision)->kl_div_sums,
                 .options = &options,
                 .sums = 1 + masked},
        .divisor = divisor == DIVIDE_BY_COUNT && !masked
                       ? element_count(layout->axes, layout->reduced_axes)
                       : divisor,
    };
    struct reduction reduction;
    reduction.layout = layout;
    reduction.storage = shared_storage(layout->operands, 2, precision);
    reduction.inputs = 2 + masked;
    reduction.mask = masked ? KL_MASK : NO_MASK;
    reduction.nanoseconds = nanoseconds_per_term(precision);
    reduction_plan(&reduction);
    const bool done = reduction_run(&reduction, reduce_panel, &job);
    float_state_leave(state);
    return done;
}
