/* The result is filled with `off`, then one element per index is set. Where a block of indices
 * owns a compact part of the result, both happen while that part is in the cache. Otherwise the
 * whole result is filled first, in memory order. With few classes that would write much of the
 * result twice, so shallow rows, and the stripes of a shallow leading axis, are written in one go.
 */
#include "ops/one_hot.h"

#include "runtime/copy.h"
#include "runtime/dispatch.h"
#include "runtime/float_state.h"
#include "runtime/pool.h"
#include "runtime/scratch.h"

#include <string.h>

enum {
    COMPACT_BYTES = 32 << 10,  /* of the result in a block, when that is one run */
    STRIPED_BYTES = 256 << 10, /* when it is one stripe for each class */
    SHORTEST_STRIPE = 2048,    /* bytes */
    SHALLOW_CLASSES = 64,
    SHORTEST_SHALLOW_STRIPE = 64, /* elements */
    FILL_BYTES = 64 << 10,
    MOST_TASKS = 256,
};

static const double NANOSECONDS_PER_BYTE = 0.02;

/* What a block of indices writes. */
enum method { MARKS, FILL_AND_MARKS, SHALLOW_ROWS, SHALLOW_STRIPES };

struct one_hot_job {
    const struct layout *layout;
    const struct one_hot *one_hot;
    const struct kernels *kernels;
    struct one_hot_values values;
    struct tiling blocks;
    enum method method;
    ptrdiff_t tasks;
    ptrdiff_t bytes; /* of the result */
};

static const char ZERO[8];

static void fill_run(const struct one_hot_job *job, char *to, ptrdiff_t bytes) {
    /* The C library has faster ways than vector stores, where they apply. */
    if (job->values.size == 1 || job->values.off == 0) {
        memset(to, job->one_hot->off[0], bytes);
    } else {
        job->kernels->fill(to, bytes, job->values.off);
    }
}

static void fill_block(const struct one_hot_job *job, const struct block *block, char *to) {
    const struct one_hot *one_hot = job->one_hot;
    const ptrdiff_t stripe = block->count * job->values.size;
    if (!one_hot->c_contiguous) {
        struct span spans[MAX_AXES + 1] = {{one_hot->depth, 0, one_hot->depth_stride}};
        for (int axis = 0; axis <= block->cut; axis++) {
            spans[axis + 1] =
                (struct span){block_size(block, axis), 0, block->axes[axis].stride[ONE_HOT_RESULT]};
        }
        copy_box(one_hot->off, to, job->values.size, spans, block->cut + 2);
    } else if (stripe >= one_hot->depth_stride) {
        fill_run(job, to, stripe * one_hot->depth);
    } else {
        for (ptrdiff_t class = 0; class < one_hot->depth; class++) {
            fill_run(job, to + class * one_hot->depth_stride, stripe);
        }
    }
}

/* `plain` promises that no index wraps or is ignored. */
INLINE void mark_run(ptrdiff_t size, const struct one_hot *shared, bool plain, const char *indices,
                     ptrdiff_t count, char *row, ptrdiff_t row_stride) {
    const struct one_hot one_hot = *shared;
#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i < count; i++) {
        int64_t index = index_at(indices, i);
        if (!plain && one_hot.ignored.given && index == one_hot.ignored.bits) {
            if (memcmp(shared->off, ZERO, size) != 0) {
                struct span classes = {one_hot.depth, 0, one_hot.depth_stride};
                copy_box(ZERO, row + i * row_stride, size, &classes, 1);
            }
            continue;
        }
        index += !plain && one_hot.wrap && index < 0 ? one_hot.depth : 0;
        if ((uint64_t)index < (uint64_t)one_hot.depth) {
            memcpy(row + i * row_stride + index * one_hot.depth_stride, one_hot.on, size);
        }
    }
}

