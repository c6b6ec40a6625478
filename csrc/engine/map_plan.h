/* How an elementwise call is cut into tasks. Used by map.c only. */
#pragma once

#include "engine/map.h"
#include "engine/scratch.h"
#include "engine/tiling.h"

/* One half of the scratch's `tiles` holds the staged operands. The other is staging's `spare`. */
enum { MAP_BUFFER_BYTES = SCRATCH_TILE_BYTES / 2 };

struct map_plan {
    ptrdiff_t tasks;
    double nanoseconds; /* a rough cost of the whole */
    bool streams;       /* the result is better written past the caches */
    bool memoises;      /* the last input is the same in every line of a tile */
    unsigned constant;  /* as in a map_call, but the value may change from line to line */

    /* A call with a single axis and nothing to stage is not tiled: each task is `range` elements of
     * it. Otherwise a tile is one block of `line` by one block of `lines`. */
    bool tiled;
    ptrdiff_t range;
    struct tiling line, lines;
};

/* May reorder and reverse the layout's axes. */
void plan_map(const struct map *map, struct layout *layout, struct map_plan *plan);
