#include "api/survey.h"

#include "engine/pool.h"
#include "engine/staging.h"

#include <math.h>

enum { BLOCK_ELEMENTS = 2048, MOST_TASKS = 1024 };

static const ptrdiff_t ALL_PASSED = PTRDIFF_MAX;

struct finding {
    int64_t highest;
    ptrdiff_t first_failure; /* counted in C order */
};

struct survey_job {
    const struct survey *survey;
    const struct layout *layout;
    struct tiling blocks;
    ptrdiff_t tasks;
    struct finding *findings; /* one for each task */
};

static void survey_blocks(void *context, ptrdiff_t task, struct scratch *scratch) {
    const struct survey_job *job = context;
    const struct survey *survey = job->survey;
    struct finding finding = {-1, ALL_PASSED};
    const ptrdiff_t end = share_start(job->blocks.blocks, job->tasks, task + 1);
    for (ptrdiff_t index = share_start(job->blocks.blocks, job->tasks, task);
         index < end && finding.first_failure == ALL_PASSED && !is_stopped(scratch); index++) {
        struct block block;
        tiling_block(&job->blocks, index, &block);
        const struct lines values =
            stage_input(&(struct tile){job->layout, &block, &UNIT_BLOCK}, 0, survey->as,
                        scratch->tiles, scratch->tiles + BLOCK_ELEMENTS * sizeof(double));
        const ptrdiff_t passed =
            survey->check(survey->rule, values.data, block.count, &finding.highest);
        if (passed < block.count) {
            finding.first_failure = block_start(&job->blocks, index) + passed;
        }
    }
    job->findings[task] = finding;
}

static bool report_failure(struct call *call, const struct survey *survey,
                           const struct shape *shape, ptrdiff_t flat) {
    const ascend_ops_array *array = survey->argument->array;
    ptrdiff_t position[MAX_AXES];
    ptrdiff_t offset = 0;
    for (int axis = shape->ndim - 1; axis >= 0; flat /= shape->sizes[axis--]) {
        // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): planning has checked ndim
        position[axis] = flat % shape->sizes[axis];
        offset += position[axis] * stride_of(array, axis);
    }
    return FAIL(call, BAD_VALUE, "%s has %s %s at position %s; %s",
                name_text(survey->argument).chars, survey->noun, element_text(array, offset).chars,
                tuple_text(shape->ndim, position).chars, survey->allowed);
}

bool run_survey(struct call *call, const struct survey *survey, int64_t *highest) {
    const ascend_ops_array *array = survey->argument->array;
    *highest = -1;
    if (array_size(array) == 0) {
        return true;
    }
    /* Along an axis on which the array is broadcast, one position tells all. */
    struct shape shape;
    shape.ndim = array->ndim;
    for (int axis = 0; axis < array->ndim; axis++) {
        shape.sizes[axis] = stride_of(array, axis) == 0 ? 1 : array->shape[axis];
    }
    struct layout *layout = &call->scratch->layout;
    layout_begin(layout, &shape);
    layout_add(layout, array, 0);
    layout_finish(layout, C_ORDER);
    struct survey_job job = {survey, layout,
                             tiling_of(layout, 0, layout->axis_count, BLOCK_ELEMENTS), 0,
                             (struct finding *)call->scratch->rows};
    job.tasks = smaller(job.blocks.blocks, MOST_TASKS);
    pool_run(call->scratch, &(struct job){.task = survey_blocks,
                                          .context = &job,
                                          .tasks = job.tasks,
                                          .nanoseconds = 0.7 * (double)shape_size(&shape)});
    if (is_stopped(call->scratch)) {
        return false; /* end_work says why */
    }
    for (ptrdiff_t task = 0; task < job.tasks; task++) {
        const struct finding finding = job.findings[task];
        if (finding.first_failure != ALL_PASSED) {
            return report_failure(call, survey, &shape, finding.first_failure);
        }
        *highest = finding.highest > *highest ? finding.highest : *highest;
    }
    return true;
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
        if ((role != MASK && role != INDICES) || dtype_is_whole(dtype_of(argument->array))) {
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
