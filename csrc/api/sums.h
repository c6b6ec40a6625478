/* Plain sums in float64, for gradients and divisors. */
#pragma once

#include "api/arrays.h"
#include "engine/kernels.h"

/* The arrays broadcast to `shape`, which is not empty. An `out` has length 1 along `axes`. */
struct sums {
    enum summed summed;
    const struct shape *shape;
    axis_set axes;
    const ascend_ops_array *operands[2];
    axis_set first_lacks;
    const ascend_ops_array *out[2]; /* the second is for SUMS_BY_GROUP; either may be NULL */
};

void write_sums(struct call *call, const struct sums *sums);

/* What a call's sums are divided by. */
struct divisors {
    ascend_ops_array array; /* float64, and broadcasts to the call's shape; 0-d if all are `only` */
    double only;
    struct shape shape;
};

/* Overwrites the scratch's layout. check_labels must have run if the call has labels. On success,
 * the caller must call free_divisors. */
bool find_divisors(struct call *call, struct divisors *divisors);
void free_divisors(struct divisors *divisors);

/* Whether the divisors depend on the mask, and not just on the shape. */
static inline bool divides_by_mask(const struct call *call) { return call->is_mean && call->mask; }