/* Marks the part of a block that axes [0, axis] span. Returns the indices that follow it. */
static const char *mark_box(const struct one_hot_job *job, const struct block *block, int axis,
                            const char *indices, char *row) {
    const struct one_hot *one_hot = job->one_hot;
    const ptrdiff_t count = block_size(block, axis);
    const ptrdiff_t stride = block->axes[axis].stride[ONE_HOT_RESULT];
    if (axis > 0) {
        for (ptrdiff_t i = 0; i < count; i++) {
            indices = mark_box(job, block, axis - 1, indices, row + i * stride);
        }
        return indices;
    }
    if (one_hot->wrap || one_hot->ignored.given) {
        mark_run(job->values.size, one_hot, false, indices, count, row, stride);
    } else {
        WITH_CONSTANT_SIZE(mark_run, job->values.size, one_hot, true, indices, count, row, stride);
    }
    return indices + count * sizeof(int64_t);
}

static char *result_of(const struct one_hot_job *job, const struct block *block) {
    return job->layout->operands[ONE_HOT_RESULT].data + block->offset[ONE_HOT_RESULT];
}

static void write_blocks(void *context, ptrdiff_t task) {
    const struct one_hot_job *job = context;
    const ptrdiff_t end = share_start(job->blocks.blocks, job->tasks, task + 1);
    for (ptrdiff_t index = share_start(job->blocks.blocks, job->tasks, task); index < end;
         index++) {
        struct block block;
        tiling_block(&job->blocks, index, &block);
        const char *indices = stage_indices(job->layout, &block);
        char *to = result_of(job, &block);
        if (job->method == SHALLOW_ROWS) {
            job->kernels->one_hot_rows(&job->values, indices, block.count, to);
        } else {
            if (job->method == FILL_AND_MARKS) {
                fill_block(job, &block, to);
            }
            mark_box(job, &block, block.cut, indices, to);
        }
    }
}

/* Tasks start at different classes, so that two do not fault in the same huge page at once. */
static void write_stripes(const struct one_hot_job *job, ptrdiff_t task, const uint8_t *classes,
                          ptrdiff_t count, char *to) {
    const ptrdiff_t depth = job->values.depth;
    ptrdiff_t class = depth * task / job->tasks;
    for (ptrdiff_t done = 0; done < depth; done++, class = class + 1 < depth ? class + 1 : 0) {
        job->kernels->one_hot_stripe(&job->values, classes, count, (uint8_t)class,
                                     to + class * job->one_hot->depth_stride);
    }
}

/* Joins adjacent blocks into stripes as long as the scratch allows. */
static void write_striped_blocks(void *context, ptrdiff_t task) {
    const struct one_hot_job *job = context;
    uint8_t *classes = (uint8_t *)thread_scratch()->rows;
    char *to = NULL;
    ptrdiff_t count = 0;
    const ptrdiff_t end = share_start(job->blocks.blocks, job->tasks, task + 1);
    for (ptrdiff_t index = share_start(job->blocks.blocks, job->tasks, task); index < end;
         index++) {
        struct block block;
        tiling_block(&job->blocks, index, &block);
        if (count > 0 && (result_of(job, &block) != to + count * job->values.size ||
                          count + block.count > SCRATCH_ROW_BYTES)) {
            write_stripes(job, task, classes, count, to);
            count = 0;
        }
        to = count == 0 ? result_of(job, &block) : to;
        job->kernels->one_hot_classes(stage_indices(job->layout, &block), block.count,
                                      classes + count);
        count += block.count;
    }
    write_stripes(job, task, classes, count, to);
}

static void fill_piece(void *context, ptrdiff_t piece) {
    const struct one_hot_job *job = context;
    const ptrdiff_t start = piece * FILL_BYTES;
    fill_run(job, job->layout->operands[ONE_HOT_RESULT].data + start,
             smaller(FILL_BYTES, job->bytes - start));
}

