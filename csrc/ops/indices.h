/* Reading one_hot's indices, which are operand 0 of a layout. */
#pragma once

#include "runtime/tiling.h"

enum { MOST_INDICES = 2048 }; /* in a block */

static const double NANOSECONDS_PER_INDEX = 0.7;

/* Indices are read as int64. A uint64 keeps its bits, and so may look negative. */
struct ignored_index {
    bool given;
    int64_t bits;
};

/* A block's indices, contiguous, and valid until this thread's next call. */
const char *stage_indices(const struct layout *layout, const struct block *block);

/* Of the indices that are not ignored. */
struct index_survey {
    int64_t highest;         /* at least -1; a uint64 beyond int64 counts as INT64_MAX */
    ptrdiff_t first_outside; /* flat position of the first outside [0, depth), or PTRDIFF_MAX */
};

/* False if there is no memory for scratch. */
bool op_survey_indices(const struct layout *layout, struct ignored_index ignored, int64_t depth,
                       struct index_survey *survey);
