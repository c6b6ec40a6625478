#include "api/survey.h"

#include "engine/pool.h"

#include <math.h>

enum { BLOCK_ELEMENTS = 2048, MOST_TASKS = 1024 };

struct scan_job {
    const struct scan *scan;
    const struct layout *layout;
    struct tiling blocks;
    ptrdiff_t tasks;
    struct finding *findings; /* one for each task */
};

static void scan_blocks(void *context, ptrdiff_t task, struct scratch *scratch) {
    const struct scan_job *job = context;
    struct finding finding = {.highest = -1, .first_failure = ALL_PASSED};
    const ptrdiff_t end = share_start(job->blocks.blocks, job->tasks, task + 1);
    for (ptrdiff_t index = share_start(job->blocks.blocks, job->tasks, task);
         index < end && finding.first_failure == ALL_PASSED && !is_stopped(scratch); index++) {
        struct block block;
        tiling_block(&job->blocks, index, &block);
        const ptrdiff_t passed = job->scan->check(
            job->scan->rule, &(struct tile){job->layout, &block, &UNIT_BLOCK}, scratch, &finding);
        if (passed < block.count) {
            finding.first_failure = block_start(&job->blocks, index) + passed;
        }
    }
    job->findings[task] = finding;
}

bool run_scan(struct call *call, const struct scan *scan, struct finding *finding) {
    const struct layout *layout = &call->scratch->layout;
    struct scan_job job = {scan, layout, tiling_of(layout, 0, layout->axis_count, scan->block), 0,
                           (struct finding *)call->scratch->rows};
    job.tasks = smaller(job.blocks.blocks, MOST_TASKS);
    const double positions = (double)element_count(layout->axes, layout->axis_count);
    pool_run(call->scratch, &(struct job){.task = scan_blocks,
                                          .context = &job,
                                          .tasks = job.tasks,
                                          .nanoseconds = scan->nanoseconds * positions});
    if (is_stopped(call->scratch)) {
        return false; /* end_work sets the status and the message */
    }
    *finding = job.findings[0];
    for (ptrdiff_t task = 1; task < job.tasks && finding->first_failure == ALL_PASSED; task++) {
        const struct finding earlier = *finding;
        *finding = job.findings[task];
        finding->count += earlier.count;
        finding->highest = earlier.highest > finding->highest ? earlier.highest : finding->highest;
    }
    return true;
}

bool fail_at(struct call *call, const struct argument *argument, const struct shape *shape,
             ptrdiff_t flat, const char *noun, const char *allowed) {
    ptrdiff_t position[MAX_AXES];
    ptrdiff_t offset = 0;
    for (int axis = shape->ndim - 1; axis >= 0; flat /= shape->sizes[axis--]) {
        // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): planning has checked ndim
        position[axis] = flat % shape->sizes[axis];
        offset += position[axis] * stride_of(argument->array, axis);
    }
    return FAIL(call, BAD_VALUE, "%s has %s %s at position %s; %s", name_text(argument).chars, noun,
                element_text(argument->array, offset).chars,
                tuple_text(shape->ndim, position).chars, allowed);
}

static ptrdiff_t survey_block(const void *rule, const struct tile *tile, struct scratch *scratch,
                              struct finding *finding) {
    const struct survey *survey = rule;
    const struct lines values = stage_input(tile, 0, survey->as, scratch->tiles,
                                            scratch->tiles + BLOCK_ELEMENTS * sizeof(double));
    return survey->check(survey->rule, values.data, tile->line->count, &finding->highest);
}

bool run_survey(struct call *call, const struct survey *survey, int64_t *highest) {
    const ascend_ops_array *array = survey->argument->array;
    *highest = -1;
    if (array_size(array) == 0) {
        return true;
    }
    /* Along an axis on which the array is broadcast, checking one position is enough. */
    struct shape shape;
    shape.ndim = array->ndim;
    for (int axis = 0; axis < array->ndim; axis++) {
        shape.sizes[axis] = stride_of(array, axis) == 0 ? 1 : array->shape[axis];
    }
    struct layout *layout = &call->scratch->layout;
    layout_begin(layout, &shape);
    layout_add(layout, array, 0);
    layout_finish(layout, C_ORDER);
    struct finding finding;
    if (!run_scan(call, &(struct scan){survey_block, survey, BLOCK_ELEMENTS, 0.7}, &finding)) {
        return false;
    }
    *highest = finding.highest;
    return finding.first_failure == ALL_PASSED ||
           fail_at(call, survey->argument, &shape, finding.first_failure, survey->noun,
                   survey->allowed);
}

static ptrdiff_t count_allowed_floats(const void *rule, const char *values, ptrdiff_t count,
                                      // NOLINTNEXTLINE(readability-non-const-parameter): a callback
                                      int64_t *highest) {
    (void)highest;
    const bool is_mask = *(const enum role *)rule == MASK;
    for (ptrdiff_t i = 0; i < count; i++) {
        double value;
        memcpy(&value, values + i * sizeof value, sizeof value);
        /* From 2^52 up, every finite double is whole. */
        const bool is_whole =
            fabs(value) < 0x1p52 ? (double)(int64_t)value == value : fabs(value) < INFINITY;
        if (!is_whole || (is_mask && (value < 0 || value > 1))) {
            return i;
        }
    }
    return count;
}

bool check_floats_as_integers(struct call *call) {
    for (int i = 0; i < call->argument_count; i++) {
        const struct argument *argument = &call->arguments[i];
        const enum role role = argument->parameter->role;
        const bool selects = role == MASK || role == INDICES || role == LABELS;
        if (!selects || dtype_is_whole(dtype_of(argument->array))) {
            continue;
        }
        const struct survey survey = {
            .argument = argument,
            .as = DTYPE_FLOAT64,
            .check = count_allowed_floats,
            .rule = &role,
            .noun = "the value",
            .allowed = role == MASK ? "a float mask must hold only 0 and 1; for any other, pass "
                                      "a bool one such as `mask != 0`"
                                    : "a float index must be a whole number"};
        int64_t unused = 0;
        if (!run_survey(call, &survey, &unused)) {
            return false;
        }
    }
    return true;
}
