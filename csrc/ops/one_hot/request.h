/* What is to be written, once the arguments have been read. */
#pragma once

#include "api/call.h"

struct one_hot {
    ptrdiff_t depth;
    char on[8], off[8]; /* as the result holds them */
    struct ignored_index ignored;
    ptrdiff_t depth_stride;
    bool wrap;
    bool c_contiguous; /* the result is C-contiguous, and the layout's axes are in C order */
    bool zeroed;       /* the result holds zeros already */
};

/* The layout's operands: the indices, then the result at position 0 of its new axis. */
enum { ONE_HOT_RESULT = 1 };
