#include "engine/rows_plan.h"

#include "engine/pool.h"

enum {
    FEW_ROWS = 32,      /* fewer rows side by side would not fill vectors, so they are folded */
    PANEL_TERMS = 4096, /* so many terms of short rows stay in the L1 cache between passes */
    LONG_AXIS = 1024,   /* an axis this long is read in place, not copied to fill a tile */
    RECTANGLE_WIDTH = 64,
    REPEATED_WIDTH = 256,
    SEGMENT_TERMS = 8192,
    MOST_SEGMENTS = 256,
    /* The cuts must not depend on the real thread count, so they are made for this many threads,
     * which also suits any divisor of it. */
    MANY_THREADS = 64,
};

_Static_assert(SHORT_ROW_OF_SEVERAL_PASSES *WIDEST_VECTOR <= PANEL_TERMS,
               "a panel of short rows must hold a whole vector of them");

/* Whether a step along `row` moves less far in memory than a step along a row. */
static bool is_nearer_than_terms(const struct row_work *work, const struct layout *layout,
                                 const struct axis *row) {
    const struct axis *term = &layout->axes[0];
    int votes = 0;
    for (int i = 0; i < work->inputs; i++) {
        /* A mask is small beside the data. */
        const bool is_mask = i == work->mask && i != NO_MASK;
        if (!is_mask && term->stride[i] != 0 && row->stride[i] != 0) {
            votes += distance_of(row->stride[i]) < distance_of(term->stride[i]) ? 1 : -1;
        }
    }
    return votes > 0;
}

/* How many rows lie side by side in memory, between one term of a row and its next. */
static ptrdiff_t count_adjacent_rows(const struct row_work *work, const struct layout *layout) {
    ptrdiff_t rows = 1;
    for (int axis = layout->row_axes;
         axis < layout->axis_count && is_nearer_than_terms(work, layout, &layout->axes[axis]);
         axis++) {
        rows *= layout->axes[axis].size;
    }
    return rows;
}

/* Whether input 1 is broadcast along axis 1 of a row for at least a run of lines, so that a kernel
 * can do its work on that input once for the whole run. */
static bool second_input_repeats(const struct row_work *work, const struct layout *layout) {
    return work->inputs > 1 && layout->row_axes > 1 && layout->axes[1].size >= RUN_LINES &&
           layout->axes[1].stride[1] == 0;
}

struct tile_size {
    ptrdiff_t rows, terms;
};

static struct tile_size choose_strategy(struct layout *layout, struct rows_plan *plan) {
    const ptrdiff_t length = plan->length;
    const ptrdiff_t most_rows = plan->work->most_rows ? plan->work->most_rows : PANEL_ROWS;
    const ptrdiff_t fastest = layout->axes[0].size;
    if (length <= (plan->work->several_passes ? SHORT_ROW_OF_SEVERAL_PASSES : SHORT_ROW)) {
        plan->strategy = ROWS_AS_COLUMNS;
        const ptrdiff_t rows = PANEL_TERMS / length / WIDEST_VECTOR * WIDEST_VECTOR;
        return (struct tile_size){smaller(smaller(rows, most_rows), PANEL_ROWS / 2), length};
    }
    const ptrdiff_t side_by_side = count_adjacent_rows(plan->work, layout);
    if (side_by_side > 1) {
        const ptrdiff_t rows = smaller(smaller(side_by_side, most_rows), TILE_TERMS / RUN_LINES);
        plan->strategy = rows >= FEW_ROWS ? ROWS_AS_COLUMNS : FOLDED_ROWS;
        return (struct tile_size){rows, TILE_TERMS / rows / RUN_LINES * RUN_LINES};
    }
    const bool repeats = second_input_repeats(plan->work, layout);
    if (fastest >= RECTANGLE_WIDTH &&
        (repeats || pair_with_transposed_axis(layout, layout->row_axes))) {
        plan->strategy = ROW_IN_RECTANGLES;
        return (struct tile_size){1, repeats ? smaller(fastest, REPEATED_WIDTH) : RECTANGLE_WIDTH};
    }
    plan->strategy = FOLDED_ROWS;
    /* Each pass over a panel has a fixed cost, so it takes as many whole rows as fit a tile. */
    const ptrdiff_t rows = length <= PANEL_TERMS ? smaller(TILE_TERMS / length, most_rows) : 1;
    const ptrdiff_t in_place = smaller(fastest, rows == 1 ? TILE_TERMS : PANEL_TERMS);
    return (struct tile_size){rows, fastest >= LONG_AXIS ? in_place : PANEL_TERMS};
}

