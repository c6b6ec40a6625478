#pragma once

#include "engine/dispatch.h"
#include "engine/kernel_calls.h"

/* The operands of `terms` and `sums`. The mask, if there is one, has a byte for each term. */
enum { KL_X, KL_TARGET, KL_MASK };

/* The accumulators of `sums`, the second only with a mask. */
enum { KL_SUM, KL_COUNT };

/* The operands of `gradients`. All but the target may be absent. */
enum {
    KL_BACK_TARGET,
    KL_BACK_X,
    KL_BACK_UPSTREAM,
    KL_BACK_DIVISORS,
    KL_BACK_MASK,
    KL_X_GRADIENT,
    KL_TARGET_GRADIENT,
};

struct kl_div_options {
    bool log_target;
    double upstream, divisor; /* for `gradients`, in place of operands that are absent */
};

/* With a mask, the storage of `terms` and `gradients` is never a half type, because load_batch may
 * reorder such elements and they would no longer line up with the mask's bytes. */
struct kl_div_kernels {
    ptrdiff_t batch;
    map_kernel *terms;
    column_kernel *sums;
    column_kernel *sums_of_one_target; /* no mask, and each row's one target is parameter 0 */
    map_kernel *gradients;
};
DECLARE_KERNELS(kl_div)
