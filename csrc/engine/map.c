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

/* What an input's buffer still holds from the tile before. */
struct held_value {
    const char *buffer;
    ptrdiff_t offset, length;
};

static bool is_constant(const struct block *block, int operand) {
    bool constant = true;
    for (int axis = 0; axis <= block->cut; axis++) {
        constant &= block_size(block, axis) == 1 || block->axes[axis].stride[operand] == 0;
    }
    return constant;
}

/* An input that has one value throughout consecutive tiles, as a scalar has, is spread out once. */
static struct lines stage_unless_held(const struct tile *tile, int operand, enum dtype as,
                                      char *buffer, char *spare, struct held_value *held) {
    const struct held_value wanted = {
        buffer, tile->line->offset[operand] + tile->lines->offset[operand], tile->line->count};
    const bool may_hold = tile->lines->count == 1 && is_constant(tile->line, operand);
    if (may_hold && held->buffer == buffer && held->offset == wanted.offset &&
        held->length == wanted.length) {
        return (struct lines){buffer, wanted.length * dtype_size(as)};
    }
    const struct lines staged = stage_padded_input(tile, operand, as, buffer, spare);
    *held = may_hold && staged.data == buffer ? wanted : (struct held_value){0};
    return staged;
}

static void run_tile(const struct map_job *job, const struct tile *tile, struct held_value *held,
                     struct scratch *scratch) {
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
    for (int i = 0; i < layout->operand_count; i++) {
        const enum dtype as = operand_type(map->storage, map->mask, i);
        struct lines staged = {NULL, 0};
        if (layout->operands[i].data) {
            staged = i < map->inputs ? stage_unless_held(tile, i, as, buffer, spare, &held[i])
                                     : stage_output(tile, i, as, buffer);
        }
        lines.data[i] = staged.data;
        lines.steps[i] = staged.step;
        buffers[i] = buffer;
        if (staged.data == buffer) {
            buffer += round_up(lines.count * staged.step, LARGEST_BATCH_BYTES);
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
    struct held_value held[MAX_OPERANDS];
    for (int i = 0; i < job->map->inputs; i++) {
        held[i].buffer = NULL;
    }
    for (ptrdiff_t index = share_start(tiles, job->plan.tasks, task);
         index < end && !is_stopped(scratch); index++) {
        tiling_block(&job->plan.line, index % job->plan.line.blocks, &line);
        tiling_block(&job->plan.lines, index / job->plan.line.blocks, &lines);
        run_tile(job, &tile, held, scratch);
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
