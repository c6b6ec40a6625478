/* How a reduction is cut into panels, and how the pool shares them. See pass.c for the rest. */
#include "runtime/reduction.h"

#include "runtime/pass.h"
#include "runtime/pool.h"

#include <string.h>

enum {
    SHORT_ROW = 48,     /* up to here, folding a row into columns would leave too many lanes idle */
    FEW_ROWS = 32,      /* fewer side by side do not fill vectors, so they are transposed */
    PANEL_TERMS = 4096, /* a panel of whole rows stays in the L1 cache from pass to pass */
    LONG_RUN = 1024,    /* a run this long is better read in place than copied to fill a tile */
    STACKED_LINE = 64,
    REPEATED_LINE = 256,
    SEGMENT_TERMS = 8192,
    MOST_SEGMENTS = 256,
};

/* Whether stepping to the next row moves less far in memory than stepping along a row. */
static bool rows_are_adjacent(const struct reduction *reduction) {
    const struct layout *layout = reduction->layout;
    const struct axis *term = &layout->axes[0];
    const struct axis *row = &layout->axes[layout->reduced_axes];
    int votes = 0;
    for (int i = 0; i < reduction->inputs; i++) {
        if (i != reduction->mask && term->stride[i] != 0 && row->stride[i] != 0) {
            votes += distance_of(row->stride[i]) < distance_of(term->stride[i]) ? 1 : -1;
        }
    }
    return row->size > 1 && votes > 0;
}

/* Whether input 1 is the same line throughout a run, so that a kernel can work on it once. */
static bool second_input_repeats(const struct layout *layout) {
    return layout->reduced_axes > 1 && layout->axes[1].size >= RUN_LINES &&
           layout->axes[1].stride[1] == 0;
}

void reduction_plan(struct reduction *reduction) {
    struct layout *layout = reduction->layout;
    const int reduced = layout->reduced_axes;
    const ptrdiff_t length = element_count(layout->axes, reduced);
    const ptrdiff_t run = layout->axes[0].size;
    const ptrdiff_t side_by_side = layout->axes[reduced].size;
    const bool repeats = second_input_repeats(layout);

    ptrdiff_t rows = 0;
    ptrdiff_t terms = 0;
    reduction->stacked = false;
    if (length <= SHORT_ROW) {
        reduction->rows_are_columns = true;
        rows = smaller(PANEL_TERMS / length / COLUMN_GROUP * COLUMN_GROUP, PANEL_ROWS / 2);
        terms = length;
    } else if (rows_are_adjacent(reduction)) {
        reduction->rows_are_columns = side_by_side >= FEW_ROWS;
        rows = smaller(side_by_side, TILE_TERMS / RUN_LINES);
        terms = TILE_TERMS / rows / RUN_LINES * RUN_LINES;
    } else if (run >= STACKED_LINE && (repeats || pair_with_transposed_axis(layout, reduced))) {
        reduction->rows_are_columns = false;
        reduction->stacked = true;
        rows = 1;
        terms = repeats ? smaller(run, REPEATED_LINE) : STACKED_LINE;
    } else {
        reduction->rows_are_columns = false;
        rows = length < PANEL_TERMS ? PANEL_TERMS / length : 1;
        terms = run >= LONG_RUN ? smaller(run, rows == 1 ? TILE_TERMS : PANEL_TERMS) : PANEL_TERMS;
    }
    reduction->terms = tiling_of(layout, 0, reduction->stacked ? 1 : reduced, terms);
    reduction->tiles = reduction->terms.blocks;
    if (reduction->stacked) {
        reduction->stack =
            tiling_of(layout, 1, reduced - 1, TILE_TERMS / terms / RUN_LINES * RUN_LINES);
        reduction->tiles *= reduction->stack.blocks;
    }
    reduction->rows = tiling_of(layout, reduced, layout->axis_count - reduced, rows);
    reduction->groups = smaller(reduction->rows.blocks, MOST_PANEL_GROUPS);

    reduction->segments = 1;
    if (reduction->tiles > 1) {
        const ptrdiff_t room = SEGMENT_ROWS / round_up(rows, COLUMN_GROUP);
        const ptrdiff_t worthwhile = divide_up(length, divide_up(SEGMENT_TERMS, rows));
        reduction->segments =
            smaller(smaller(worthwhile, reduction->tiles), smaller(room, MOST_SEGMENTS));
    }
}

struct reduction_job {
    const struct reduction *reduction;
    panel_visitor *visit;
    void *context;
};

static void visit_group(void *context, ptrdiff_t group) {
    const struct reduction_job *job = context;
    const struct reduction *reduction = job->reduction;
    struct panel *panel = &thread_rows()->panel;
    const ptrdiff_t panels = reduction->rows.blocks;
    const ptrdiff_t end = share_start(panels, reduction->groups, group + 1);
    for (ptrdiff_t index = share_start(panels, reduction->groups, group); index < end; index++) {
        panel->reduction = reduction;
        tiling_block(&reduction->rows, index, &panel->rows);
        panel->pitch = round_up(panel->rows.count, COLUMN_GROUP);
        panel->staged = false;
        job->visit(job->context, panel, group);
    }
}

bool reduction_run(const struct reduction *reduction, panel_visitor *visit, void *context) {
    if (!thread_scratch()) {
        return false;
    }
    /* Threads share either the panels or, if those are few, each panel's segments. Claiming no
     * cost here leaves the pool free for the latter. */
    const ptrdiff_t plenty =
        smaller(reduction->segments, 4 * (ptrdiff_t)ascend_ops_get_num_threads());
    const double terms =
        (double)element_count(reduction->layout->axes, reduction->layout->axis_count);
    struct reduction_job job = {reduction, visit, context};
    pool_run(visit_group, &job, reduction->groups,
             reduction->groups >= plenty ? terms * reduction->nanoseconds : 0);
    return true;
}

void panel_read(struct panel *panel, int operand, enum dtype as, void *values) {
    const struct tile tile = {panel->reduction->layout, &panel->rows, &UNIT_BLOCK};
    gather_input(&tile, operand, as, values, (char *)panel->spare);
}

void panel_write(struct panel *panel, int operand, double *values) {
    const struct tile tile = {panel->reduction->layout, &panel->rows, &UNIT_BLOCK};
    const struct lines staged = stage_output(&tile, operand, DTYPE_FLOAT64, (char *)values);
    if (staged.data != (char *)values) {
        memcpy(staged.data, values, panel->rows.count * sizeof *values);
    }
    commit_output(&tile, operand, DTYPE_FLOAT64, (char *)values, (char *)panel->spare);
}
