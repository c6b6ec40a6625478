/* How a one_hot result is cut into blocks of indices and tasks, and in which way it is written. A
 * "mark" is the store of one `on` element, and to "fill" is to write `off`. */
#pragma once

#include "engine/tiling.h"
#include "ops/one_hot/request.h"

enum { MOST_INDICES = 2048 }; /* in a block */

/* Streamed stores, which bypass the caches, pay only if each byte is written once. So each part of
 * a streamed result is first put together in a buffer: the "draft". */
enum { DRAFT_BYTES = 256 << 10 };

enum one_hot_method {
    MARKS_ONLY,      /* sets one element per index in a result that is zero already */
    FILL_FIRST,      /* fills the whole result with `off` in memory order, then sets the marks */
    FILL_BY_BLOCKS,  /* a block fills its own compact part, and marks it while it is in the cache */
    FILL_BY_CLASSES, /* likewise, for a task's classes */
    /* With few classes, marks after a fill would write much of the result twice. The two SHALLOW
     * methods write each element once. */
    SHALLOW_ROWS,    /* the classes are the fastest axis */
    SHALLOW_STRIPES, /* the classes are a slower axis; each has a stripe of adjacent elements */
};

struct one_hot_plan {
    enum one_hot_method method;
    struct tiling blocks;
    ptrdiff_t tasks;
    bool by_classes; /* tasks divide the classes, not the blocks */
    bool streams;    /* the result is better written past the caches */
    ptrdiff_t indices;
    ptrdiff_t bytes; /* of the result */
};

void plan_one_hot(const struct layout *layout, const struct one_hot *one_hot,
                  struct one_hot_plan *plan);
