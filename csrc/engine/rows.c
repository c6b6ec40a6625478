/* Shares out the panels. rows_pass.c runs one pass over one of them. */
#include "engine/rows.h"

#include "engine/gather.h"
#include "engine/pool.h"
#include "engine/rows_plan.h"
#include "engine/watch.h"

struct rows_job {
    struct rows_plan plan;
    struct rows_total *totals; /* one for each task */
};

static void visit_panels(void *context, ptrdiff_t task, struct scratch *scratch) {
    const struct rows_job *job = context;
    const struct rows_plan *plan = &job->plan;
    struct rows_total total = {{0, 0}, 0};
    struct panel *panel = &rows_in(scratch)->panel;
    panel->plan = plan;
    panel->scratch = scratch;
    panel->total = &total;
    const ptrdiff_t end = share_start(plan->panels.blocks, plan->tasks, task + 1);
    for (ptrdiff_t index = share_start(plan->panels.blocks, plan->tasks, task);
         index < end && !is_stopped(scratch); index++) {
        tiling_block(&plan->panels, index, &panel->rows);
        panel->pitch = round_up(panel->rows.count, WIDEST_VECTOR);
        panel->staged = 0;
        panel->has_holes = false;
        plan->work->visit(plan->work->context, panel);
    }
    job->totals[task] = total;
    panel->total = NULL;
}

struct rows_total rows_run(const struct row_work *work, struct scratch *scratch) {
    struct layout *layout = &scratch->layout;
    struct rows_job job;
    plan_rows(work, layout, &job.plan);
    job.totals = rows_in(scratch)->task_totals;
    if (job.plan.tasks == 1) {
        visit_panels(&job, 0, scratch);
        return job.totals[0];
    }
    const double terms = (double)element_count(layout->axes, layout->axis_count);
    const int threads = threads_for_panels(&job.plan, ascend_ops_get_num_threads());
    pool_run(scratch,
             &(struct job){visit_panels, &job, job.plan.tasks, terms * work->nanoseconds, threads});
    struct rows_total total = {{0, 0}, 0};
    for (ptrdiff_t task = is_stopped(scratch) ? job.plan.tasks : 0; task < job.plan.tasks; task++) {
        total.sum = total_plus(total.sum, job.totals[task].sum);
        total.count += job.totals[task].count;
    }
    return total;
}

const struct layout *panel_layout(const struct panel *panel) { return panel->plan->layout; }

bool panel_read(struct panel *panel, int operand, enum dtype as, void *values) {
    const struct tile tile = {panel->plan->layout, &panel->rows, &UNIT_BLOCK};
    if (!tile.layout->operands[operand].data) {
        return false;
    }
    gather_input(&tile, operand, as, values, (char *)panel->spare);
    return true;
}

void panel_write(struct panel *panel, int operand, double *values) {
    if (is_stopped(panel->scratch)) {
        return; /* the values are not finished */
    }
    const struct tile tile = {panel->plan->layout, &panel->rows, &UNIT_BLOCK};
    scatter_output(&tile, operand, DTYPE_FLOAT64, (char *)values, (char *)panel->spare);
}

static const ptrdiff_t *offsets_of(struct panel *panel, int operand, struct picks picks) {
    const ptrdiff_t stride = panel->plan->layout->axes[0].stride[operand];
    const ptrdiff_t rows = panel->rows.count;
    block_offsets(&panel->rows, operand, panel->offsets);
    for (ptrdiff_t first = 0; first < picks.per_row * rows; first += rows) {
        for (ptrdiff_t row = 0; row < rows; row++) {
            const int64_t position = picks.positions[first + row];
            picks.spare[first + row] =
                position < 0 ? NOWHERE : panel->offsets[row] + position * stride;
        }
    }
    return picks.spare;
}

void panel_pick(struct panel *panel, int operand, struct picks picks, double *values) {
    gather_elements(&panel->plan->layout->operands[operand], offsets_of(panel, operand, picks),
                    picks.per_row * panel->rows.count, values);
}

void panel_place(struct panel *panel, int operand, struct picks picks, const double *values) {
    scatter_elements(&panel->plan->layout->operands[operand], offsets_of(panel, operand, picks),
                     picks.per_row * panel->rows.count, values);
}

void panel_add_to_total(struct panel *panel, const double *values, ptrdiff_t count) {
    struct total sum = panel->total->sum;
    for (ptrdiff_t row = 0; row < panel->rows.count; row++) {
        sum = total_plus(sum, (struct total){values[row], 0});
    }
    panel->total->sum = sum;
    panel->total->count += count;
}
