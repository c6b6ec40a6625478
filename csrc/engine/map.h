/* The map driver: runs an elementwise kernel over any layout, on the pool. */
#pragma once

#include "engine/kernel_calls.h"
#include "engine/scratch.h"

struct map {
    map_kernel *kernel;
    const void *options;
    ptrdiff_t batch; /* elements in the kernel's batch; a power of two */
    enum dtype storage;
    int inputs;               /* the operands after these are outputs */
    int mask;                 /* the input that the kernel reads as bytes, or NO_MASK */
    bool memoises;            /* the kernel can use a memo (see struct workspace) */
    unsigned may_be_constant; /* bit i: the kernel can take input i as a map_call's `constant` */
    double nanoseconds;       /* a rough cost per element */
};

/* Runs over the scratch's layout, whose axes it may reorder and reverse. A sole output may be an
 * input exactly; otherwise no output overlaps anything. */
void map_run(const struct map *map, struct scratch *scratch);
