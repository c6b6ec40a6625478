/* The row driver: runs column kernels over any layout, on the pool.
 *
 * A row is the set of elements, called terms, that reduce to one value. A panel is a group of rows
 * that are worked on together. An operator makes one or more passes over a panel, each with one
 * kernel. A pass goes tile by tile, and consecutive tiles form segments, which threads can share.
 * All cuts follow from shape and strides, and partial results join in a fixed order, so the thread
 * count cannot change a bit of the result. docs/architecture.md has a picture. */
#pragma once

#include "engine/holes.h"
#include "engine/kernel_calls.h"
#include "engine/scratch.h"
#include "engine/staging.h"
#include "engine/total.h"

enum { PANEL_ROWS = 1024 };

struct panel;

/* Makes an operator's passes over one panel, and uses their results. */
typedef void panel_visitor(const void *context, struct panel *panel);

/* What an operator asks for. The layout's first operands, up to COLUMN_OPERANDS of them, have an
 * element for each term. Any later ones have an element for each row. */
struct row_work {
    panel_visitor *visit;
    const void *context;
    enum dtype storage;
    int inputs;       /* the first this many operands; their strides decide how rows are walked */
    int mask;         /* the input that kernels read as bytes, or NO_MASK */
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

    /* These five are for the visitor to use. The first two are laid out as in a column_call, with a
     * column for each row. */
    double parameters[MOST_PARAMETERS * PANEL_ROWS];
    double totals[2 * MOST_ACCUMULATORS * PANEL_ROWS];
    double values[PANEL_ROWS];
    int64_t labels[PANEL_ROWS];
    uint8_t wanted[PANEL_ROWS];

    /* The rest is the driver's. */
    const struct rows_plan *plan;
    struct scratch *scratch;
    struct rows_total *total;
    /* A panel that is a single tile stages each input once for all passes. Bit i says that
     * inputs[i] is ready. */
    unsigned staged;
    struct lines inputs[COLUMN_OPERANDS];
    bool has_holes; /* inputs[0] has had its holes punched */
    double spare[PANEL_ROWS];
    ptrdiff_t offsets[PANEL_ROWS];
};

/* A pass applies one kernel to every term of a panel's rows. A row that spans several axes can only
 * be summed, with no parameters and nothing written. */
struct pass {
    column_kernel *kernel;
    const void *options;
    unsigned reads, writes; /* bit i stands for operand i; absent operands are ignored */
    int parameters;         /* how many of the panel's parameters the kernel uses */
    int first_parameter;    /* the one that the kernel sees as parameter 0 */
    enum accumulator accumulators[MOST_ACCUMULATORS];
    /* Prefetch the next panel. For a slow pass over rows that an earlier one left in the cache. */
    bool fetches_next;
    const uint8_t *wanted; /* if not NULL, a row with a 0 here may be skipped */
    /* The kernel sees operands 0 and 1 exchanged, and likewise 2 and 3. `reads` and `writes` use
     * the kernel's numbering. */
    bool swapped;
    /* If not NULL, elements of operand 0 that the kernel sees as -inf. If the panel is a single
     * tile, later passes over it see them so too. */
    const struct holes *holes;
};

void panel_pass(struct panel *panel, const struct pass *pass);

/* Each row's result of the last pass. For a FIRST_MAXIMUM, the positions are `pitch` further on. */
static inline double *panel_totals(struct panel *panel, ptrdiff_t accumulator) {
    return panel->totals + 2 * accumulator * panel->pitch;
}

static inline double *panel_parameters(struct panel *panel, ptrdiff_t parameter) {
    return panel->parameters + parameter * panel->pitch;
}

const struct layout *panel_layout(const struct panel *panel);

/* For operands that have one element per row. panel_read is false if the operand is absent. */
bool panel_read(struct panel *panel, int operand, enum dtype as, void *values);
void panel_write(struct panel *panel, int operand, double *values);

/* Chosen positions in each row of a panel: pick j of row i is at [j * rows + i]. A position must
 * lie within its row, or be negative, in which case it reads as 0 and is not written. */
struct picks {
    const int64_t *positions;
    ptrdiff_t per_row;
    ptrdiff_t *spare; /* room for an offset per pick; the panel's `offsets` fit one per row */
};

/* Read and write the picked elements of an operand that has one element per term. `values` is laid
 * out like `positions`. */
void panel_pick(struct panel *panel, int operand, struct picks picks, double *values);
void panel_place(struct panel *panel, int operand, struct picks picks, const double *values);

/* Adds a value for each row to the sum that rows_run returns, and `count` to its count. */
void panel_add_to_total(struct panel *panel, const double *values, ptrdiff_t count);
