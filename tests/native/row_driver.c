/* The row driver with one input and a FIRST_MAXIMUM, in each way that it can walk rows. */
#include "engine/rows.h"

#include <stdio.h>
#include <stdlib.h>

enum { VALUES, POSITIONS };

static void first_maxima(const struct column_call *call) {
    for (ptrdiff_t line = 0; line <= call->depth; line++) {
        const double *values = (const double *)(call->data[VALUES] + line * call->step[VALUES]);
        for (ptrdiff_t i = 0; i < (line < call->depth ? call->width : call->extra); i++) {
            if (values[i] > call->totals[i]) {
                call->totals[i] = values[i];
                call->totals[call->pitch + i] = (double)position_in_row(call, line, i);
            }
        }
    }
}

static void visit(const void *context, struct panel *panel) {
    (void)context;
    panel_pass(panel, &(struct pass){.kernel = first_maxima,
                                     .reads = 1 << VALUES,
                                     .accumulators = {FIRST_MAXIMUM}});
    panel_write(panel, POSITIONS, panel_totals(panel, 0) + panel->pitch);
}

static int count_wrong_rows(ptrdiff_t rows, ptrdiff_t length, bool transposed) {
    const struct shape shape = {2, {rows, length}};
    const ptrdiff_t steps[] = {transposed ? 1 : length, transposed ? rows : 1};
    const ptrdiff_t strides[] = {steps[0] * sizeof(float), steps[1] * sizeof(float)};
    float *values = calloc(rows * length, sizeof *values);
    double *positions = malloc(rows * sizeof *positions);
    /* The maximum comes at a position of each row's own, and again at every seventh after it. */
    for (ptrdiff_t row = 0; row < rows; row++) {
        for (ptrdiff_t i = (row + 1) * 7919 % length; i < length; i += 7) {
            values[row * steps[0] + i * steps[1]] = 1;
        }
    }
    struct scratch *scratch = scratch_acquire();
    struct layout *layout = &scratch->layout;
    layout_begin_rows(layout, &shape, only_axis(1));
    layout_add(layout, &(ascend_ops_array){values, ASCEND_OPS_FLOAT32, 2, shape.sizes, strides, 0},
               0);
    layout_add(layout, &(ascend_ops_array){positions, ASCEND_OPS_FLOAT64, 1, shape.sizes, NULL, 0},
               only_axis(1));
    layout_finish(layout, MEMORY_ORDER);
    const struct row_work work = {
        .visit = visit, .storage = DTYPE_FLOAT64, .inputs = 1, .accumulators = 1, .nanoseconds = 1};
    rows_run(&work, scratch);
    scratch_release(scratch);
    int wrong = 0;
    for (ptrdiff_t row = 0; row < rows; row++) {
        wrong += positions[row] != (double)((row + 1) * 7919 % length);
    }
    free(values);
    free(positions);
    return wrong;
}

int main(void) {
    const ptrdiff_t shapes[][2] = {{3000, 5}, {100, 77}, {70, 9001}, {6, 50257}, {1, 300007}};
    int wrong = 0;
    ascend_ops_set_num_threads(5);
    for (size_t i = 0; i < 2 * sizeof shapes / sizeof *shapes; i++) {
        wrong += count_wrong_rows(shapes[i / 2][0], shapes[i / 2][1], i % 2);
    }
    printf("the row driver: %d rows wrong\n", wrong);
    return wrong > 0;
}
