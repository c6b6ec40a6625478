/* Feeds contiguous lines of any length to an elementwise kernel. Used by map.c only. */
#pragma once

#include "runtime/map.h"
#include "runtime/scratch.h"
#include "runtime/staging.h"

struct map_lines {
    ptrdiff_t length, count;
    int input_count;
    const char *inputs[MAX_OPERANDS];
    ptrdiff_t steps[MAX_OPERANDS];
    struct lines out;
    bool streams;  /* as in a map_call */
    bool memoises; /* the last input suits a memo */
};

/* Moves `inputs` on as it goes, and takes over the scratch's `rows`. */
void run_map_lines(const struct map *map, struct map_lines *lines, struct scratch *scratch);
