/* One pass of a column kernel over one panel. */
#include "runtime/pass.h"

#include "runtime/pool.h"
#include "runtime/total.h"

#include <string.h>

enum { PREFETCH_BYTES = 2048, CACHED_PANEL_BYTES = 1 << 20 };

struct pass_job {
    struct panel *panel;
    const struct pass *pass;
    double *segment_totals;
};

static inline ptrdiff_t total_slots(const struct pass *pass) {
    return 2 * pass->sums + pass->maxima;
}

static inline void clear_totals(const struct pass *pass, double *totals, ptrdiff_t pitch) {
    const double start = pass->maxima ? -INFINITY : 0;
    for (ptrdiff_t i = 0; i < total_slots(pass) * pitch; i++) {
        totals[i] = start;
    }
}

/* Joins the totals of `count` rows into those of others. Totals of float32 runs have so many spare
 * digits that they need no low part. */
INLINE void join_totals(const struct pass *pass, enum dtype storage, double *restrict to,
                        ptrdiff_t to_pitch, const double *restrict from, ptrdiff_t from_pitch,
                        ptrdiff_t count) {
    for (int k = 0; k < pass->maxima; k++, to += to_pitch, from += from_pitch) {
        for (ptrdiff_t i = 0; i < count; i++) {
            to[i] = from[i] > to[i] ? from[i] : to[i];
        }
    }
    for (int k = 0; k < pass->sums; k++, to += 2 * to_pitch, from += 2 * from_pitch) {
        if (storage != DTYPE_FLOAT64) {
            for (ptrdiff_t i = 0; i < count; i++) {
                to[i] += from[i];
            }
            continue;
        }
        for (ptrdiff_t i = 0; i < count; i++) {
            const struct total sum = total_plus((struct total){to[i], to[to_pitch + i]},
                                                (struct total){from[i], from[from_pitch + i]});
            to[i] = sum.high;
            to[to_pitch + i] = sum.low;
        }
    }
}

/* Joins the totals of a call whose columns are all parts of one row into that row's. */
INLINE void join_columns(const struct pass *pass, const struct column_call *call,
                         double *row_totals, ptrdiff_t row_pitch) {
    const ptrdiff_t pitch = call->pitch;
    double *totals = call->totals;
    for (ptrdiff_t column = COLUMN_GROUP; column < pitch; column += COLUMN_GROUP) {
        join_totals(pass, call->storage, totals, pitch, totals + column, pitch, COLUMN_GROUP);
    }
#pragma GCC unroll 4
    for (ptrdiff_t half = COLUMN_GROUP / 2; half > 0; half /= 2) {
        join_totals(pass, call->storage, totals, pitch, totals + half, pitch, half);
    }
    join_totals(pass, call->storage, row_totals, row_pitch, totals, pitch, 1);
}

/* Runs the kernel on one row's line of the tile, folded into COLUMN_GROUP columns. */
static void fold_row(const struct pass_job *job, const struct column_call *tile, ptrdiff_t row) {
    const struct pass *pass = job->pass;
    double parameters[ROW_PARAMETERS][COLUMN_GROUP];
    double totals[PANEL_TOTALS * COLUMN_GROUP];
    for (int k = 0; k < pass->parameters; k++) {
        for (int column = 0; column < COLUMN_GROUP; column++) {
            parameters[k][column] = tile->parameters[k * tile->pitch + row];
        }
    }
    clear_totals(pass, totals, COLUMN_GROUP);
    struct column_call call = {.storage = tile->storage,
                               .options = tile->options,
                               .ahead = {tile->ahead[0], tile->ahead[1]},
                               .width = COLUMN_GROUP,
                               .depth = tile->width / COLUMN_GROUP,
                               .extra = tile->width % COLUMN_GROUP,
                               .pitch = COLUMN_GROUP,
                               .parameters = parameters[0],
                               .totals = totals};
    for (int i = 0; i < COLUMN_OPERANDS; i++) {
        if (tile->data[i]) {
            call.data[i] = tile->data[i] + row * tile->step[i];
            call.step[i] = COLUMN_GROUP *
                           dtype_size(operand_type(call.storage, job->panel->reduction->mask, i));
        }
    }
    pass->kernel(&call);
    join_columns(pass, &call, tile->totals + row, tile->pitch);
}

static ptrdiff_t prefetch_distance(const struct pass_job *job, int input, ptrdiff_t step) {
    const struct reduction *reduction = job->panel->reduction;
    if (reduction->rows_are_columns) {
        return RUN_LINES * step;
    }
    /* While a pass computes on rows that are in the cache, the next panel's can be on their way. */
    const ptrdiff_t next_panel = job->panel->rows.count * reduction->rows.axes[0].stride[input];
    const bool fits = next_panel > PREFETCH_BYTES && next_panel <= CACHED_PANEL_BYTES;
    return job->pass->rereads && fits ? next_panel : PREFETCH_BYTES;
}

/* Member by member, because zeroing the whole first would be a tenth of a tiny call. */
INLINE void start_call(struct column_call *call, const struct pass_job *job, ptrdiff_t width,
                       ptrdiff_t depth, double *totals) {
    call->storage = job->panel->reduction->storage;
    call->options = job->pass->options;
    for (int i = 0; i < COLUMN_OPERANDS; i++) {
        call->data[i] = NULL;
        call->step[i] = 0;
    }
    call->width = width;
    call->depth = depth;
    call->extra = 0;
    call->pitch = job->panel->pitch;
    call->parameters = job->panel->parameters;
    call->totals = totals;
}

