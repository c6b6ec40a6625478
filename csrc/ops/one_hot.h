#pragma once

#include "ops/indices.h"

struct one_hot {
    ptrdiff_t depth; /* at least 1 */
    ptrdiff_t depth_stride;
    char on[8], off[8]; /* as the result holds them */
    bool wrap;
    struct ignored_index ignored;
    bool c_contiguous; /* the result is, and the layout's axes are in C order */
    bool zeroed;       /* the result holds zeros already */
};

/* Operands: the indices, then the result at position 0 of its new axis. False, with nothing
 * written, if there is no memory for scratch. */
enum { ONE_HOT_RESULT = 1 };
bool op_one_hot(const struct layout *layout, const struct one_hot *one_hot);
