#include "runtime/map.h"

#include "runtime/map_lines.h"
#include "runtime/pool.h"
#include "runtime/scratch.h"

enum {
    SHORTEST_LINE = 64,      /* shorter runs cost less copied together than visited one by one */
    STAGED_BYTES = 16 << 10, /* of all buffers together, so that they stay in the L1 cache */
    SMALLEST_TILE = 256,
    LARGEST_TILE = 32768,
    TASK_NANOSECONDS = 2000,
    TASKS_PER_THREAD = 16,
    MOST_TASKS = 1024,
    FEWEST_REPEATS = 4, /* of a line that is worth a memo */
};

/* With a transposed operand, a tile is a rectangle. Memory wants long runs along both of its sides,
 * so its buffers may take up much of the L2 cache. */
enum {
    TRANSPOSED_LINE = 1024,
    FEWEST_TRANSPOSED_LINES = 32,
    TRANSPOSED_BYTES = 256 << 10,
    SMALLEST_TRANSPOSED_TILE = 16384
};

/* Streaming pays where a call's arrays overflow the last cache, and the result is a good part of
 * them. */
enum { STREAMED_CALL_BYTES = 32 << 20, MOST_STREAMED_OPERANDS = 4, SHORTEST_STREAMED_BYTES = 1024 };

enum { SPARE_BYTES = SCRATCH_TILE_BYTES / 2 };

_Static_assert(SPARE_BYTES >= TRANSPOSED_BYTES + TRANSPOSED_BYTES / MOST_PADDING_RATIO +
                                  MAX_OPERANDS * LARGEST_BATCH_BYTES,
               "either half must hold the largest buffers, padded and aligned");

struct map_job {
    const struct map *map;
    const struct layout *layout;
    bool streams, memoises;
    ptrdiff_t range; /* elements in a task, if there are no tiles */
    struct tiling line, lines;
    ptrdiff_t tasks;
};

static void run_tile(const struct map_job *job, const struct tile *tile, struct scratch *scratch) {
    const struct map *map = job->map;
    const int output = job->layout->operand_count - 1;
    char *spare = scratch->tiles;
    char *buffer = spare + SPARE_BYTES;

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
    lines.streams = job->streams && lines.out.data != buffer;
    lines.memoises = job->memoises;
    map_lines(map, &lines, scratch);
    commit_output(tile, output, map->storage, buffer, spare);
}

static void run_task(void *context, ptrdiff_t task) {
    const struct map_job *job = context;
    const ptrdiff_t tiles = job->line.blocks * job->lines.blocks;
    const ptrdiff_t end = share_start(tiles, job->tasks, task + 1);
    struct scratch *scratch = thread_scratch();
    struct block line;
    struct block lines;
    const struct tile tile = {job->layout, &line, &lines};
    for (ptrdiff_t index = share_start(tiles, job->tasks, task); index < end; index++) {
        tiling_block(&job->line, index % job->line.blocks, &line);
        tiling_block(&job->lines, index / job->line.blocks, &lines);
        run_tile(job, &tile, scratch);
    }
}

static int count_staged(const struct map *map, const struct layout *layout) {
    int staged = 0;
    for (int i = 0; i < layout->operand_count; i++) {
        const enum dtype as = operand_type(map->storage, map->mask, i);
        staged +=
            !is_held_as(&layout->operands[i], as) || layout->axes[0].stride[i] != dtype_size(as);
    }
    return staged;
}

/* With no buffers to fit, a tile is as large as leaves enough tasks to share. */
static ptrdiff_t direct_tile(const struct map_job *job, const struct layout *layout) {
    const ptrdiff_t elements = element_count(layout->axes, layout->axis_count);
    const ptrdiff_t shared =
        elements / (TASKS_PER_THREAD * (ptrdiff_t)ascend_ops_get_num_threads());
    return larger(smaller(shared, LARGEST_TILE),
                  (ptrdiff_t)(TASK_NANOSECONDS / job->map->nanoseconds));
}

static ptrdiff_t transposed_tile(const struct layout *layout, ptrdiff_t staged_bytes) {
    ptrdiff_t widest = staged_bytes;
    for (int i = 0; i < layout->operand_count; i++) {
        widest = larger(widest, dtype_size(layout->operands[i].type));
    }
    const ptrdiff_t shared = element_count(layout->axes, layout->axis_count) /
                             (8 * (ptrdiff_t)ascend_ops_get_num_threads());
    return smaller(TRANSPOSED_BYTES / widest, larger(shared, SMALLEST_TRANSPOSED_TILE));
}

static bool last_input_repeats(const struct layout *layout) {
    return layout->axis_count > 1 && layout->axes[1].size >= FEWEST_REPEATS &&
           layout->axes[1].stride[layout->operand_count - 2] == 0;
}