/* With only a few long rows, shortens the tiles so that they divide evenly among MANY_THREADS. A
 * tile stays a whole number of runs, so each run still adds up the same terms. */
static ptrdiff_t even_tile(const struct rows_plan *plan, ptrdiff_t terms) {
    const ptrdiff_t threads = MANY_THREADS / plan->panels.blocks;
    if (plan->strategy != FOLDED_ROWS || plan->layout->row_axes > 1 || terms != TILE_TERMS ||
        threads < 2) {
        return terms;
    }
    const ptrdiff_t tiles = round_up(divide_up(plan->length, terms), threads);
    const ptrdiff_t shorter =
        round_up(divide_up(plan->length, tiles), (ptrdiff_t)RUN_LINES * WIDEST_VECTOR);
    return (double)shorter * plan->work->nanoseconds >= SHARE_NANOSECONDS ? shorter : terms;
}

static ptrdiff_t count_segments(const struct rows_plan *plan, ptrdiff_t rows, ptrdiff_t terms) {
    const ptrdiff_t totals =
        2 * larger(plan->work->accumulators, 1) * round_up(rows, WIDEST_VECTOR);
    const ptrdiff_t most = smaller(SEGMENT_TOTALS / totals, MOST_SEGMENTS);
    const ptrdiff_t shortest = plan->layout->row_axes == 1 && rows == 1 ? terms : SEGMENT_TERMS;
    const ptrdiff_t worthwhile = divide_up(plan->length, divide_up(shortest, rows));
    const ptrdiff_t segments = smaller(smaller(worthwhile, plan->tiles), most);
    /* Each segment has a total for every row, to be cleared and joined. That is costly when the
     * rows are columns, as a panel then has many, so it gets fewer segments. */
    return plan->strategy == ROWS_AS_COLUMNS
               ? smaller(segments, larger(MANY_THREADS / plan->panels.blocks, MANY_THREADS / 4))
               : segments;
}

void plan_rows(const struct row_work *work, struct layout *layout, struct rows_plan *plan) {
    const int row_axes = layout->row_axes;
    plan->work = work;
    plan->layout = layout;
    plan->length = element_count(layout->axes, row_axes);
    const struct tile_size size = choose_strategy(layout, plan);
    const bool in_rectangles = plan->strategy == ROW_IN_RECTANGLES;
    plan->panels = tiling_of(layout, row_axes, layout->axis_count - row_axes, size.rows);
    plan->tasks = smaller(plan->panels.blocks, MOST_ROW_TASKS);
    const ptrdiff_t terms = plan->length > size.terms ? even_tile(plan, size.terms) : size.terms;
    plan->terms = tiling_of(layout, 0, in_rectangles ? 1 : row_axes, terms);
    plan->tiles = plan->terms.blocks;
    if (in_rectangles) {
        plan->lines =
            tiling_of(layout, 1, row_axes - 1, TILE_TERMS / terms / RUN_LINES * RUN_LINES);
        plan->tiles *= plan->lines.blocks;
    }
    plan->segments = plan->tiles > 1 ? count_segments(plan, size.rows, terms) : 1;
}

int threads_for_panels(const struct rows_plan *plan, int threads) {
    const double per_segment = (double)element_count(plan->layout->axes, plan->layout->axis_count) *
                               plan->work->nanoseconds /
                               (double)(plan->panels.blocks * plan->segments);
    const int most = (int)smaller(threads, plan->tasks);
    int best = most;
    double shortest = INFINITY;
    for (int leaders = most; leaders > 0 && plan->segments > 1; leaders--) {
        const int sharing = threads / leaders;
        /* Sharing a panel has a cost: handing out its segments, and waiting for them all. */
        const double per_panel = per_segment * (double)divide_up(plan->segments, sharing) +
                                 (sharing > 1 ? SHARE_NANOSECONDS : 0);
        const double time = per_panel * (double)divide_up(plan->tasks, leaders);
        if (time < shortest) {
            shortest = time;
            best = leaders;
        }
    }
    return best;
}
