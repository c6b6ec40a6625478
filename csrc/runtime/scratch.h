/* Working memory, one piece per thread. It is on the heap because a caller's stack may be tiny,
 * and only the pages that a call uses are ever touched. */
#pragma once

#include "runtime/layout.h"

enum { SCRATCH_TILE_BYTES = 640 << 10, SCRATCH_ROW_BYTES = 512 << 10 };

struct scratch {
    _Alignas(CACHE_LINE) char tiles[SCRATCH_TILE_BYTES]; /* staged operands */
    char
        rows[SCRATCH_ROW_BYTES]; /* what outlives a tile, such as the state of a reduction's rows */
    struct layout layout;        /* room to describe a call in */
};

/* This thread's scratch, freed when the thread ends. Only the first use can fail, with NULL: an
 * operator checks before it starts, and a pool worker before it takes any work. */
struct scratch *thread_scratch(void);
