#include "runtime/map.h"

#include "runtime/copy.h"
#include "runtime/pool.h"
#include "runtime/scratch.h"
#include "runtime/staging.h"

#include <string.h>

enum {
    SHORTEST_LINE = 64,    /* shorter runs cost less copied together than visited one by one */
    TRANSPOSED_LINE = 256, /* leaves a tile enough lines to use each cache line that it loads */
    TRANSPOSED_TILE = 16384,
    STAGED_BYTES = 16 << 10, /* of all buffers together, so that they stay in the L1 cache */
    SMALLEST_TILE = 256,
    LARGEST_TILE = 32768,
    TASK_NANOSECONDS = 2000,
    TASKS_PER_THREAD = 16,
    MOST_TASKS = 1024,
    SPARE_BYTES = TRANSPOSED_TILE * sizeof(double),
};

_Static_assert(SPARE_BYTES >= MAX_OPERANDS * LARGEST_BATCH_BYTES,
               "a padded batch of each must fit");
_Static_assert(SPARE_BYTES >= STAGED_BYTES / 2 * sizeof(double),
               "a tile of halves must fit, widened");

struct map_job {
    const struct map *map;
    const struct layout *layout;
    struct tiling line, lines;
    ptrdiff_t tasks;
};

static enum dtype wanted_type(const struct map *map, int inputs, int operand) {
    return map->masked && operand == inputs - 1 ? DTYPE_BOOL : map->storage;
}

/* A line shorter than one batch is padded with copies of its first element. */
static void run_short_line(const struct map *map, struct map_call call, char *padded) {
    const ptrdiff_t batch = map->batch;
    const char *inputs[MAX_OPERANDS];
    for (int i = 0; i < call.input_count; i++, padded += LARGEST_BATCH_BYTES) {
        const ptrdiff_t size = dtype_size(wanted_type(map, call.input_count, i));
        const uint64_t pattern = repeat_in_word(call.inputs[i], size);
        for (ptrdiff_t at = 0; at < LARGEST_BATCH_BYTES; at += sizeof pattern) {
            memcpy(padded + at, &pattern, sizeof pattern);
        }
        inputs[i] = memcpy(padded, call.inputs[i], call.count * size);
    }
    const struct map_call whole = {call.storage, call.options, call.input_count, inputs, 0,
                                   batch,        padded};
    map->kernel(&whole);
    memcpy(call.out, padded, call.count * dtype_size(call.storage));
}

static void run_line(const struct map *map, const char *const *inputs, int input_count, char *out,
                     ptrdiff_t count, char *spare) {
    struct map_call call = {map->storage, map->options, input_count, inputs, 0, count, out};
    const ptrdiff_t left_over = count & (map->batch - 1);
    bool in_place = false;
    for (int i = 0; i < input_count; i++) {
        in_place |= inputs[i] == out;
    }
    if (count < map->batch) {
        run_short_line(map, call, spare);
    } else if (left_over == 0 || !in_place) {
        map->kernel(&call);
    } else {
        /* The overlapping last batch must read its inputs before the rest overwrites them. */
        const ptrdiff_t size = dtype_size(map->storage);
        struct map_call last = call;
        last.first = count - map->batch;
        last.count = map->batch;
        last.out = spare;
        map->kernel(&last);
        call.count -= left_over;
        map->kernel(&call);
        memcpy(out + last.first * size, spare, map->batch * size);
    }
}

static void run_tile(const struct map_job *job, const struct tile *tile, char *scratch) {
    const int output = job->layout->operand_count - 1;
    const enum dtype storage = job->map->storage;
    const ptrdiff_t elements = tile->line->count * tile->lines->count;
    char *spare = scratch;
    char *buffer = spare + SPARE_BYTES;

    const char *inputs[MAX_OPERANDS];
    ptrdiff_t steps[MAX_OPERANDS];
    for (int i = 0; i < output; i++) {
        const enum dtype as = wanted_type(job->map, output, i);
        const struct lines staged = stage_input(tile, i, as, buffer, spare);
        inputs[i] = staged.data;
        steps[i] = staged.step;
        if (staged.data == buffer) {
            buffer += round_up(elements * dtype_size(as), LARGEST_BATCH_BYTES);
        }
    }
    const struct lines out = stage_output(tile, output, storage, buffer);
    const ptrdiff_t line_bytes = tile->line->count * dtype_size(storage);
    const bool prefetches = tile->lines->count > 1;
    for (ptrdiff_t line = 0; line < tile->lines->count; line++) {
        for (int i = 0; i < output && line > 0; i++) {
            inputs[i] += steps[i];
        }
        for (int i = 0; i < output && prefetches; i++) {
            prefetch_line(inputs[i], line_bytes, steps[i]);
        }
        if (prefetches) {
            prefetch_line(out.data + line * out.step, line_bytes, out.step);
        }
        run_line(job->map, inputs, output, out.data + line * out.step, tile->line->count, spare);
    }
    commit_output(tile, output, storage, buffer, spare);
}

static void run_task(void *context, ptrdiff_t task) {
    const struct map_job *job = context;
    const ptrdiff_t tiles = job->line.blocks * job->lines.blocks;
    const ptrdiff_t end = share_start(tiles, job->tasks, task + 1);
    char *scratch = thread_scratch()->tiles;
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
        const enum dtype as = wanted_type(map, layout->operand_count - 1, i);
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

static void plan_tiles(struct map_job *job, struct layout *layout, int staged) {
    const ptrdiff_t size = dtype_size(job->map->storage);
    const ptrdiff_t run = layout->axes[0].size;
    const int axes = layout->axis_count;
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
        capacity = smaller(TRANSPOSED_TILE, SCRATCH_TILE_BYTES / 2 / (staged * size));
        longest_line = larger(TRANSPOSED_LINE, capacity / layout->axes[1].size);
    }
    job->line = tiling_of(layout, 0, 1, longest_line);
    /* Lines from one axis only, so that they are evenly spaced in every operand. */
    const ptrdiff_t most_lines = axes > 1 ? layout->axes[1].size : 1;
    job->lines = tiling_of(layout, 1, axes - 1, smaller(capacity / job->line.piece, most_lines));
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

    if (layout->axis_count == 1 && staged == 0 && nanoseconds < 2 * TASK_NANOSECONDS) {
        const char *inputs[MAX_OPERANDS];
        int i = 0;
        for (; i + 1 < layout->operand_count; i++) {
            inputs[i] = layout->operands[i].data;
        }
        run_line(map, inputs, i, layout->operands[i].data, elements, scratch->tiles);
        return true;
    }
    plan_tiles(&job, layout, staged);
    job.tasks = smaller(job.line.blocks * job.lines.blocks, MOST_TASKS);
    pool_run(run_task, &job, job.tasks, nanoseconds);
    return true;
}
