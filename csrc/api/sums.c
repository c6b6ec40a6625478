#include "api/sums.h"

#include "api/elements.h"
#include "engine/rows.h"

#include <stdlib.h>

enum { FIRST, SECOND, OUT };

static void sum_panel(const void *context, struct panel *panel) {
    const struct sums *sums = context;
    panel_pass(panel,
               &(struct pass){
                   .kernel = engine_kernels(DTYPE_FLOAT64)->sums,
                   .options = &sums->summed,
                   .reads = 1 << FIRST | 1 << SECOND,
                   .accumulators = {SUM, sums->summed == SUMS_BY_GROUP ? SUM : NO_ACCUMULATOR}});
    for (int k = 0; k < 2; k++) {
        if (sums->out[k]) {
            panel_write(panel, OUT + k, panel_totals(panel, k));
        }
    }
}

void write_sums(struct call *call, const struct sums *sums) {
    const bool by_group = sums->summed == SUMS_BY_GROUP;
    struct layout *layout = &call->scratch->layout;
    layout_begin_rows(layout, sums->shape, sums->axes);
    layout_add(layout, sums->operands[FIRST], sums->first_lacks);
    layout_add(layout, sums->operands[SECOND], 0);
    layout_add(layout, sums->out[0], 0);
    layout_add(layout, sums->out[1], 0);
    layout_finish_rows(layout, OUT);
    rows_run(&(struct row_work){.visit = sum_panel,
                                .context = sums,
                                .storage = DTYPE_FLOAT64,
                                .inputs = sums->operands[SECOND] ? 2 : 1,
                                .mask = by_group ? SECOND : NO_MASK,
                                .accumulators = 1 + by_group,
                                .nanoseconds = 0.3},
             call->scratch);
}

/* The mask is counted at its own size: a padding mask is far smaller than the terms. */
static bool count_mask(struct call *call, struct divisors *divisors) {
    struct shape own = {call->shape.ndim, {0}};
    double repeats = 1;
    divisors->shape.ndim = own.ndim;
    for (int axis = 0; axis < own.ndim; axis++) {
        const bool counted = has_axis(call->counted, axis);
        own.sizes[axis] = own_size(mask_of(call), call->row_axis, &call->shape, axis);
        divisors->shape.sizes[axis] = counted ? 1 : own.sizes[axis];
        repeats *= counted && own.sizes[axis] == 1 ? (double)call->shape.sizes[axis] : 1;
    }
    const ptrdiff_t count = shape_size(&divisors->shape);
    if (count > 1) {
        divisors->array.ndim = own.ndim;
        if (!allocate_temporary(call, &divisors->array)) {
            return false;
        }
    }
    write_sums(call, &(struct sums){.summed = COUNT_OF_NONZEROS,
                                    .shape = &own,
                                    .axes = call->counted,
                                    .operands = {mask_of(call)},
                                    .first_lacks = call->row_axis,
                                    .out = {&divisors->array}});
    for (ptrdiff_t i = 0; i < count && !is_stopped(call->scratch); i++) {
        ((double *)divisors->array.data)[i] *= repeats;
    }
    return true;
}

bool find_divisors(struct call *call, struct divisors *divisors) {
    divisors->array = (ascend_ops_array){
        .data = &divisors->only, .dtype = ASCEND_OPS_FLOAT64, .shape = divisors->shape.sizes};
    divisors->only = (double)size_along(&call->shape, call->counted);
    if (call->is_mean && call->labels) {
        divisors->only = (double)call->labelled_rows;
        return true;
    }
    return !divides_by_mask(call) || size_along(&call->shape, ~call->row_axis) == 0 ||
           count_mask(call, divisors);
}

void free_divisors(struct divisors *divisors) {
    if (divisors->array.ndim > 0) {
        free(divisors->array.data);
    }
}

static bool copy_divisors(struct call *call, const ascend_ops_array *out) {
    struct divisors divisors;
    if (!find_divisors(call, &divisors)) {
        return false;
    }
    /* The axes that the result lacks have length 1 here, so dropping them moves no element. */
    int kept = 0;
    for (int axis = 0; axis < divisors.array.ndim; axis++) {
        if (!has_axis(call->result_lacks, axis)) {
            divisors.shape.sizes[kept++] = divisors.shape.sizes[axis];
        }
    }
    ascend_ops_array as_the_result = divisors.array;
    as_the_result.ndim = kept;
    copy_array(&as_the_result, out);
    free_divisors(&divisors);
    return true;
}

ascend_ops_status leave_undivided(ascend_ops_call *outer, const ascend_ops_array *divisors) {
    struct call *call = inside(outer);
    const struct argument *counted = call->labels ? call->labels : call->mask;
    if (check_runnable(outer) && begin_work(call, counted ? array_size(counted->array) : 0)) {
        end_work(call, (!call->labels || check_elements(call)) && copy_divisors(call, divisors));
        call->counted = 0;
        call->is_mean = false;
        call->result->dtype = ASCEND_OPS_FLOAT64;
    }
    return call->status;
}
