/* Feeds contiguous lines of any length to an elementwise kernel. Used by map.c only. */
#pragma once

#include "engine/map.h"
#include "engine/scratch.h"
#include "engine/staging.h"

struct map_lines {
    ptrdiff_t length, count;
    int operands;
    char *data[MAX_OPERANDS]; /* NULL for an operand that is absent */
    ptrdiff_t steps[MAX_OPERANDS];
    bool streams;      /* as in a map_call */
    bool memoises;     /* the last input is the same line throughout, and fits a memo */
    unsigned constant; /* as in a map_call, but that input has one element for each line */
};

/* Advances `lines->data` as it goes, and overwrites the scratch's `rows`. */
void run_map_lines(const struct map *map, struct map_lines *lines, struct scratch *scratch);
