/* Each thread has a scratch: its working memory. It is on the heap because a caller's stack may be
 * tiny. Only the pages that a call uses are ever touched. */
#pragma once

#include "engine/layout.h"
#include "engine/team.h"

enum {
    SCRATCH_TILE_BYTES = 640 << 10,
    SCRATCH_ROW_BYTES = 576 << 10,
    SCRATCH_ROOM_BYTES = 256 << 10
};

/* It is allocated on a cache line boundary. The type does not say so, or the compiler could use
 * instructions that need alignment, which tests/native/machine_code.py refuses on the heap. */
struct scratch {
    char tiles[SCRATCH_TILE_BYTES]; /* staged operands */
    char rows[SCRATCH_ROW_BYTES];   /* what outlives a tile, such as the state of a panel */
    char room[SCRATCH_ROOM_BYTES];  /* see scratch_borrow */
    struct team teams[MOST_NESTED_JOBS];
    struct layout layout; /* where a caller builds the layout for map_run or rows_run */

    const struct team *team; /* the team in which this thread is working, if any */
    struct watch *watch;     /* NULL unless the current call can be interrupted */
    bool in_use, is_kept;
};

/* NULL if there is no memory. */
struct scratch *scratch_new(void);

/* A calling thread's own scratch, which is kept until the thread ends. A call from inside another,
 * as a signal handler can make, gets a temporary one. NULL if there is no memory. */
struct scratch *scratch_acquire(void);
void scratch_release(struct scratch *scratch);

/* Memory for one task, where the size depends on the call: the scratch's `room` if that is enough,
 * else from the heap. NULL if there is no memory. */
void *scratch_borrow(struct scratch *scratch, size_t bytes);
void scratch_give_back(struct scratch *scratch, void *memory);
