/* One pass of a column kernel over one panel. */
#include "engine/accumulators.h"
#include "engine/copy.h"
#include "engine/pool.h"
#include "engine/rows_packing.h"
#include "engine/watch.h"

enum { PREFETCH_BYTES = 2048, CACHED_PANEL_BYTES = 1 << 20 };

struct pass_job {
    struct panel *panel;
    const struct pass *pass;
    const struct rows_plan *plan;
    unsigned reads, writes; /* in the layout's numbering, without absent operands */
    struct packing packing;
};

static bool has_operand(unsigned operands, int operand) { return (operands >> operand & 1) != 0; }

static enum dtype type_for_kernel(const struct pass_job *job, int operand) {
    return operand_type(job->plan->work->storage, job->plan->work->mask, operand);
}

/* Joins the totals of a call whose columns are all parts of one row into that row's. */
INLINE void join_columns(const struct pass *pass, const struct column_call *call,
                         double *row_totals, ptrdiff_t row_pitch) {
    const ptrdiff_t pitch = call->pitch;
    double *totals = call->totals;
    for (ptrdiff_t column = WIDEST_VECTOR; column < pitch; column += WIDEST_VECTOR) {
        join_totals(pass, call->storage, totals, pitch, totals + column, pitch, WIDEST_VECTOR);
    }
    fold_totals(pass, call->storage, row_totals, row_pitch, totals, pitch);
}

/* Each line of the tile is a part of a different row. Folds each in turn into WIDEST_VECTOR
 * columns, runs the kernel on those, and joins their totals into the row's. */
static void fold_rows(const struct pass_job *job, const struct column_call *tile) {
    const struct pass *pass = job->pass;
    double parameters[MOST_PARAMETERS][WIDEST_VECTOR];
    double totals[2 * MOST_ACCUMULATORS * WIDEST_VECTOR];
    struct column_call call = *tile;
    call.width = call.pitch = WIDEST_VECTOR;
    call.depth = tile->width / WIDEST_VECTOR;
    call.extra = tile->width % WIDEST_VECTOR;
    call.parameters = parameters[0];
    call.totals = totals;
    call.folded = true;
    for (int i = 0; i < COLUMN_OPERANDS; i++) {
        call.step[i] = WIDEST_VECTOR * dtype_size(type_for_kernel(job, i));
    }
    for (ptrdiff_t row = 0; row < tile->depth; row++) {
        if (pass->wanted && !pass->wanted[row]) {
            continue;
        }
        for (int k = 0; k < pass->parameters; k++) {
            for (int column = 0; column < WIDEST_VECTOR; column++) {
                parameters[k][column] = tile->parameters[k * tile->pitch + row];
            }
        }
        for (int i = 0; i < COLUMN_OPERANDS; i++) {
            call.data[i] = tile->data[i] ? tile->data[i] + row * tile->step[i] : NULL;
        }
        clear_totals(pass, call.storage, totals, WIDEST_VECTOR);
        pass->kernel(&call);
        join_columns(pass, &call, tile->totals + row, tile->pitch);
    }
}

/* How far beyond its loads from `lines` a kernel should prefetch. */
static ptrdiff_t prefetch_distance(const struct pass_job *job, int input, struct lines lines) {
    const struct rows_plan *plan = job->plan;
    const struct block *rows = &job->panel->rows;
    /* A pass over rows that are already in the cache can prefetch the next panel instead. */
    const ptrdiff_t next_panel = rows->count * plan->panels.axes[0].stride[input];
    const bool fetches_next =
        job->pass->fetches_next && next_panel > PREFETCH_BYTES && next_panel <= CACHED_PANEL_BYTES;
    if (plan->strategy == FOLDED_ROWS) {
        return fetches_next ? next_panel : PREFETCH_BYTES;
    }
    if (fetches_next && plan->tiles == 1) {
        /* `lines` may be a transposed copy, but the next panel is still in the caller's array. */
        const char *panel = plan->layout->operands[input].data + rows->offset[input];
        return next_panel + (ptrdiff_t)((uintptr_t)panel - (uintptr_t)lines.data);
    }
    return RUN_LINES * lines.step;
}

/* Sets members one by one: an initialiser would zero the whole struct first, which would be a tenth
 * of a tiny call's time. */
