/* Writes a one_hot result in the way that strategy.h chooses. */
#include "ops/one_hot/write.h"

#include "engine/copy.h"
#include "engine/pool.h"
#include "engine/staging.h"
#include "engine/watch.h"
#include "ops/one_hot/kernels.h"
#include "ops/one_hot/strategy.h"
#include "simd/streaming.h"

enum { FILL_BYTES = 64 << 10 };

static const double NANOSECONDS_PER_BYTE = 0.025;
static const double NANOSECONDS_PER_INDEX = 0.7;

struct one_hot_job {
    const struct layout *layout;
    const struct one_hot *one_hot;
    const struct one_hot_kernels *kernels;
    struct one_hot_values values;
    struct one_hot_plan plan;
};

struct range {
    ptrdiff_t first, end;
};

static struct range share_of(ptrdiff_t count, bool divided, const struct one_hot_job *job,
                             ptrdiff_t task) {
    if (!divided) {
        return (struct range){0, count};
    }
    return (struct range){share_start(count, job->plan.tasks, task),
                          share_start(count, job->plan.tasks, task + 1)};
}

static struct range blocks_of(const struct one_hot_job *job, ptrdiff_t task) {
    return share_of(job->plan.blocks.blocks, !job->plan.by_classes, job, task);
}

static struct range classes_of(const struct one_hot_job *job, ptrdiff_t task) {
    return share_of(job->values.depth, job->plan.by_classes, job, task);
}

static void fill_run(const struct one_hot_job *job, char *to, ptrdiff_t bytes) {
    /* memset has faster ways than vector stores, but can only repeat one byte. */
    if (job->values.size == 1 || job->values.off == 0) {
        memset(to, job->one_hot->off[0], bytes);
    } else {
        job->kernels->fill(to, bytes, job->values.off, false);
    }
}

/* Fills a part of the result in which few cache lines will get a mark. */
static void fill_sparse_run(const struct one_hot_job *job, char *to, ptrdiff_t bytes) {
    if (job->plan.streams) {
        job->kernels->fill(to, bytes, job->values.off, true);
        finish_streaming();
    } else {
        fill_run(job, to, bytes);
    }
}

/* Whether the block's part of a C-contiguous result has no gaps. */
static bool is_compact(const struct one_hot_job *job, const struct block *block) {
    return block->count * job->values.size >= job->one_hot->depth_stride;
}

static void fill_block(const struct one_hot_job *job, const struct block *block, char *to) {
    const struct one_hot *one_hot = job->one_hot;
    const ptrdiff_t stripe = block->count * job->values.size;
    if (!one_hot->c_contiguous) {
        struct copy_axis axes[MAX_AXES + 1] = {{one_hot->depth, 0, one_hot->depth_stride}};
        for (int axis = 0; axis <= block->cut; axis++) {
            axes[axis + 1] = (struct copy_axis){block_size(block, axis), 0,
                                                block->axes[axis].stride[ONE_HOT_RESULT]};
        }
        copy_box(one_hot->off, to, job->values.size, axes, block->cut + 2);
    } else if (is_compact(job, block)) {
        fill_run(job, to, stripe * one_hot->depth);
    } else {
        for (ptrdiff_t class = 0; class < one_hot->depth; class++) {
            fill_run(job, to + class * one_hot->depth_stride, stripe);
        }
    }
}

/* `plain` promises that no index wraps or is ignored. */
INLINE void mark_run(ptrdiff_t size, const struct one_hot *shared, bool plain, struct range classes,
                     const char *indices, ptrdiff_t count, char *row, ptrdiff_t row_stride) {
    const struct one_hot one_hot = *shared;
    char unwanted[8]; /* skipped marks are stored here, to avoid an unpredictable branch */
#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i < count; i++) {
        int64_t index = read_once(index_at(indices, i));
        const bool is_ignored = !plain && one_hot.ignored.given & (index == one_hot.ignored.bits);
        index += !plain && one_hot.wrap && index < 0 ? one_hot.depth : 0;
        const bool wanted =
            ((uint64_t)index - classes.first < (uint64_t)(classes.end - classes.first)) &
            !is_ignored;
        const ptrdiff_t class = wanted ? index : 0;
        char *const places[] = {unwanted, row + i * row_stride + class * one_hot.depth_stride};
        memcpy(places[wanted], one_hot.on, size);
    }
}

