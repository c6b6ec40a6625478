#include "engine/map_plan.h"

#include "engine/staging.h"
#include "platform/cpu.h"
#include "simd/streaming.h"

enum {
    SHORTEST_LINE = 64,      /* shorter lines are cheaper to copy end to end than to run singly */
    STAGED_BYTES = 16 << 10, /* of all buffers together, so that they stay in the L1 cache */
    SMALLEST_TILE = 256,
    LARGEST_TILE = 32768,
    TASK_NANOSECONDS = 2000,
    TASKS_PER_THREAD = 16,
    MOST_TASKS = 1024,
    FEWEST_REPEATS = 4, /* how often a line must repeat to be worth a memo */
};

/* With a transposed operand, some operands are contiguous along a tile's lines and others across
 * them. Memory is fast only in long stretches, so the tile is large both ways, and its buffers may
 * take up much of the L2 cache. */
enum {
    TRANSPOSED_LINE = 1024,
    FEWEST_TRANSPOSED_LINES = 32,
    TRANSPOSED_BYTES = 256 << 10,
    SMALLEST_TRANSPOSED_TILE = 16384
};

/* Streaming pays only where the result is a good part of what a call moves. */
enum { MOST_STREAMED_OPERANDS = 4 };

/* The third term is for a constant input, which adds one element to each line. */
_Static_assert(MAP_BUFFER_BYTES >= TRANSPOSED_BYTES + TRANSPOSED_BYTES / MOST_PADDING_RATIO +
                                       TRANSPOSED_BYTES / SHORTEST_LINE +
                                       MAX_OPERANDS * LARGEST_BATCH_BYTES,
               "the largest tile must fit, padded and aligned");

/* An operand with a negative stride along the lines has to be copied, so axis 0 is reversed if more
 * operands run backwards than forwards. */
static void follow_most_operands(struct layout *layout) {
    struct axis *line = &layout->axes[0];
    int forwards = 0;
    for (int i = 0; i < layout->operand_count; i++) {
        forwards += (line->stride[i] > 0) - (line->stride[i] < 0);
    }
    for (int i = 0; forwards < 0 && i < layout->operand_count; i++) {
        if (line->stride[i] != 0) {
            layout->operands[i].data += (line->size - 1) * line->stride[i];
            line->stride[i] = -line->stride[i];
        }
    }
}

/* Gives the bit of the last input that is broadcast along axis 0 and that the kernel can take as a
 * constant, or 0. Short lines get none, because they are copied end to end into one line. */
static unsigned choose_constant(const struct map *map, const struct layout *layout) {
    const struct axis *line = &layout->axes[0];
    if (line->size < SHORTEST_LINE) {
        return 0;
    }
    unsigned constant = 0;
    for (int i = 0; map->may_be_constant >> i; i++) {
        if (line->stride[i] == 0 && (map->may_be_constant >> i & 1)) {
            constant = 1U << i;
        }
    }
    return constant;
}

static int count_staged(const struct map *map, const struct layout *layout) {
    int staged = 0;
    for (int i = 0; i < layout->operand_count; i++) {
        const enum dtype as = operand_type(map->storage, map->mask, i);
        const struct operand *operand = &layout->operands[i];
        staged += operand->data &&
                  (!is_held_as(operand, as) || layout->axes[0].stride[i] != dtype_size(as));
    }
    return staged;
}

/* The elements in a tile when nothing is staged, so that no buffer limits it: few enough to give
 * each thread several tasks, but enough to be worth a task. */
static ptrdiff_t direct_tile(const struct map *map, const struct layout *layout) {
    const ptrdiff_t elements = element_count(layout->axes, layout->axis_count);
    const ptrdiff_t shared =
        elements / (TASKS_PER_THREAD * (ptrdiff_t)ascend_ops_get_num_threads());
    return larger(smaller(shared, LARGEST_TILE), (ptrdiff_t)(TASK_NANOSECONDS / map->nanoseconds));
}

static ptrdiff_t transposed_tile(const struct layout *layout, ptrdiff_t staged_bytes) {
    ptrdiff_t widest = staged_bytes;
    for (int i = 0; i < layout->operand_count; i++) {
        widest = larger(widest, dtype_size(layout->operands[i].type));
    }
    const ptrdiff_t shared = element_count(layout->axes, layout->axis_count) /
                             (TASKS_PER_THREAD / 2 * (ptrdiff_t)ascend_ops_get_num_threads());
    return smaller(TRANSPOSED_BYTES / widest, larger(shared, SMALLEST_TRANSPOSED_TILE));
}

