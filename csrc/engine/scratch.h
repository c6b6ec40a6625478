/* Working memory, one piece for each thread. It is on the heap because a caller's stack may be
 * tiny, and only the pages that a call uses are ever touched. */
#pragma once

#include "engine/layout.h"
#include "engine/team.h"

enum {
    SCRATCH_TILE_BYTES = 640 << 10,
    SCRATCH_ROW_BYTES = 576 << 10,
    SCRATCH_ROOM_BYTES = 256 << 10
};

/* It starts on a cache line. The type does not say so, because no instruction outside the stack
 * may need alignment: see tests/machine_code.py. */
struct scratch {
    char tiles[SCRATCH_TILE_BYTES]; /* staged operands */
    char rows[SCRATCH_ROW_BYTES];   /* what outlives a tile, such as the state of a panel */
    char room[SCRATCH_ROOM_BYTES];  /* see scratch_borrow */
    struct team teams[MOST_NESTED_JOBS];
    struct layout layout; /* room to describe a job in */

    const struct team *team; /* in which this thread is working now, if any */
    struct watch *watch;     /* of the call for which it works, if that can be interrupted */
    bool in_use, is_kept;
};

/* NULL if there is no memory. */
struct scratch *scratch_new(void);

/* A calling thread's own scratch, which is kept until the thread ends. A call from inside another,
 * as a signal handler can make, gets a temporary one. NULL if there is no memory. */
struct scratch *scratch_acquire(void);
void scratch_release(struct scratch *scratch);

/* Memory for one task, whose need depends on the call. It is the scratch's own if that is enough,
 * else from the heap, and NULL if there is none. */
void *scratch_borrow(struct scratch *scratch, size_t bytes);
void scratch_give_back(struct scratch *scratch, void *memory);