/* The ignored rows are listed first, because a branch on each index could not be predicted. */
INLINE void zero_ignored_rows(ptrdiff_t size, const struct one_hot *one_hot, const char *indices,
                              ptrdiff_t count, char *row, ptrdiff_t row_stride) {
    enum { LISTED = 256, SHORTEST_MEMSET = 64 };
    const ptrdiff_t depth = one_hot->depth;
    const ptrdiff_t stride = one_hot->depth_stride;
    const int64_t ignored = one_hot->ignored.bits;
    for (ptrdiff_t first = 0; first < count; first += LISTED) {
        uint8_t places[LISTED] = {0};
        ptrdiff_t found = 0;
        for (ptrdiff_t i = 0; i < smaller(LISTED, count - first); i++) {
            places[found] = (uint8_t)i;
            found += index_at(indices, first + i) == ignored;
        }
        char *to = row + first * row_stride;
        if (stride == size && depth * size >= SHORTEST_MEMSET) {
            for (ptrdiff_t i = 0; i < found; i++) {
                memset(to + places[i] * row_stride, 0, depth * size);
            }
            continue;
        }
        for (ptrdiff_t class = 0; found > 0 && class < depth; class++) {
            for (ptrdiff_t i = 0; i < found; i++) {
                memset(to + class * stride + places[i] * row_stride, 0, size);
            }
        }
    }
}

/* Whether an ignored row, which is all zeros, differs from one that is all `off`. */
static bool has_rows_to_zero(const struct one_hot_job *job) {
    return job->one_hot->ignored.given && job->values.off != 0;
}

/* Marks the part of a block that axes 0 to `axis` span. Returns a pointer past the indices used. */
static const char *mark_box(const struct one_hot_job *job, struct range classes,
                            const struct block *block, int axis, const char *indices, char *row) {
    const struct one_hot *one_hot = job->one_hot;
    const ptrdiff_t count = block_size(block, axis);
    const ptrdiff_t stride = block->axes[axis].stride[ONE_HOT_RESULT];
    if (axis > 0) {
        for (ptrdiff_t i = 0; i < count; i++) {
            indices = mark_box(job, classes, block, axis - 1, indices, row + i * stride);
        }
        return indices;
    }
    if (one_hot->wrap || one_hot->ignored.given) {
        WITH_CONSTANT_SIZE(mark_run, job->values.size, one_hot, false, classes, indices, count, row,
                           stride);
    } else {
        WITH_CONSTANT_SIZE(mark_run, job->values.size, one_hot, true, classes, indices, count, row,
                           stride);
    }
    if (has_rows_to_zero(job)) {
        WITH_CONSTANT_SIZE(zero_ignored_rows, job->values.size, one_hot, indices, count, row,
                           stride);
    }
    return indices + count * sizeof(int64_t);
}

_Static_assert(2 * sizeof(int64_t) * MOST_INDICES + DRAFT_BYTES <= SCRATCH_TILE_BYTES,
               "the staged indices, their spare buffer and the draft must fit");

static char *draft_in(struct scratch *scratch) {
    return scratch->tiles + 2 * sizeof(int64_t) * MOST_INDICES;
}

static const char *stage_indices(const struct one_hot_job *job, const struct block *block,
                                 struct scratch *scratch) {
    const struct tile tile = {job->layout, block, &UNIT_BLOCK};
    char *spare = scratch->tiles + MOST_INDICES * sizeof(int64_t);
    return stage_input(&tile, 0, DTYPE_INT64, scratch->tiles, spare).data;
}

