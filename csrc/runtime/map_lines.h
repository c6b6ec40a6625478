/* Feeds contiguous lines of any length to an elementwise kernel. Used by map.c only. */
#pragma once

#include "runtime/map.h"
#include "runtime/staging.h"

struct map_lines {
    ptrdiff_t length, count;
    int input_count;
    const char *inputs[MAX_OPERANDS];
    ptrdiff_t steps[MAX_OPERANDS];
    struct lines out;
    /* As in a map_call. */
    bool streams;
    struct memo *memo;
};

enum { MAP_LINES_SPARE_BYTES = MAX_OPERANDS * LARGEST_BATCH_BYTES };

/* Moves `inputs` on as it goes. */
void map_lines(const struct map *map, struct map_lines *lines, char *spare);
