/* Runs column kernels over any layout, on the pool.
 *
 * A row is the set of terms that reduce to one value. Rows are taken in panels, and an operator
 * makes one or more passes over each panel. Short rows, and rows that lie side by side in memory,
 * are the kernel's columns. Any other row is folded into COLUMN_GROUP columns of its own or, if an
 * input is transposed or repeats, taken in rectangles. Long rows are cut into segments that threads
 * can share. All of this follows from shape and strides, and partial results join in a fixed order,
 * so the thread count cannot change a bit. */
#pragma once

#include "runtime/staging.h"

enum {
    PANEL_ROWS = 1024,
    PANEL_TOTALS = 2 * LOGITS_SUMS,
    MOST_PANEL_GROUPS = 256,
};

struct reduction {
    struct layout *layout; /* its reduced axes may be reordered */
    enum dtype storage;
    int inputs;         /* operands [0, inputs) are read by every pass */
    int mask;           /* the input that kernels read as bytes, or NO_MASK */
    double nanoseconds; /* a rough cost per term, of all passes together */

    /* Set by reduction_plan. */
    bool rows_are_columns;
    struct tiling terms, rows;
    struct tiling stack; /* further reduced axes, if `stacked` */
    bool stacked;        /* a tile is a rectangle of one row's terms */
    ptrdiff_t tiles;     /* in a panel */
    ptrdiff_t segments;
    ptrdiff_t groups; /* of consecutive panels; at most MOST_PANEL_GROUPS */
};

struct panel {
    const struct reduction *reduction;
    struct block rows;
    ptrdiff_t pitch; /* the number of rows, rounded up to COLUMN_GROUP */

    /* Inputs that fit one tile are staged once for all passes. */
    bool staged;
    struct lines inputs[COLUMN_OPERANDS];

    /* Indexed [k * pitch + row]. */
    double parameters[ROW_PARAMETERS * PANEL_ROWS];
    double totals[PANEL_TOTALS * PANEL_ROWS];
    uint8_t wanted[PANEL_ROWS];
    double spare[PANEL_ROWS];
};

struct pass {
    column_kernel *kernel;
    const void *options;
    int parameters;
    int sums;     /* sum k of a row ends in totals[2 * k * pitch + row] */
    int maxima;   /* maximum k ends in totals[k * pitch + row]; a pass has one kind or the other */
    int outputs;  /* operands after the inputs that the kernel writes */
    bool rereads; /* an earlier pass has just read the panel */
    const uint8_t *wanted; /* if not NULL, a row with a 0 here may be skipped */
};

/* Groups are visited by one thread each, in order. */
typedef void panel_visitor(void *context, struct panel *panel, ptrdiff_t group);

void reduction_plan(struct reduction *reduction);

/* False, with nothing visited, if there is no memory for scratch. */
bool reduction_run(const struct reduction *reduction, panel_visitor *visit, void *context);

void panel_pass(struct panel *panel, const struct pass *pass);

/* For operands that have one element per row. */
void panel_read(struct panel *panel, int operand, enum dtype as, void *values);
void panel_write(struct panel *panel, int operand, double *values);