static bool last_input_repeats(const struct map *map, const struct layout *layout) {
    return layout->axis_count > 1 && layout->axes[1].size >= FEWEST_REPEATS && map->inputs > 0 &&
           layout->axes[1].stride[map->inputs - 1] == 0;
}

static void plan_tiles(const struct map *map, struct layout *layout, int staged,
                       struct map_plan *plan) {
    const ptrdiff_t size = dtype_size(map->storage);
    const ptrdiff_t run = layout->axes[0].size;
    const int axes = layout->axis_count;
    if (run < SHORTEST_LINE) {
        const ptrdiff_t capacity = STAGED_BYTES / (layout->operand_count * size);
        plan->line = tiling_of(layout, 0, axes, round_up(capacity, SMALLEST_TILE));
        plan->lines = tiling_of(layout, 0, 0, 1);
        return;
    }
    ptrdiff_t capacity =
        round_up(staged ? STAGED_BYTES / (staged * size) : direct_tile(map, layout), SMALLEST_TILE);
    ptrdiff_t longest_line = capacity;
    if (staged && pair_with_transposed_axis(layout, axes)) {
        capacity = transposed_tile(layout, staged * size);
        longest_line = larger(smaller(TRANSPOSED_LINE, capacity / FEWEST_TRANSPOSED_LINES),
                              capacity / layout->axes[1].size);
        longest_line = larger(longest_line / SHORTEST_LINE, 1) * SHORTEST_LINE;
    }
    if (map->memoises && !plan->constant && last_input_repeats(map, layout)) {
        plan->memoises = true;
        longest_line = smaller(longest_line, MEMO_ELEMENTS);
    }
    plan->line = tiling_of(layout, 0, 1, longest_line);
    /* Lines from one axis only, so that they are evenly spaced in every operand. */
    const ptrdiff_t most_lines = axes > 1 ? layout->axes[1].size : 1;
    plan->lines = tiling_of(layout, 1, axes - 1, smaller(capacity / plan->line.piece, most_lines));
}

static ptrdiff_t bytes_touched(const struct layout *layout, int operand) {
    ptrdiff_t bytes = dtype_size(layout->operands[operand].type);
    for (int axis = 0; axis < layout->axis_count; axis++) {
        bytes *= layout->axes[axis].stride[operand] != 0 ? layout->axes[axis].size : 1;
    }
    return bytes;
}

/* Streaming gains nothing if the result is in the cache already: because it is also an input, or
 * lies on fresh pages, which the system zeroes as they are first touched. */
static bool should_stream(const struct map *map, const struct layout *layout) {
    const int output = map->inputs;
    const struct operand *result = &layout->operands[output];
    if (layout->operand_count != output + 1 || layout->operand_count > MOST_STREAMED_OPERANDS ||
        layout->fresh_pages) {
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
    return bytes >= STREAMED_CALL_BYTES && long_runs && offsets % STREAM_ALIGNMENT == 0 &&
           cpu_gains_by_streaming();
}

OUT_OF_LINE void plan_tasks(const struct map *map, struct layout *layout, struct map_plan *plan) {
    if (plan->tiled) {
        follow_most_operands(layout);
        plan->constant = choose_constant(map, layout);
        plan_tiles(map, layout, count_staged(map, layout) - (plan->constant != 0), plan);
        plan->tasks = smaller(plan->line.blocks * plan->lines.blocks, MOST_TASKS);
    } else {
        const ptrdiff_t elements = layout->axes[0].size;
        plan->range =
            round_up(larger(direct_tile(map, layout), elements / MOST_TASKS), SMALLEST_TILE);
        plan->tasks = divide_up(elements, plan->range);
    }
    plan->streams = should_stream(map, layout);
}

void plan_map(const struct map *map, struct layout *layout, struct map_plan *plan) {
    const ptrdiff_t elements = element_count(layout->axes, layout->axis_count);
    const int staged = count_staged(map, layout);
    plan->nanoseconds = (double)elements * (map->nanoseconds + 0.1 * staged);
    plan->tiled = layout->axis_count > 1 || staged > 0;
    plan->streams = plan->memoises = false;
    plan->constant = 0;
    plan->range = elements;
    plan->tasks = 1;
    if (plan->tiled || plan->nanoseconds >= 2 * TASK_NANOSECONDS) {
        plan_tasks(map, layout, plan);
    }
}
