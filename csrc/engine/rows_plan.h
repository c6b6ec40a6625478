/* How the row driver cuts its work and lays out its scratch. For the driver's own files only. */
#pragma once

#include "engine/rows.h"

enum row_strategy {
    /* Each row is one column of the kernel's. For short rows, and those that lie side by side in
     * memory, as in a sum over the first axis of a matrix. */
    ROWS_AS_COLUMNS,
    /* A long row is folded: read as lines of WIDEST_VECTOR terms, whose columns are reduced
     * separately and then joined. */
    FOLDED_ROWS,
    /* A row over several axes, with an input that is transposed or broadcast, is cut into
     * rectangles whose columns are summed and then joined. */
    ROW_IN_RECTANGLES,
};

/* Rows up to this long are transposed, so that each is one column of the kernel's. Folding so short
 * a row would leave too many lanes idle. The limit is higher for several passes,
 * because rows are transposed once for all of them but folded anew for each. */
enum { SHORT_ROW = 48, SHORT_ROW_OF_SEVERAL_PASSES = 192 };

struct rows_plan {
    const struct row_work *work;
    const struct layout *layout;
    enum row_strategy strategy;
    struct tiling panels; /* cuts the rows into panels */
    struct tiling terms;  /* cuts a row into tiles */
    struct tiling lines;  /* for rectangles: `terms` cuts axis 0, and this the other row axes */
    ptrdiff_t length;     /* terms in a row */
    ptrdiff_t tiles;      /* in a panel */
    ptrdiff_t segments;   /* in a panel; each is consecutive tiles */
    ptrdiff_t tasks;      /* for the pool; each is consecutive panels */
};

void plan_rows(const struct row_work *work, struct layout *layout, struct rows_plan *plan);

/* How many threads should each take panels. The others help with those panels' segments. */
int threads_for_panels(const struct rows_plan *plan, int threads);

enum {
    TILE_TERMS = 8192,
    PADDED_TILE_TERMS = TILE_TERMS + TILE_TERMS / MOST_PADDING_RATIO,
    SEGMENT_TOTALS = 48 << 10, /* doubles of room for the totals of all a panel's segments */
    MOST_ROW_TASKS = 1024,
};

struct row_scratch {
    double segment_totals[SEGMENT_TOTALS];
    struct rows_total task_totals[MOST_ROW_TASKS];
    struct panel panel;
};

struct tile_scratch {
    double buffers[COLUMN_OPERANDS][PADDED_TILE_TERMS];
    double spare[PADDED_TILE_TERMS];
};

_Static_assert(sizeof(struct row_scratch) <= SCRATCH_ROW_BYTES, "rows must fit the scratch");
_Static_assert(sizeof(struct tile_scratch) <= SCRATCH_TILE_BYTES, "tiles must fit the scratch");

static inline struct row_scratch *rows_in(struct scratch *scratch) {
    return (struct row_scratch *)scratch->rows;
}

static inline struct tile_scratch *tiles_in(struct scratch *scratch) {
    return (struct tile_scratch *)scratch->tiles;
}