/* How many indices a block that fills its own part should hold, or 0 if that cannot pay. */
static ptrdiff_t filling_capacity(const struct one_hot_job *job) {
    const struct one_hot *one_hot = job->one_hot;
    const ptrdiff_t row_bytes = one_hot->depth * job->values.size;
    const ptrdiff_t slab_bytes = one_hot->depth * one_hot->depth_stride;
    if (job->bytes <= COMPACT_BYTES) {
        return MOST_INDICES;
    }
    if (!one_hot->c_contiguous) {
        return divide_up(STRIPED_BYTES, row_bytes);
    }
    if (slab_bytes <= STRIPED_BYTES && one_hot->depth_stride <= MOST_INDICES * job->values.size) {
        return divide_up(COMPACT_BYTES, slab_bytes) * (one_hot->depth_stride / job->values.size);
    }
    const ptrdiff_t stripe =
        smaller(STRIPED_BYTES / row_bytes, one_hot->depth_stride / job->values.size);
    return stripe * job->values.size >= SHORTEST_STRIPE ? stripe : 0;
}

/* Sets the method, and returns how many indices a block should hold. */
static ptrdiff_t plan(struct one_hot_job *job, ptrdiff_t indices) {
    const struct one_hot *one_hot = job->one_hot;
    const bool plain =
        one_hot->c_contiguous && !one_hot->wrap && !one_hot->ignored.given && !one_hot->zeroed;
    if (plain && one_hot->depth_stride == job->values.size &&
        one_hot->depth * job->values.size <= SHALLOW_ROW_BYTES) {
        job->method = SHALLOW_ROWS;
        return MOST_INDICES / 2;
    }
    if (plain && one_hot->depth <= SHALLOW_CLASSES &&
        one_hot->depth_stride >= SHORTEST_SHALLOW_STRIPE * job->values.size) {
        job->method = SHALLOW_STRIPES;
        return one_hot->depth_stride / job->values.size;
    }
    const ptrdiff_t capacity = one_hot->zeroed ? 0 : filling_capacity(job);
    if (capacity > 0) {
        job->method = FILL_AND_MARKS;
        return capacity;
    }
    job->method = MARKS;
    /* A mark in a zeroed result can cost a page fault, so even a few are worth sharing. */
    return one_hot->zeroed ? divide_up(indices, MOST_TASKS / 4) : MOST_INDICES;
}

/* A fresh huge page is zeroed whole, so a stripe should cover much of it while it is in the cache.
 */
static ptrdiff_t most_tasks(const struct one_hot_job *job, ptrdiff_t indices) {
    if (job->method == SHALLOW_STRIPES && job->layout->fresh_pages) {
        return larger(divide_up(indices, SCRATCH_ROW_BYTES), ascend_ops_get_num_threads());
    }
    return MOST_TASKS;
}

bool op_one_hot(const struct layout *layout, const struct one_hot *one_hot) {
    if (!thread_scratch()) {
        return false;
    }
    /* Even the estimates of cost would raise the caller's inexact flag. */
    const float_state state = float_state_enter();
    const ptrdiff_t indices = element_count(layout->axes, layout->axis_count);
    struct one_hot_job job;
    job.layout = layout;
    job.one_hot = one_hot;
    const ptrdiff_t size = dtype_size(layout->operands[ONE_HOT_RESULT].type);
    job.kernels = kernels_for(size == sizeof(float) ? DTYPE_FLOAT32 : DTYPE_FLOAT64);
    job.values = (struct one_hot_values){one_hot->depth, size, repeat_in_word(one_hot->on, size),
                                         repeat_in_word(one_hot->off, size)};
    job.bytes = indices * one_hot->depth * size;
    job.blocks =
        tiling_of(layout, 0, layout->axis_count, smaller(plan(&job, indices), MOST_INDICES));
    job.tasks = smaller(job.blocks.blocks, most_tasks(&job, indices));

    /* In a zeroed result, the marks pay for the pages that they touch. */
    double filling = (double)job.bytes * NANOSECONDS_PER_BYTE;
    if (job.method == MARKS && !one_hot->zeroed) {
        pool_run(fill_piece, &job, divide_up(job.bytes, FILL_BYTES), filling);
        filling = 0;
    }
    pool_run(job.method == SHALLOW_STRIPES ? write_striped_blocks : write_blocks, &job, job.tasks,
             (double)indices * NANOSECONDS_PER_INDEX + filling);
    float_state_leave(state);
    return true;
}