/* Narrows indices to bytes. An ignored one matches no class, like one that is out of range. */
static void narrow(const struct one_hot_job *job, const char *indices, ptrdiff_t count,
                   uint8_t *classes) {
    const struct ignored_index ignored = job->one_hot->ignored;
    const uint8_t depth = (uint8_t)job->values.depth;
    job->kernels->classes(indices, count, depth, classes);
    if (ignored.given && (uint64_t)ignored.bits < depth) {
        for (ptrdiff_t i = 0; i < count; i++) {
            classes[i] = classes[i] == (uint8_t)ignored.bits ? depth : classes[i];
        }
    }
}

static char *result_of(const struct one_hot_job *job, const struct block *block) {
    return job->layout->operands[ONE_HOT_RESULT].data + block->offset[ONE_HOT_RESULT];
}

static void write_block(const struct one_hot_job *job, struct range classes,
                        const struct block *block, char *to, struct scratch *scratch) {
    const char *indices = stage_indices(job, block, scratch);
    if (job->plan.method == SHALLOW_ROWS) {
        uint8_t *narrowed = (uint8_t *)scratch->rows;
        narrow(job, indices, block->count, narrowed);
        job->kernels->rows(&job->values, narrowed, block->count, to);
        if (has_rows_to_zero(job)) {
            WITH_CONSTANT_SIZE(zero_ignored_rows, job->values.size, job->one_hot, indices,
                               block->count, to, job->values.depth * job->values.size);
        }
        return;
    }
    if (job->plan.method == FILL_BY_BLOCKS) {
        fill_block(job, block, to);
    }
    mark_box(job, classes, block, block->cut, indices, to);
}

static void write_blocks(void *context, ptrdiff_t task, struct scratch *scratch) {
    const struct one_hot_job *job = context;
    const enum one_hot_method method = job->plan.method;
    const struct range classes = classes_of(job, task);
    if (method == FILL_BY_CLASSES) {
        const ptrdiff_t stride = job->one_hot->depth_stride;
        fill_sparse_run(job, job->layout->operands[ONE_HOT_RESULT].data + classes.first * stride,
                        (classes.end - classes.first) * stride);
    }
    const bool drafts = job->plan.streams && (method == SHALLOW_ROWS || method == FILL_BY_BLOCKS);
    const struct range blocks = blocks_of(job, task);
    for (ptrdiff_t index = blocks.first; index < blocks.end && !is_stopped(scratch); index++) {
        struct block block;
        tiling_block(&job->plan.blocks, index, &block);
        const ptrdiff_t bytes = block.count * job->values.depth * job->values.size;
        if (drafts && is_compact(job, &block) && bytes <= DRAFT_BYTES) {
            write_block(job, classes, &block, draft_in(scratch), scratch);
            stream_copy(result_of(job, &block), draft_in(scratch), bytes);
        } else {
            write_block(job, classes, &block, result_of(job, &block), scratch);
        }
    }
    if (drafts) {
        finish_streaming();
    }
}

static void stream_stripe(const struct one_hot_job *job, const uint8_t *classes, ptrdiff_t count,
                          uint8_t class, char *to, char *draft) {
    enum { PIECE_BYTES = 16 << 10 }; /* which stay in the L1 cache */
    const ptrdiff_t size = job->values.size;
    for (ptrdiff_t done = 0; done < count; done += PIECE_BYTES / size) {
        const ptrdiff_t piece = smaller(count - done, PIECE_BYTES / size);
        job->kernels->stripe(&job->values, classes + done, piece, class, draft);
        stream_copy(to + done * size, draft, piece * size);
    }
}

/* Tasks start at different classes, so that two do not fault in the same huge page at once. */
static void write_stripes(const struct one_hot_job *job, ptrdiff_t task, ptrdiff_t count, char *to,
                          struct scratch *scratch) {
    const uint8_t *classes = (const uint8_t *)scratch->rows;
    const bool streams = job->plan.streams && count * job->values.size >= SHORTEST_STREAMED_BYTES;
    const struct range own = classes_of(job, task);
    ptrdiff_t class = job->plan.by_classes ? own.first : own.end * task / job->plan.tasks;
    for (ptrdiff_t left = own.end - own.first; left > 0;
         left--, class = class + 1 < own.end ? class + 1 : 0) {
        char *stripe = to + class * job->one_hot->depth_stride;
        if (streams) {
            stream_stripe(job, classes, count, (uint8_t)class, stripe, draft_in(scratch));
        } else {
            job->kernels->stripe(&job->values, classes, count, (uint8_t)class, stripe);
        }
    }
    if (streams) {
        finish_streaming();
    }
}

