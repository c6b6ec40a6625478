#include "engine/map.h"

#include "engine/map_lines.h"
#include "engine/map_plan.h"
#include "engine/pool.h"
#include "engine/watch.h"

struct map_job {
    const struct map *map;
    const struct layout *layout;
    struct map_plan plan;
};

/* A constant input has one value along each line, so only the first element of each is staged. */
static struct lines stage_constant(const struct tile *tile, int operand, enum dtype as,
                                   char *buffer, char *spare) {
    struct block first = UNIT_BLOCK;
    first.offset[operand] = tile->line->offset[operand];
    return stage_input(&(struct tile){tile->layout, &first, tile->lines}, operand, as, buffer,
                       spare);
}

static void run_tile(const struct map_job *job, const struct tile *tile, struct scratch *scratch) {
    const struct map *map = job->map;
    const struct layout *layout = job->layout;
    char *spare = scratch->tiles;
    char *buffer = spare + MAP_BUFFER_BYTES;
    char *buffers[MAX_OPERANDS];

    struct map_lines lines;
    lines.length = tile->line->count;
    lines.count = tile->lines->count;
    lines.operands = layout->operand_count;
    lines.streams = job->plan.streams;
    lines.memoises = job->plan.memoises;
    lines.constant = job->plan.constant;
    for (int i = 0; i < layout->operand_count; i++) {
        const enum dtype as = operand_type(map->storage, map->mask, i);
        struct lines staged = {NULL, 0};
        if (is_constant(lines.constant, i)) {
            staged = stage_constant(tile, i, as, buffer, spare);
        } else if (layout->operands[i].data) {
            staged = i < map->inputs ? stage_loose_input(tile, i, as, buffer, spare)
                                     : stage_output(tile, i, as, buffer);
        }
        lines.data[i] = staged.data;
        lines.steps[i] = staged.step;
        buffers[i] = buffer;
        if (staged.data == buffer) {
            /* With a step of 0, the buffer holds a single line, which repeats. */
            const ptrdiff_t bytes =
                staged.step ? lines.count * staged.step : lines.length * dtype_size(as);
            buffer += round_up(bytes, LARGEST_BATCH_BYTES);
            lines.streams = lines.streams && i < map->inputs;
        }
    }
    run_map_lines(map, &lines, scratch);
    for (int i = map->inputs; i < lines.operands; i++) {
        if (layout->operands[i].data) {
            commit_output(tile, i, map->storage, buffers[i], spare);
        }
    }
}

static void run_tiles(void *context, ptrdiff_t task, struct scratch *scratch) {
    const struct map_job *job = context;
    const ptrdiff_t tiles = job->plan.line.blocks * job->plan.lines.blocks;
    const ptrdiff_t end = share_start(tiles, job->plan.tasks, task + 1);
    struct block line;
    struct block lines;
    const struct tile tile = {job->layout, &line, &lines};
    for (ptrdiff_t index = share_start(tiles, job->plan.tasks, task);
         index < end && !is_stopped(scratch); index++) {
        tiling_block(&job->plan.line, index % job->plan.line.blocks, &line);
        tiling_block(&job->plan.lines, index / job->plan.line.blocks, &lines);
        run_tile(job, &tile, scratch);
    }
}

static inline void run_range(void *context, ptrdiff_t task, struct scratch *scratch) {
    const struct map_job *job = context;
    const struct layout *layout = job->layout;
    const ptrdiff_t first = task * job->plan.range;
    struct map_lines line;
    line.length = smaller(job->plan.range, layout->axes[0].size - first);
    line.count = 1;
    line.operands = layout->operand_count;
    for (int i = 0; i < line.operands; i++) {
        char *data = layout->operands[i].data;
        line.data[i] = data ? data + first * layout->axes[0].stride[i] : NULL;
    }
    line.streams = job->plan.streams;
    line.memoises = false;
    line.constant = 0;
    run_map_lines(job->map, &line, scratch);
}

void map_run(const struct map *map, struct scratch *scratch) {
    struct map_job job;
    job.map = map;
    job.layout = &scratch->layout;
    plan_map(map, &scratch->layout, &job.plan);
    if (!job.plan.tiled && job.plan.tasks == 1) {
        run_range(&job, 0, scratch);
    } else {
        pool_run(scratch, &(struct job){.task = job.plan.tiled ? run_tiles : run_range,
                                        .context = &job,
                                        .tasks = job.plan.tasks,
                                        .nanoseconds = job.plan.nanoseconds});
    }
}
