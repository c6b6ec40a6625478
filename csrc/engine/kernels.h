/* The engine's own vector code. */
#pragma once

#include "engine/dispatch.h"
#include "engine/kernel_calls.h"

/* What `sums` adds up, of operand 0 and perhaps operand 1. */
enum summed {
    SUM_OF_VALUES,
    SUM_OF_PRODUCTS, /* a product is 0 where operand 0 is 0, even if operand 1 is not finite */
    COUNT_OF_NONZEROS,
    SUMS_BY_GROUP, /* two sums of operand 0: where operand 1, a byte, is 1, and where it is 2 */
};

struct engine_kernels {
    int lanes; /* in a vector */

    /* Contiguous conversions: `widen` from any other `type` to this precision, and `narrow` from
     * this precision to a narrower float. The float64 table neither reads nor writes a half type:
     * convert.c goes by way of float32. */
    void (*widen)(enum dtype type, const void *from, void *to, ptrdiff_t count);
    void (*narrow)(enum dtype type, const void *from, void *to, ptrdiff_t count);

    /* Its options are an `enum summed`. Only the float64 table has it. */
    column_kernel *sums;
};
DECLARE_KERNELS(engine)