INLINE void start_call(struct column_call *call, const struct pass_job *job,
                       const struct tile *tile, double *totals) {
    call->storage = job->plan->work->storage;
    call->options = job->pass->options;
    call->width = tile->line->count;
    call->depth = tile->lines->count;
    call->extra = call->first_position = 0;
    call->pitch = job->panel->pitch;
    call->parameters = panel_parameters(job->panel, job->pass->first_parameter);
    call->totals = totals;
    call->folded = false;
}

INLINE void set_operand(struct column_call *call, const struct pass_job *job, int operand,
                        struct lines lines) {
    const int seen_as = operand ^ job->pass->swapped;
    call->data[seen_as] = lines.data;
    call->step[seen_as] = lines.step;
    call->ahead[seen_as] = lines.data ? prefetch_distance(job, operand, lines) : 0;
}

/* Gives the kernel a copy of its first input, with the pass's holes in it. */
static void make_holes(const struct pass_job *job, struct column_call *call, char *buffer) {
    const bool folded = job->plan->strategy == FOLDED_ROWS;
    const ptrdiff_t size = dtype_size(call->storage);
    const ptrdiff_t step = call->width * size;
    if (call->data[0] != buffer) {
        for (ptrdiff_t line = 0; line < call->depth; line++) {
            const char *from = call->data[0] + line * call->step[0];
            if (!folded) {
                prefetch_bytes(from, step, call->ahead[0]);
            }
            memcpy(buffer + line * step, from, step);
        }
        /* The kernel reads the copy. For folded rows it also does the prefetching, which must still
         * aim at the caller's array; other rows were prefetched above. */
        call->ahead[0] += folded ? (ptrdiff_t)((uintptr_t)call->data[0] - (uintptr_t)buffer) : 0;
        call->data[0] = buffer;
        call->step[0] = step;
    }
    punch_holes(job->pass->holes,
                &(struct punched_tile){.data = buffer,
                                       .type = call->storage,
                                       .first_position = call->first_position,
                                       .positions = folded ? call->width : call->depth,
                                       .position_step = folded ? size : step,
                                       .row_step = folded ? step : size});
}

static struct lines stage_operand(const struct pass_job *job, const struct tile *tile, int operand,
                                  struct tile_scratch *scratch) {
    struct panel *panel = job->panel;
    char *buffer = (char *)scratch->buffers[operand];
    if (has_operand(job->writes, operand)) {
        return stage_output(tile, operand, type_for_kernel(job, operand), buffer);
    }
    if (!has_operand(job->reads, operand)) {
        return (struct lines){NULL, 0};
    }
    if (has_operand(panel->staged, operand)) {
        return panel->inputs[operand];
    }
    /* Operand 0 is the one that make_holes may be given, and that needs its lines end to end. */
    const struct lines lines = (operand == 0 ? stage_input : stage_loose_input)(
        tile, operand, type_for_kernel(job, operand), buffer, (char *)scratch->spare);
    if (job->plan->tiles == 1) {
        panel->staged |= 1U << operand;
        panel->inputs[operand] = lines;
    }
    return lines;
}

static void run_tile(const struct pass_job *job, ptrdiff_t index, double *totals,
                     struct tile_scratch *scratch) {
    const struct rows_plan *plan = job->plan;
    const struct block *rows = &job->panel->rows;
    const bool folded = plan->strategy == FOLDED_ROWS;
    struct block terms;
    tiling_block(&plan->terms, index, &terms);
    const struct tile tile = {plan->layout, folded ? &terms : rows, folded ? rows : &terms};
    struct column_call call;
    start_call(&call, job, &tile, totals);
    call.first_position = index * plan->terms.piece;
    for (int i = 0; i < COLUMN_OPERANDS; i++) {
        set_operand(&call, job, i, stage_operand(job, &tile, i, scratch));
    }
    if (job->pass->holes && !job->panel->has_holes) {
        make_holes(job, &call, (char *)scratch->buffers[0]);
        if (plan->tiles == 1) {
            job->panel->inputs[0] = (struct lines){call.data[0], call.step[0]};
            job->panel->has_holes = true;
        }
    }
    if (folded) {
        fold_rows(job, &call);
    } else if (job->packing.count != NOT_PACKED) {
        run_packed(job->pass, &job->packing, &call, scratch);
    } else {
        job->pass->kernel(&call);
    }
    for (int i = 0; job->writes >> i; i++) {
        if (has_operand(job->writes, i)) {
            commit_output(&tile, i, call.storage, (char *)scratch->buffers[i],
                          (char *)scratch->spare);
        }
    }
}

