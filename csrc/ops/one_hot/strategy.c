#include "ops/one_hot/strategy.h"

#include "engine/scratch.h"
#include "ops/one_hot/kernels.h"
#include "platform/cpu.h"
#include "simd/streaming.h"

enum {
    COMPACT_BYTES = 32 << 10,  /* a block's part of the result, if that part is contiguous */
    STRIPED_BYTES = 256 << 10, /* a block's part, if that is one stripe for each class */
    SHORTEST_STRIPE = 2048,    /* bytes */
    SHALLOW_CLASSES = 64,
    SHORTEST_SHALLOW_STRIPE = 64, /* elements */
    MOST_TASKS = 256,
};

/* When tasks divide the classes, each writes one contiguous piece of memory, so no core prefetches
 * another's cache lines. But every task then reads all the indices, which pays only up to these
 * numbers of indices. */
enum { MOST_REREAD_FOR_STRIPES = 32768, MOST_REREAD_FOR_MARKS = 2048 };

/* How many indices a block should hold under FILL_BY_BLOCKS, or 0 if that method cannot pay. */
static ptrdiff_t filling_capacity(const struct one_hot *one_hot, ptrdiff_t size, ptrdiff_t bytes) {
    const ptrdiff_t row_bytes = one_hot->depth * size;
    const ptrdiff_t slab_bytes = one_hot->depth * one_hot->depth_stride;
    if (bytes <= COMPACT_BYTES) {
        return MOST_INDICES;
    }
    if (!one_hot->c_contiguous) {
        return divide_up(STRIPED_BYTES, row_bytes);
    }
    if (slab_bytes <= STRIPED_BYTES && one_hot->depth_stride <= MOST_INDICES * size) {
        return divide_up(COMPACT_BYTES, slab_bytes) * (one_hot->depth_stride / size);
    }
    const ptrdiff_t stripe = smaller(STRIPED_BYTES / row_bytes, one_hot->depth_stride / size);
    return stripe * size >= SHORTEST_STRIPE ? stripe : 0;
}

/* Sets `method` and `by_classes`, and returns how many indices a block should hold. */
static ptrdiff_t choose_method(const struct layout *layout, const struct one_hot *one_hot,
                               struct one_hot_plan *plan) {
    const ptrdiff_t size = dtype_size(layout->operands[ONE_HOT_RESULT].type);
    const ptrdiff_t stride = one_hot->depth_stride;
    const bool plain = one_hot->c_contiguous && !one_hot->wrap;
    /* Tasks that divide the classes would each zero an ignored row. */
    const bool may_divide_classes =
        plain && !one_hot->ignored.given && stride == plan->indices * size;
    plan->by_classes = false;
    if (one_hot->zeroed) {
        plan->method = MARKS_ONLY;
        /* A mark can cost a page fault, so even a few marks are worth sharing among threads. */
        return divide_up(plan->indices, MOST_TASKS / 4);
    }
    if (plain && stride == size && one_hot->depth * size <= SHALLOW_ROW_BYTES) {
        plan->method = SHALLOW_ROWS;
        /* A streamed block must fit in the buffer where it is put together. */
        return plan->streams ? COMPACT_BYTES / (one_hot->depth * size) : MOST_INDICES;
    }
    if (plain && one_hot->depth <= SHALLOW_CLASSES && stride >= SHORTEST_SHALLOW_STRIPE * size) {
        plan->method = SHALLOW_STRIPES;
        plan->by_classes = may_divide_classes && plan->bytes > COMPACT_BYTES &&
                           plan->indices <= MOST_REREAD_FOR_STRIPES;
        return stride / size;
    }
    if (may_divide_classes && plan->bytes > COMPACT_BYTES &&
        plan->indices <= MOST_REREAD_FOR_MARKS) {
        plan->method = FILL_BY_CLASSES;
        plan->by_classes = true;
        return MOST_INDICES;
    }
    const ptrdiff_t capacity = filling_capacity(one_hot, size, plan->bytes);
    plan->method = capacity > 0 ? FILL_BY_BLOCKS : FILL_FIRST;
    return capacity > 0 ? capacity : MOST_INDICES;
}

static ptrdiff_t count_tasks(const struct layout *layout, const struct one_hot *one_hot,
                             const struct one_hot_plan *plan) {
    enum { CLASS_TASK_BYTES = 1 << 20 };
    const ptrdiff_t threads = ascend_ops_get_num_threads();
    if (plan->by_classes) {
        const ptrdiff_t pieces =
            plan->method == FILL_BY_CLASSES ? plan->bytes / CLASS_TASK_BYTES : 1;
        return smaller(larger(threads, pieces), one_hot->depth);
    }
    /* The system zeroes a whole huge page at its first touch. Using few tasks keeps the stripes
     * long, so each writes much of the page while it is still in the cache. */
    if (plan->method == SHALLOW_STRIPES && layout->fresh_pages) {
        return smaller(plan->blocks.blocks,
                       larger(threads, divide_up(plan->indices, SCRATCH_ROW_BYTES)));
    }
    return smaller(plan->blocks.blocks, MOST_TASKS);
}

void plan_one_hot(const struct layout *layout, const struct one_hot *one_hot,
                  struct one_hot_plan *plan) {
    plan->indices = element_count(layout->axes, layout->axis_count);
    plan->bytes =
        plan->indices * one_hot->depth * dtype_size(layout->operands[ONE_HOT_RESULT].type);
    /* Pages that the system has just zeroed are in the cache already. */
    plan->streams = plan->bytes >= STREAMED_CALL_BYTES && cpu_gains_by_streaming() &&
                    one_hot->c_contiguous && !layout->fresh_pages;
    const ptrdiff_t capacity = choose_method(layout, one_hot, plan);
    plan->blocks = tiling_of(layout, 0, layout->axis_count, smaller(capacity, MOST_INDICES));
    plan->tasks = count_tasks(layout, one_hot, plan);
}