/* Joins adjacent blocks into stripes as long as the scratch allows. */
static void write_striped_blocks(void *context, ptrdiff_t task, struct scratch *scratch) {
    const struct one_hot_job *job = context;
    uint8_t *classes = (uint8_t *)scratch->rows;
    char *to = job->layout->operands[ONE_HOT_RESULT].data;
    ptrdiff_t count = 0;
    const struct range blocks = blocks_of(job, task);
    for (ptrdiff_t index = blocks.first; index < blocks.end && !is_stopped(scratch); index++) {
        struct block block;
        tiling_block(&job->plan.blocks, index, &block);
        if (count > 0 && (result_of(job, &block) != to + count * job->values.size ||
                          count + block.count > SCRATCH_ROW_BYTES)) {
            write_stripes(job, task, count, to, scratch);
            count = 0;
        }
        to = count == 0 ? result_of(job, &block) : to;
        narrow(job, stage_indices(job, &block, scratch), block.count, classes + count);
        count += block.count;
    }
    write_stripes(job, task, count, to, scratch);
    for (ptrdiff_t index = blocks.first;
         has_rows_to_zero(job) && index < blocks.end && !is_stopped(scratch); index++) {
        struct block block;
        tiling_block(&job->plan.blocks, index, &block);
        WITH_CONSTANT_SIZE(zero_ignored_rows, job->values.size, job->one_hot,
                           stage_indices(job, &block, scratch), block.count, result_of(job, &block),
                           job->values.size);
    }
}

static void fill_piece(void *context, ptrdiff_t piece, struct scratch *scratch) {
    (void)scratch;
    const struct one_hot_job *job = context;
    const ptrdiff_t start = piece * FILL_BYTES;
    fill_sparse_run(job, job->layout->operands[ONE_HOT_RESULT].data + start,
                    smaller(FILL_BYTES, job->plan.bytes - start));
}

void write_one_hot(const struct one_hot *one_hot, struct scratch *scratch) {
    const struct layout *layout = &scratch->layout;
    struct one_hot_job job;
    job.layout = layout;
    job.one_hot = one_hot;
    const ptrdiff_t size = dtype_size(layout->operands[ONE_HOT_RESULT].type);
    /* The kernels' precision only sets the width of a lane, which `stripe` needs to match elements
     * of 4 or 8 bytes. */
    job.kernels = one_hot_kernels(size == sizeof(float) ? DTYPE_FLOAT32 : DTYPE_FLOAT64);
    job.values = (struct one_hot_values){one_hot->depth, size, repeat_in_word(one_hot->on, size),
                                         repeat_in_word(one_hot->off, size)};
    plan_one_hot(layout, one_hot, &job.plan);
    const struct one_hot_plan *plan = &job.plan;

    /* This cost is counted for a zeroed result too, where the marks fault the pages in. */
    double filling = (double)plan->bytes * NANOSECONDS_PER_BYTE;
    if (plan->method == FILL_FIRST) {
        pool_run(scratch, &(struct job){.task = fill_piece,
                                        .context = &job,
                                        .tasks = divide_up(plan->bytes, FILL_BYTES),
                                        .nanoseconds = filling});
        filling = 0;
    }
    pool_run(
        scratch,
        &(struct job){.task = plan->method == SHALLOW_STRIPES ? write_striped_blocks : write_blocks,
                      .context = &job,
                      .tasks = plan->tasks,
                      .nanoseconds = (double)plan->indices * NANOSECONDS_PER_INDEX + filling});
}
