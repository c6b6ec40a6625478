/* Holes are elements of a panel that a pass must leave out. The kernel gets a copy of each tile
 * with -inf punched in at those places.
 *
 * Holes are kept in bins by their position along the row, so that a tile need only look at those
 * near it. */
#pragma once

#include "engine/staging.h"

enum { HOLE_BINS = 256, NO_HOLE = -1 };

struct hole {
    int64_t position;
    int32_t row;  /* in the panel */
    int32_t next; /* index of the next hole in the same bin, or NO_HOLE */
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

/* Adds a hole in each row at positions[row], which is within the row, or negative for no hole. */
void holes_add(struct holes *holes, const int64_t *positions, ptrdiff_t rows);

/* The copy to punch: `positions` consecutive elements of every row of a panel. */
struct punched_tile {
    char *data;
    enum dtype type;
    ptrdiff_t first_position, positions;
    ptrdiff_t position_step, row_step; /* in bytes */
};

void punch_holes(const struct holes *holes, const struct punched_tile *tile);
