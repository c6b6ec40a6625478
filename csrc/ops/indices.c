#include "ops/indices.h"

#include "runtime/float_state.h"
#include "runtime/pool.h"
#include "runtime/scratch.h"
#include "runtime/staging.h"

enum { MOST_TASKS = 256 };

const char *stage_indices(const struct layout *layout, const struct block *block) {
    char *buffer = thread_scratch()->tiles;
    const struct tile tile = {layout, block, &UNIT_BLOCK};
    return stage_input(&tile, 0, DTYPE_INT64, buffer, buffer + MOST_INDICES * sizeof(int64_t)).data;
}

struct survey_job {
    const struct layout *layout;
    struct ignored_index ignored;
    int64_t depth;
    struct tiling blocks;
    ptrdiff_t tasks;
    struct index_survey surveys[MOST_TASKS];
};

static ptrdiff_t flat_start(const struct tiling *tiling, ptrdiff_t block) {
    const ptrdiff_t laps = block / tiling->pieces;
    const ptrdiff_t along_cut = block % tiling->pieces * tiling->piece;
    return (laps * tiling->axes[tiling->cut].size + along_cut) * tiling->whole;
}

static void survey_blocks(void *context, ptrdiff_t task) {
    struct survey_job *job = context;
    const bool is_unsigned = job->layout->operands[0].type == DTYPE_UINT64;
    struct index_survey survey = {-1, PTRDIFF_MAX};
    const ptrdiff_t end = share_start(job->blocks.blocks, job->tasks, task + 1);
    for (ptrdiff_t index = share_start(job->blocks.blocks, job->tasks, task); index < end;
         index++) {
        struct block block;
        tiling_block(&job->blocks, index, &block);
        const char *indices = stage_indices(job->layout, &block);
        for (ptrdiff_t i = 0; i < block.count; i++) {
            const int64_t bits = index_at(indices, i);
            if (job->ignored.given && bits == job->ignored.bits) {
                continue;
            }
            const int64_t value = is_unsigned && bits < 0 ? INT64_MAX : bits;
            survey.highest = value > survey.highest ? value : survey.highest;
            if ((uint64_t)bits >= (uint64_t)job->depth && survey.first_outside == PTRDIFF_MAX) {
                survey.first_outside = flat_start(&job->blocks, index) + i;
            }
        }
    }
    job->surveys[(size_t)task] = survey;
}

bool op_survey_indices(const struct layout *layout, struct ignored_index ignored, int64_t depth,
                       struct index_survey *survey) {
    if (!thread_scratch()) {
        return false;
    }
    struct survey_job job;
    job.layout = layout;
    job.ignored = ignored;
    job.depth = depth;
    job.blocks = tiling_of(layout, 0, layout->axis_count, MOST_INDICES);
    job.tasks = smaller(job.blocks.blocks, MOST_TASKS);
    const float_state state = float_state_enter();
    pool_run(survey_blocks, &job, job.tasks,
             (double)element_count(layout->axes, layout->axis_count) * NANOSECONDS_PER_INDEX);
    float_state_leave(state);
    *survey = job.surveys[0];
    for (ptrdiff_t task = 1; task < job.tasks; task++) {
        const struct index_survey next = job.surveys[task];
        survey->highest = next.highest > survey->highest ? next.highest : survey->highest;
        survey->first_outside = smaller(survey->first_outside, next.first_outside);
    }
    return true;
}
