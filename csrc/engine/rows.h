/* The row driver: runs column kernels over any layout, on the pool.
 *
 * A row is the set of terms that reduce to one value. Rows are taken in panels, and an operator
 * makes one or more passes over each panel. Long rows are cut into segments that threads can share.
 * All cuts follow from shape and strides, and partial results join in a fixed order, so the thread
 * count cannot change a bit. docs/architecture.md has a picture. */
#pragma once

#include "engine/holes.h"
#include "engine/kernel_calls.h"
#include "engine/scratch.h"
#include "engine/staging.h"
#include "engine/total.h"

enum { PANEL_ROWS = 1024 };

/* Rows up to this long are transposed, so that each is a column: folding one would leave too many
 * lanes idle. Work of several passes transposes once but folds for each, so its limit is higher. */
enum { SHORT_ROW = 48, SHORT_ROW_OF_SEVERAL_PASSES = 192 };

struct panel;

/* Makes an operator's passes over one panel, and uses their results. */
typedef void panel_visitor(const void *context, struct panel *panel);

/* What an operator asks for. The layout's first operands, up to COLUMN_OPERANDS of them, have an
 * element for each term. Any later ones have an element for each row. */
struct row_work {
    panel_visitor *visit;
    const void *context;
    enum dtype storage;
    int inputs;       /* the first operands, whose strides decide how rows are walked */
    int mask;         /* the one among them that kernels read as bytes, or NO_MASK */
    int accumulators; /* the most that any pass has */
    bool several_passes;
    double nanoseconds;  /* a rough cost per term, of all passes together */
    ptrdiff_t most_rows; /* in a panel; 0 for as many as suit the driver */
};

/* What the visitors have given to panel_add_to_total. */
struct rows_total {
    struct total sum;
    ptrdiff_t count;
};

/* Visits every panel of the scratch's layout, whose row axes it may reorder. */
struct rows_total rows_run(const struct row_work *work, struct scratch *scratch);

struct panel {
    struct block rows;
    ptrdiff_t pitch; /* the number of rows, rounded up to WIDEST_VECTOR */

    /* These five are the visitor's. The first two are laid out as in a column_call. */
    double parameters[MOST_PARAMETERS * PANEL_ROWS];
    double totals[2 * MOST_ACCUMULATORS * PANEL_ROWS];
    double values[PANEL_ROWS];
    int64_t labels[PANEL_ROWS];
    uint8_t wanted[PANEL_ROWS];

    /* The rest is the driver's. */
    const struct rows_plan *plan;
    struct scratch *scratch;
    struct rows_total *total;
    unsigned staged; /* inputs that fit one tile are staged once for all passes, into `inputs` */
    struct lines inputs[COLUMN_OPERANDS];
    bool has_holes; /* in the first of those */
    double spare[PANEL_ROWS];
    ptrdiff_t offsets[PANEL_ROWS];
};

/* One run of a kernel over every term of a panel's rows. A row that spans several axes can only be
 * summed, with no parameters and nothing written. */
struct pass {
    column_kernel *kernel;
    const void *options;
    unsigned reads, writes; /* bit i stands for operand i; absent ones are passed over */
    int parameters;         /* how many of the panel's the kernel uses */
    int first_parameter;    /* which of the panel's it sees as its first */
    enum accumulator accumulators[MOST_ACCUMULATORS];
    bool
        fetches_next; /* it rereads the panel, and is slow enough to fetch the next one meanwhile */
    const uint8_t *wanted; /* if not NULL, a row with a 0 here may be skipped */
    /* The kernel sees operands 0 and 1 in each other's place, and so 2 and 3. `reads` and `writes`
     * count them as it sees them. */
    bool swapped;
    /* If not NULL, those of operand 0. If the panel is one tile, later passes over it see them
     * too. */
    const struct holes *holes;
};

void panel_pass(struct panel *panel, const struct pass *pass);

/* Each row's result of the last pass. The positions of a FIRST_MAXIMUM follow `pitch` later. */
static inline double *panel_totals(struct panel *panel, ptrdiff_t accumulator) {
    return panel->totals + 2 * accumulator * panel->pitch;
}

static inline double *panel_parameters(struct panel *panel, ptrdiff_t parameter) {
    return panel->parameters + parameter * panel->pitch;
}

const struct layout *panel_layout(const struct panel *panel);

/* For operands that have one element per row. The first is false if the operand is absent. */
bool panel_read(struct panel *panel, int operand, enum dtype as, void *values);
void panel_write(struct panel *panel, int operand, double *values);

/* Some positions in each row of a panel: number j of row i is at [j * rows + i]. Each lies within
 * its row, or else is negative, and then is passed over and reads as 0. */
struct picks {
    const int64_t *positions;
    ptrdiff_t per_row;
    ptrdiff_t *spare; /* as large; with one position per row, it may be the panel's `offsets` */
};

/* For operands that have one element per term. `values` are laid out as the positions are. */
void panel_pick(struct panel *panel, int operand, struct picks picks, double *values);
void panel_place(struct panel *panel, int operand, struct picks picks, const double *values);

/* Adds a value for each row, of which `count` are to be counted, to what rows_run returns. */
void panel_add_to_total(struct panel *panel, const double *values, ptrdiff_t count);
