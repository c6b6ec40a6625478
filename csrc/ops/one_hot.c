/* The result is filled with `off`, then one element per index is set. Where a block of indices
 * owns a compact part of the result, both happen while that part is in the cache. Otherwise the
 * whole result is filled first, in memory order. */
#include "ops/one_hot.h"

#include "ops/one_hot_shallow.h"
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
    FILL_BYTES = 64 << 10,
    MOST_TASKS = 256,
};

static const double NANOSECONDS_PER_BYTE = 0.02;

/* What a block of indices writes. */
enum method { MARKS, FILL_AND_MARKS, SHALLOW_ROWS, SHALLOW_STRIPES };

struct one_hot_job {
    const struct layout *layout;
    const struct one_hot *one_hot;
    ptrdiff_t size; /* of an element of the result */
    struct tiling blocks;
    enum method method;
    ptrdiff_t tasks;
    ptrdiff_t bytes; /* of the result */
};

static const char ZERO[8];

static bool is_zero(const char value[8], ptrdiff_t size) { return memcmp(value, ZERO, size) == 0; }

static void fill_run(const struct one_hot_job *job, char *to, ptrdiff_t bytes) {
    /* The C library has faster ways than vector stores, where they apply. */
    if (job->size == 1 || is_zero(job->one_hot->off, job->size)) {
        memset(to, job->one_hot->off[0], bytes);
    } else {
        kernels_for(DTYPE_FLOAT64)->fill(to, bytes, repeat_in_word(job->one_hot->off, job->size));
    }
}

static void fill_block(const struct one_hot_job *job, const struct block *block, char *to) {
    const struct one_hot *one_hot = job->one_hot;
    const ptrdiff_t stripe = block->count * job->size;
    if (!one_hot->c_contiguous) {
        struct span spans[MAX_AXES + 1] = {{one_hot->depth, 0, one_hot->depth_stride}};
        for (int axis = 0; axis <= block->cut; axis++) {
            spans[axis + 1] =
                (struct span){block_size(block, axis), 0, block->axes[axis].stride[ONE_HOT_RESULT]};
        }
        copy_box(one_hot->off, to, job->size, spans, block->cut + 2);
    } else if (stripe >= one_hot->depth_stride) {
        fill_run(job, to, stripe * one_hot->depth);
    } else {
        for (ptrdiff_t class = 0; class < one_hot->depth; class++) {
            fill_run(job, to + class * one_hot->depth_stride, stripe);
        }
    }
}

/* `plain` promises that no index wraps or is ignored. */
INLINE void mark_run(const struct one_hot *shared, ptrdiff_t size, bool plain, const char *indices,
                     ptrdiff_t count, char *row, ptrdiff_t row_stride) {
    const struct one_hot one_hot = *shared;
#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i < count; i++) {
        int64_t index = index_at(indices, i);
        if (!plain && one_hot.ignored.given && index == one_hot.ignored.bits) {
            if (!is_zero(shared->off, size)) {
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
        mark_run(one_hot, job->size, false, indices, count, row, stride);
    } else if (job->size == 1) {
        mark_run(one_hot, 1, true, indices, count, row, stride);
    } else if (job->size == 2) {
        mark_run(one_hot, 2, true, indices, count, row, stride);
    } else if (job->size == 4) {
        mark_run(one_hot, 4, true, indices, count, row, stride);
    } else {
        mark_run(one_hot, 8, true, indices, count, row, stride);
    }
    return indices + count * sizeof(int64_t);
}

static void write_blocks(void *context, ptrdiff_t task) {
    const struct one_hot_job *job = context;
    const ptrdiff_t end = share_start(job->blocks.blocks, job->tasks, task + 1);
    for (ptrdiff_t index = share_start(job->blocks.blocks, job->tasks, task); index < end;
         index++) {
        struct block block;
        tiling_block(&job->blocks, index, &block);
        const char *indices = stage_indices(job->layout, &block);
        char *to = job->layout->operands[ONE_HOT_RESULT].data + block.offset[ONE_HOT_RESULT];
        if (job->method == SHALLOW_ROWS) {
            write_shallow_rows(job->one_hot, job->size, indices, block.count, to);
        } else if (job->method == SHALLOW_STRIPES) {
            write_shallow_stripes(job->one_hot, job->size, indices, block.count, to);
        } else {
            if (job->method == FILL_AND_MARKS) {
                fill_block(job, &block, to);
            }
            mark_box(job, &block, block.cut, indices, to);
        }
    }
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
    const ptrdiff_t row_bytes = one_hot->depth * job->size;
    const ptrdiff_t slab_bytes = one_hot->depth * one_hot->depth_stride;
    if (job->bytes <= COMPACT_BYTES) {
        return MOST_INDICES;
    }
    if (!one_hot->c_contiguous) {
        return divide_up(STRIPED_BYTES, row_bytes);
    }
    if (slab_bytes <= STRIPED_BYTES && one_hot->depth_stride <= MOST_INDICES * job->size) {
        return divide_up(COMPACT_BYTES, slab_bytes) * (one_hot->depth_stride / job->size);
    }
    const ptrdiff_t stripe = smaller(STRIPED_BYTES / row_bytes, one_hot->depth_stride / job->size);
    return stripe * job->size >= SHORTEST_STRIPE ? stripe : 0;
}

/* Sets the method, and returns how many indices a block should hold. */
static ptrdiff_t plan(struct one_hot_job *job, ptrdiff_t indices) {
    const struct one_hot *one_hot = job->one_hot;
    const bool plain =
        one_hot->c_contiguous && !one_hot->wrap && !one_hot->ignored.given && !one_hot->zeroed;
    if (plain && one_hot->depth_stride == job->size &&
        one_hot->depth * job->size <= SHALLOW_ROW_BYTES) {
        job->method = SHALLOW_ROWS;
        return MOST_INDICES / 2;
    }
    if (plain && one_hot->depth <= SHALLOW_CLASSES &&
        one_hot->depth_stride >= SHALLOW_STRIPE_BYTES) {
        job->method = SHALLOW_STRIPES;
        return one_hot->depth_stride / job->size;
    }
    const ptrdiff_t capacity = one_hot->zeroed ? 0 : filling_capacity(job);
    job->method = capacity > 0 ? FILL_AND_MARKS : MARKS;
    if (capacity > 0) {
        return capacity;
    }
    /* A mark in a zeroed result can cost a page fault, so even a few are worth sharing. */
    return one_hot->zeroed ? divide_up(indices, MOST_TASKS / 4) : MOST_INDICES;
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
    job.size = dtype_size(layout->operands[ONE_HOT_RESULT].type);
    job.bytes = indices * one_hot->depth * job.size;
    job.blocks =
        tiling_of(layout, 0, layout->axis_count, smaller(plan(&job, indices), MOST_INDICES));
    job.tasks = smaller(job.blocks.blocks, MOST_TASKS);

    /* In a zeroed result, the marks pay for the pages that they touch. */
    double filling = (double)job.bytes * NANOSECONDS_PER_BYTE;
    if (job.method == MARKS && !one_hot->zeroed) {
        pool_run(fill_piece, &job, divide_up(job.bytes, FILL_BYTES), filling);
        filling = 0;
    }
    pool_run(write_blocks, &job, job.tasks, (double)indices * NANOSECONDS_PER_INDEX + filling);
    float_state_leave(state);
    return true;
}