static void plan_tiles(struct map_job *job, struct layout *layout, int staged) {
    const ptrdiff_t size = dtype_size(job->map->storage);
    const ptrdiff_t run = layout->axes[0].size;
    const int axes = layout->axis_count;
    job->memoises = false;
    if (run < SHORTEST_LINE) {
        const ptrdiff_t capacity = STAGED_BYTES / (layout->operand_count * size);
        job->line = tiling_of(layout, 0, axes, round_up(capacity, SMALLEST_TILE));
        job->lines = tiling_of(layout, 0, 0, 1);
        return;
    }
    ptrdiff_t capacity =
        round_up(staged ? STAGED_BYTES / (staged * size) : direct_tile(job, layout), SMALLEST_TILE);
    ptrdiff_t longest_line = capacity;
    if (staged && pair_with_transposed_axis(layout, axes)) {
        capacity = transposed_tile(layout, staged * size);
        longest_line = larger(smaller(TRANSPOSED_LINE, capacity / FEWEST_TRANSPOSED_LINES),
                              capacity / layout->axes[1].size);
        longest_line = larger(longest_line / SHORTEST_LINE, 1) * SHORTEST_LINE;
    }
    if (job->map->memoises && last_input_repeats(layout)) {
        job->memoises = true;
        longest_line = smaller(longest_line, MEMO_ELEMENTS);
    }
    job->line = tiling_of(layout, 0, 1, longest_line);
    /* Lines from one axis only, so that they are evenly spaced in every operand. */
    const ptrdiff_t most_lines = axes > 1 ? layout->axes[1].size : 1;
    job->lines = tiling_of(layout, 1, axes - 1, smaller(capacity / job->line.piece, most_lines));
}

static ptrdiff_t bytes_touched(const struct layout *layout, int operand) {
    ptrdiff_t bytes = dtype_size(layout->operands[operand].type);
    for (int axis = 0; axis < layout->axis_count; axis++) {
        bytes *= layout->axes[axis].stride[operand] != 0 ? layout->axes[axis].size : 1;
    }
    return bytes;
}

/* Memory that an input shares, or that the kernel has just zeroed, is in the cache already. */
static bool should_stream(const struct layout *layout) {
    const int output = layout->operand_count - 1;
    const struct operand *result = &layout->operands[output];
    if (layout->operand_count > MOST_STREAMED_OPERANDS || layout->fresh_pages) {
        return false;
    }
    ptrdiff_t bytes = bytes_touched(layout, output);
    for (int i = 0; i < output; i++) {
        if (layout->operands[i].data == result->data) {
            return false;
        }
        bytes += bytes_touched(layout, i);
    }
    uintptr_t offsets = (uintptr_t)result->data;
    for (int axis = 1; axis < layout->axis_count; axis++) {
        offsets |= (uintptr_t)layout->axes[axis].stride[output];
    }
    const bool long_runs =
        layout->axes[0].size * dtype_size(result->type) >= SHORTEST_STREAMED_BYTES;
    return bytes >= STREAMED_CALL_BYTES && long_runs && offsets % STREAM_ALIGNMENT == 0;
}

/* For a call that is one line of operands that need no staging. */
static void run_range(const struct map *map, const struct layout *layout, ptrdiff_t first,
                      ptrdiff_t length, bool streams, struct scratch *scratch) {
    const ptrdiff_t *strides = layout->axes[0].stride;
    const int output = layout->operand_count - 1;
    struct map_lines line;
    line.length = length;
    line.count = 1;
    line.input_count = output;
    for (int i = 0; i < output; i++) {
        line.inputs[i] = layout->operands[i].data + first * strides[i];
    }
    line.out = (struct lines){layout->operands[output].data + first * strides[output], 0};
    line.streams = streams;
    line.memoises = false;
    map_lines(map, &line, scratch);
}

static void run_range_task(void *context, ptrdiff_t task) {
    const struct map_job *job = context;
    const ptrdiff_t first = task * job->range;
    const ptrdiff_t length = smaller(job->range, job->layout->axes[0].size - first);
    run_range(job->map, job->layout, first, length, job->streams, thread_scratch());
}

bool map_run(const struct map *map, struct layout *layout) {
    struct scratch *scratch = thread_scratch();
    if (!scratch) {
        return false;
    }
    struct map_job job;
    job.map = map;
    job.layout = layout;
    const ptrdiff_t elements = element_count(layout->axes, layout->axis_count);
    const int staged = count_staged(map, layout);
    const double nanoseconds = (double)elements * (map->nanoseconds + 0.1 * staged);

    const bool one_range = layout->axis_count == 1 && staged == 0;
    if (one_range && nanoseconds < 2 * TASK_NANOSECONDS) {
        run_range(map, layout, 0, elements, false, scratch);
        return true;
    }
    job.streams = should_stream(layout);
    if (one_range) {
        job.range =
            round_up(larger(direct_tile(&job, layout), elements / MOST_TASKS), SMALLEST_TILE);
        pool_run(run_range_task, &job, divide_up(elements, job.range), nanoseconds);
    } else {
        plan_tiles(&job, layout, staged);
        job.tasks = smaller(job.line.blocks * job.lines.blocks, MOST_TASKS);
        pool_run(run_task, &job, job.tasks, nanoseconds);
    }
    return true;
}