static void run_rectangle(const struct pass_job *job, ptrdiff_t index, double *totals,
                          struct tile_scratch *scratch) {
    const struct rows_plan *plan = job->plan;
    struct block line;
    struct block lines;
    tiling_block(&plan->terms, index / plan->lines.blocks, &line);
    tiling_block(&plan->lines, index % plan->lines.blocks, &lines);
    const struct tile tile = {plan->layout, &line, &lines};
    struct column_call call;
    start_call(&call, job, &tile, scratch->spare);
    for (int i = 0; i < COLUMN_OPERANDS; i++) {
        struct lines staged = {NULL, 0};
        if (has_operand(job->reads, i)) {
            lines.offset[i] += job->panel->rows.offset[i];
            staged = stage_loose_input(&tile, i, type_for_kernel(job, i),
                                       (char *)scratch->buffers[i], (char *)scratch->spare);
        }
        set_operand(&call, job, i, staged);
    }
    call.pitch = round_up(line.count, WIDEST_VECTOR);
    clear_totals(job->pass, call.storage, call.totals, call.pitch);
    job->pass->kernel(&call);
    /* A kernel pads a vector that reaches past the last column with copies of a real column. Their
     * sums are cleared, or that column would count more than once. */
    for (int slot = 0; slot < 2 * accumulator_count(job->pass); slot++) {
        memset(call.totals + slot * call.pitch + call.width, 0,
               (call.pitch - call.width) * sizeof(double));
    }
    join_columns(job->pass, &call, totals, job->panel->pitch);
}

static double *totals_of_segment(const struct pass_job *job, ptrdiff_t segment) {
    struct panel *panel = job->panel;
    return segment == 0 ? panel->totals
                        : rows_in(panel->scratch)->segment_totals +
                              segment * 2 * accumulator_count(job->pass) * panel->pitch;
}

static void run_segment(void *context, ptrdiff_t segment, struct scratch *scratch) {
    const struct pass_job *job = context;
    const struct rows_plan *plan = job->plan;
    const ptrdiff_t end = share_start(plan->tiles, plan->segments, segment + 1);
    double *totals = totals_of_segment(job, segment);
    clear_totals(job->pass, plan->work->storage, totals, job->panel->pitch);
    for (ptrdiff_t index = share_start(plan->tiles, plan->segments, segment);
         index < end && !is_stopped(scratch); index++) {
        (plan->strategy == ROW_IN_RECTANGLES ? run_rectangle : run_tile)(job, index, totals,
                                                                         tiles_in(scratch));
    }
}

static unsigned in_layout_order(const struct pass *pass, unsigned operands) {
    enum { EVEN = 0x5 };
    return pass->swapped ? (operands & EVEN) << 1 | (operands >> 1 & EVEN) : operands;
}

void panel_pass(struct panel *panel, const struct pass *pass) {
    const struct rows_plan *plan = panel->plan;
    const enum dtype storage = plan->work->storage;
    const ptrdiff_t rows = panel->rows.count;
    unsigned present = 0;
    for (int i = 0; i < smaller(COLUMN_OPERANDS, plan->layout->operand_count); i++) {
        present |= (unsigned)(plan->layout->operands[i].data != NULL) << i;
    }
    struct pass_job job; /* an initialiser would also zero the packing's long list of rows */
    job.panel = panel;
    job.pass = pass;
    job.plan = plan;
    job.reads = in_layout_order(pass, pass->reads) & present;
    job.writes = in_layout_order(pass, pass->writes) & present;
    plan_packing(panel, pass, &job.packing);
    if (plan->segments == 1) {
        run_segment(&job, 0, panel->scratch);
    } else {
        pool_run(panel->scratch, &(struct job){.task = run_segment,
                                               .context = &job,
                                               .tasks = plan->segments,
                                               .nanoseconds = (double)(rows * plan->length) *
                                                              plan->work->nanoseconds});
    }
    for (ptrdiff_t segment = 1; segment < plan->segments; segment++) {
        join_totals(pass, storage, panel->totals, panel->pitch, totals_of_segment(&job, segment),
                    panel->pitch, rows);
    }
    finish_totals(pass, storage, panel->totals, panel->pitch, rows);
}
