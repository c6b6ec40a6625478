/* Elements of a panel that a pass must leave out. It sees -inf in their place.
 *
 * They are filed in bins by their position along the row, so that a tile looks only at those
 * near it. */
#pragma once

#include "engine/staging.h"

enum { HOLE_BINS = 256, NO_HOLE = -1 };

struct hole {
    int64_t position;
    int32_t row;  /* in the panel */
    int32_t next; /* in the same bin */
};

struct holes {
    struct hole *items;
    ptrdiff_t row_length;
    int32_t count;
    int shift; /* turns a position into its bin */
    int32_t first[HOLE_BINS];
};

/* `items` has room for all that will be added. */
void holes_begin(struct holes *holes, struct hole *items, ptrdiff_t row_length);

/* Adds one hole for each row whose position is not negative. It must lie within the row. */
void holes_add(struct holes *holes, const int64_t *positions, ptrdiff_t rows);

/* A copy of some positions of every row of a panel. */
struct punched_tile {
    char *data;
    enum dtype type;
    ptrdiff_t first_position, positions;
    ptrdiff_t position_step, row_step; /* in bytes */
};

void punch_holes(const struct holes *holes, const struct punched_tile *tile);
