/* The backward pass of kl_div. A term's weight is its upstream gradient divided by the reduction's
 * divisor, such as the count of a mean. */
#pragma once

#include "engine/loops/storage.h"
#include "math/kl_gradients.h"
#include "ops/kl_div/kernels.h"

INLINE void load_or_splat(enum dtype storage, const char *from, ptrdiff_t i, real otherwise,
                          vreal values[BATCH]) {
    if (from) {
        load_batch(storage, from + i * dtype_size(storage), values);
    } else {
        UNROLLED_FOR (k, BATCH) {
            values[k] = v_splat(otherwise);
        }
    }
}

/* Terms outside the mask get a weight of 0. */
INLINE void load_weights(enum dtype storage, char *const *data, ptrdiff_t i, real upstream,
                         real divisor, vreal weight[BATCH]) {
    if (!data[KL_BACK_UPSTREAM] && !data[KL_BACK_DIVISORS]) {
        load_or_splat(storage, NULL, i, upstream / divisor, weight);
    } else {
        load_or_splat(storage, data[KL_BACK_UPSTREAM], i, upstream, weight);
        if (data[KL_BACK_DIVISORS] || divisor != 1) {
            vreal divisors[BATCH];
            load_or_splat(storage, data[KL_BACK_DIVISORS], i, divisor, divisors);
            UNROLLED_FOR (k, BATCH) {
                weight[k] /= divisors[k];
            }
        }
    }
    if (data[KL_BACK_MASK]) {
        UNROLLED_FOR (k, BATCH) {
            const vmask outside = v_bytes_equal(data[KL_BACK_MASK] + i + k * LANES, 0);
            weight[k] = v_select(outside, v_zero(), weight[k]);
        }
    }
}

INLINE void store_used(enum dtype storage, char *to, ptrdiff_t i, const vmask used[BATCH],
                       vreal gradient[BATCH]) {
    if (to) {
        UNROLLED_FOR (k, BATCH) {
            gradient[k] = v_select(used[k], gradient[k], v_zero());
        }
        store_batch(storage, to + i * dtype_size(storage), gradient);
    }
}

INLINE void kl_gradients_loop(enum dtype storage, const struct map_call *call) {
    const struct kl_div_options options = *(const struct kl_div_options *)call->options;
    const real upstream = storable(options.upstream);
    const vreal impossible = v_splat(options.log_target ? -INFINITY : 0);
    /* A copy, so that the compiler knows that the stores leave it alone. */
    char *data[KL_TARGET_GRADIENT + 1];
    memcpy(data, call->data, sizeof data);
    FOR_EACH_BATCH (i, call->count) {
        vreal target[BATCH];
        vreal x[BATCH];
        vreal weight[BATCH];
        vreal of_x[BATCH];
        vreal of_target[BATCH];
        vmask used[BATCH];
        load_batch(storage, data[KL_BACK_TARGET] + i * dtype_size(storage), target);
        load_or_splat(storage, data[KL_BACK_X], i, 0, x);
        load_weights(storage, data, i, upstream, (real)options.divisor, weight);
        UNROLLED_FOR (k, BATCH) {
            used[k] =
                m_and(m_not(v_equal(weight[k], v_zero())), m_not(v_equal(target[k], impossible)));
            of_x[k] = -target[k] * weight[k];
            of_target[k] = v_zero();
        }
        if (options.log_target) {
            kl_gradients_of_logarithm(x, target, weight, of_x, of_target);
        } else if (data[KL_TARGET_GRADIENT]) {
            kl_gradients_of_probability(x, target, weight, of_target);
        }
        store_used(storage, data[KL_X_GRADIENT], i, used, of_x);
        store_used(storage, data[KL_TARGET_GRADIENT], i, used, of_target);
    }
}

static void kl_div_gradients_kernel(const struct map_call *call) {
    WITH_CONSTANT_STORAGE(kl_gradients_loop, call->storage, call);
}
