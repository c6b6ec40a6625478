#include "api/survey.h"

#include "engine/pool.h"

#include <stdio.h>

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
    ptrdiff_t *position = call->bad_element.position;
    ptrdiff_t offset = 0;
    for (int axis = shape->ndim - 1; axis >= 0; flat /= shape->sizes[axis--]) {
        // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): planning has checked ndim
        position[axis] = flat % shape->sizes[axis];
        offset += position[axis] * stride_of(argument->array, axis);
    }
    set_status(call, ASCEND_OPS_BAD_VALUE, "%s has %s %s at position %s; ",
               name_text(argument).chars, noun, element_text(argument->array, offset).chars,
               tuple_text(shape->ndim, position).chars);
    const size_t used = strlen(call->message);
    snprintf(call->message + used, sizeof call->outer->message - used, "%s", allowed);
    call->bad_element.argument = argument;
    call->bad_element.allowed = call->message + used;
    return false;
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