static void run_tile(const struct pass_job *job, ptrdiff_t index, double *totals) {
    struct panel *panel = job->panel;
    const struct pass *pass = job->pass;
    const struct reduction *reduction = panel->reduction;
    const struct operand *operands = reduction->layout->operands;
    const bool across = reduction->rows_are_columns;
    struct block terms;
    tiling_block(&reduction->terms, index, &terms);
    const struct tile tile = {reduction->layout, across ? &panel->rows : &terms,
                              across ? &terms : &panel->rows};
    struct tile_scratch *scratch = thread_tiles();
    char *spare = (char *)scratch->spare;
    struct column_call call;
    start_call(&call, job, tile.line->count, tile.lines->count, totals);

    const int used = reduction->inputs + pass->outputs;
    const bool only_tile = reduction->tiles == 1;
    for (int i = 0; i < used; i++) {
        if (!operands[i].data) {
            continue;
        }
        char *buffer = (char *)scratch->buffers[i];
        struct lines lines;
        if (i >= reduction->inputs) {
            lines = stage_output(&tile, i, call.storage, buffer);
        } else if (panel->staged) {
            lines = panel->inputs[i];
        } else {
            lines = stage_input(&tile, i, operand_type(call.storage, reduction->mask, i), buffer,
                                spare);
        }
        if (only_tile) {
            panel->inputs[i] = lines;
        }
        call.data[i] = lines.data;
        call.step[i] = lines.step;
    }
    for (int i = 0; i < 2; i++) {
        call.ahead[i] = prefetch_distance(job, i, call.step[i]);
    }
    if (only_tile) {
        panel->staged = true;
    }

    if (across) {
        pass->kernel(&call);
    } else {
        for (ptrdiff_t row = 0; row < panel->rows.count; row++) {
            if (!pass->wanted || pass->wanted[row]) {
                fold_row(job, &call, row);
            }
        }
    }
    for (int i = reduction->inputs; i < used; i++) {
        if (operands[i].data) {
            commit_output(&tile, i, call.storage, (char *)scratch->buffers[i], spare);
        }
    }
}

/* Sums the columns of a rectangle of the panel's one row. Only passes with no outputs or parameters
 * have several reduced axes. */
static void run_stacked_tile(const struct pass_job *job, ptrdiff_t index, double *totals) {
    const struct panel *panel = job->panel;
    const struct reduction *reduction = panel->reduction;
    struct block line;
    struct block lines;
    tiling_block(&reduction->terms, index / reduction->stack.blocks, &line);
    tiling_block(&reduction->stack, index % reduction->stack.blocks, &lines);
    const struct tile tile = {reduction->layout, &line, &lines};
    struct tile_scratch *scratch = thread_tiles();
    struct column_call call;
    start_call(&call, job, line.count, lines.count, scratch->spare);
    for (int i = 0; i < reduction->inputs; i++) {
        lines.offset[i] += panel->rows.offset[i];
        const struct lines staged =
            stage_padded_input(&tile, i, operand_type(call.storage, reduction->mask, i),
                               (char *)scratch->buffers[i], (char *)scratch->spare);
        call.data[i] = staged.data;
        call.step[i] = staged.step;
    }
    for (int i = 0; i < 2; i++) {
        call.ahead[i] = RUN_LINES * call.step[i];
    }
    call.pitch = round_up(line.count, COLUMN_GROUP);
    clear_totals(job->pass, call.totals, call.pitch);
    job->pass->kernel(&call);
    /* Spare lanes have left copies there. */
    for (ptrdiff_t slot = 0; slot < total_slots(job->pass); slot++) {
        memset(call.totals + slot * call.pitch + call.width, 0,
               (call.pitch - call.width) * sizeof(double));
    }
    join_columns(job->pass, &call, totals, panel->pitch);
}

static double *totals_of_segment(const struct pass_job *job, ptrdiff_t segment) {
    return segment == 0
               ? job->panel->totals
               : job->segment_totals + segment * total_slots(job->pass) * job->panel->pitch;
}

static void run_segment(void *context, ptrdiff_t segment) {
    const struct pass_job *job = context;
    const struct reduction *reduction = job->panel->reduction;
    const ptrdiff_t blocks = reduction->tiles;
    const ptrdiff_t end = share_start(blocks, reduction->segments, segment + 1);
    double *totals = totals_of_segment(job, segment);
    clear_totals(job->pass, totals, job->panel->pitch);
    for (ptrdiff_t index = share_start(blocks, reduction->segments, segment); index < end;
         index++) {
        (reduction->stacked ? run_stacked_tile : run_tile)(job, index, totals);
    }
}

void panel_pass(struct panel *panel, const struct pass *pass) {
    const struct reduction *reduction = panel->reduction;
    const ptrdiff_t rows = panel->rows.count;
    const ptrdiff_t pitch = panel->pitch;
    struct pass_job job = {panel, pass, NULL};
    if (reduction->segments == 1) {
        run_segment(&job, 0);
    } else {
        const ptrdiff_t length =
            element_count(reduction->layout->axes, reduction->layout->reduced_axes);
        job.segment_totals = thread_rows()->segment_totals;
        pool_run(run_segment, &job, reduction->segments,
                 (double)(rows * length) * reduction->nanoseconds);
    }
    for (ptrdiff_t segment = 1; segment < reduction->segments; segment++) {
        join_totals(pass, reduction->storage, panel->totals, pitch,
                    totals_of_segment(&job, segment), pitch, rows);
    }
    for (ptrdiff_t k = 0; k < pass->sums && reduction->storage == DTYPE_FLOAT64; k++) {
        double *high = panel->totals + 2 * k * pitch;
        for (ptrdiff_t row = 0; row < rows; row++) {
            high[row] = total_value((struct total){high[row], high[pitch + row]});
        }
    }
}
