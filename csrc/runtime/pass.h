/* How a reduction uses a thread's scratch. Shared by reduction.c and pass.c only. */
#pragma once

#include "runtime/reduction.h"
#include "runtime/scratch.h"

enum {
    TILE_TERMS = 8192,
    PADDED_TILE_TERMS = TILE_TERMS + TILE_TERMS / MOST_PADDING_RATIO,
    SEGMENT_ROWS = 8192, /* segments times pitch */
};

struct row_scratch {
    struct panel panel;
    double segment_totals[PANEL_TOTALS * SEGMENT_ROWS];
};

struct tile_scratch {
    double buffers[COLUMN_OPERANDS][PADDED_TILE_TERMS];
    double spare[PADDED_TILE_TERMS];
};

_Static_assert(sizeof(struct row_scratch) <= SCRATCH_ROW_BYTES, "rows must fit the scratch");
_Static_assert(sizeof(struct tile_scratch) <= SCRATCH_TILE_BYTES, "tiles must fit the scratch");

static inline struct row_scratch *thread_rows(void) {
    return (struct row_scratch *)thread_scratch()->rows;
}

static inline struct tile_scratch *thread_tiles(void) {
    return (struct tile_scratch *)thread_scratch()->tiles;
}
