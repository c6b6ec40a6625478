/* Runs an elementwise kernel over any layout, on the pool. */
#pragma once

#include "runtime/layout.h"

struct map {
    map_kernel *kernel;
    const void *options;
    ptrdiff_t batch; /* the kernel takes multiples of this many elements */
    enum dtype storage;
    int mask;           /* the input that the kernel reads as bytes, or NO_MASK */
    bool memoises;      /* the kernel gains from a memo */
    double nanoseconds; /* a rough cost per element */
};

/* The last operand is the output. It may be an input exactly, but not overlap one otherwise. Axes
 * may be reordered. False, with nothing written, if there is no memory for scratch. */
bool map_run(const struct map *map, struct layout *layout);
