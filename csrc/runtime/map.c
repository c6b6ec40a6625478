#include "runtime/map.h"

#include "runtime/map_lines.h"
#include "runtime/map_plan.h"
#include "runtime/pool.h"

struct map_job {
    const struct map *map;
    const struct layout *layout;
    struct map_plan plan;
};

static void run_tile(const struct map_job *job, const struct tile *tile, struct scratch *scratch) {
    const struct map *map = job->map;
    const int output = output_of(job->layout);
    char *spare = scratch->tiles;
    char *buffer = spare + MAP_BUFFER_BYTES;

    struct map_lines lines;
    lines.length = tile->line->count;
    lines.count = tile->lines->count;
    lines.input_count = output;
    for (int i = 0; i < output; i++) {
        const enum dtype as = operand_type(map->storage, map->mask, i);
        const struct lines staged = stage_padded_input(tile, i, as, buffer, spare);
        lines.inputs[i] = staged.data;
        lines.steps[i] = staged.step;
        if (staged.data == buffer) {
            buffer += round_up(lines.count * staged.step, LARGEST_BATCH_BYTES);
        }
    }
    lines.out = stage_output(tile, output, map->storage, buffer);
    lines.streams = job->plan.streams && lines.out.data != buffer;
    lines.memoises = job->plan.memoises;
    run_map_lines(map, &lines, scratch);
    commit_output(tile, output, map->storage, buffer, spare);
}

static void run_tiles(void *context, ptrdiff_t task) {
    const struct map_job *job = context;
    const ptrdiff_t tiles = job->plan.line.blocks * job->plan.lines.blocks;
    const ptrdiff_t end = share_start(tiles, job->plan.tasks, task + 1);
    struct scratch *scratch = thread_scratch();
    struct block line;
    struct block lines;
    const struct tile tile = {job->layout, &line, &lines};
    for (ptrdiff_t index = share_start(tiles, job->plan.tasks, task); index < end; index++) {
        tiling_block(&job->plan.line, index % job->plan.line.blocks, &line);
        tiling_block(&job->plan.lines, index / job->plan.line.blocks, &lines);
        run_tile(job, &tile, scratch);
    }
}

INLINE void run_range_in(const struct map_job *job, ptrdiff_t task, struct scratch *scratch) {
    const struct layout *layout = job->layout;
    const ptrdiff_t *strides = layout->axes[0].stride;
    const ptrdiff_t first = task * job->plan.range;
    const int output = output_of(layout);
    struct map_lines line;
    line.length = smaller(job->plan.range, layout->axes[0].size - first);
    line.count = 1;
    line.input_count = output;
    for (int i = 0; i < output; i++) {
        line.inputs[i] = layout->operands[i].data + first * strides[i];
    }
    line.out = (struct lines){layout->operands[output].data + first * strides[output], 0};
    line.streams = job->plan.streams;
    line.memoises = false;
    run_map_lines(job->map, &line, scratch);
}

static void run_range(void *context, ptrdiff_t task) {
    run_range_in(context, task, thread_scratch());
}

bool map_run(const struct map *map, struct layout *layout) {
    struct scratch *scratch = thread_scratch();
    if (!scratch) {
        return false;
    }
    struct map_job job;
    job.map = map;
    job.layout = layout;
    plan_map(map, layout, &job.plan);
    if (!job.plan.tiled && job.plan.tasks == 1) {
        run_range_in(&job, 0, scratch);
    } else {
        pool_run(job.plan.tiled ? run_tiles : run_range, &job, job.plan.tasks,
                 job.plan.nanoseconds);
    }
    return true;
}
