/* The backward pass of eltwise. */
#pragma once

#include "engine/loops/storage.h"
#include "math/scaled.h"
#include "ops/eltwise/kernels.h"

struct gradient_lines {
    int count; /* of inputs */
    const char *upstream;
    char *const *inputs, *const *gradients;
    char *kept; /* room for each input's batch of partial products, as mantissas and exponents */
};

enum { KEPT_BYTES = sizeof(vreal) * 2 * BATCH };

_Static_assert(KEPT_BYTES *ASCEND_OPS_MAX_INPUTS <= WORKSPACE_BYTES, "it must fit");

INLINE char *kept_for(const struct gradient_lines *lines, ptrdiff_t input, ptrdiff_t vector) {
    return lines->kept + input * KEPT_BYTES + vector * sizeof(vreal);
}

INLINE void store_gradient(enum dtype storage, char *to, ptrdiff_t at, const vreal upstream[BATCH],
                           vreal gradient[BATCH]) {
    if (to) {
        UNROLLED_FOR (k, BATCH) {
            gradient[k] = zero_where_zero(upstream[k], gradient[k]);
        }
        store_batch(storage, to + at, gradient);
    }
}

INLINE void sum_gradients(enum dtype storage, const struct gradient_lines *lines,
                          const real *weights, ptrdiff_t at) {
    vreal upstream[BATCH];
    load_batch(storage, lines->upstream + at, upstream);
    for (int input = 0; input < lines->count; input++) {
        vreal gradient[BATCH];
        UNROLLED_FOR (k, BATCH) {
            /* An upstream zero is passed on with its sign, so a weight of 1 changes no bit. */
            gradient[k] =
                v_select(v_equal(upstream[k], v_zero()), upstream[k], upstream[k] * weights[input]);
        }
        if (lines->gradients[input]) {
            store_batch(storage, lines->gradients[input] + at, gradient);
        }
    }
}

/* The whole gradient goes to the first input that is NaN, or has the maximum's value and sign. */
INLINE void maximum_gradients(enum dtype storage, const struct gradient_lines *lines,
                              ptrdiff_t at) {
    const vreal one = v_splat(1);
    vreal maximum[BATCH];
    vreal unclaimed[BATCH];
    vreal x[BATCH];
    load_batch(storage, lines->inputs[0] + at, maximum);
    for (int input = 1; input < lines->count; input++) {
        load_batch(storage, lines->inputs[input] + at, x);
        UNROLLED_FOR (k, BATCH) {
            maximum[k] = v_maximum(maximum[k], x[k]);
        }
    }
    load_batch(storage, lines->upstream + at, unclaimed);
    for (int input = 0; input < lines->count; input++) {
        vreal gradient[BATCH];
        load_batch(storage, lines->inputs[input] + at, x);
        UNROLLED_FOR (k, BATCH) {
            const vmask same =
                m_and(v_equal(x[k], maximum[k]),
                      v_equal(v_with_sign_of(one, x[k]), v_with_sign_of(one, maximum[k])));
            const vmask passes = m_and(m_not(same), m_not(v_is_nan(x[k])));
            gradient[k] = v_select(passes, v_zero(), unclaimed[k]);
            unclaimed[k] = v_select(passes, unclaimed[k], v_zero());
        }
        if (lines->gradients[input]) {
            store_batch(storage, lines->gradients[input] + at, gradient);
        }
    }
}

/* The least and greatest magnitudes among the products so far, ignoring NaN. */
struct magnitudes {
    vreal least, greatest;
};

INLINE vreal noting(struct magnitudes *seen, vreal product) {
    seen->least = v_min(v_abs(product), seen->least);
    seen->greatest = v_max(v_abs(product), seen->greatest);
    return product;
}

/* An input's gradient is (the upstream gradient * the inputs before it) * (the inputs after it).
 * Dividing the whole product by the input would fail where that is 0. False if some product may
 * have overflowed or underflowed. */
INLINE bool plain_product_gradients(enum dtype storage, const struct gradient_lines *lines,
                                    ptrdiff_t at) {
    struct magnitudes seen = {v_splat(1), v_splat(1)};
    vreal upstream[BATCH];
    vreal product[BATCH];
    vreal x[BATCH];
    load_batch(storage, lines->upstream + at, upstream);
    UNROLLED_FOR (k, BATCH) {
        product[k] = upstream[k];
        v_store(kept_for(lines, 0, k), product[k]);
    }
    for (int input = 1; input < lines->count; input++) {
        load_batch(storage, lines->inputs[input - 1] + at, x);
        UNROLLED_FOR (k, BATCH) {
            product[k] = noting(&seen, product[k] * x[k]);
            v_store(kept_for(lines, input, k), product[k]);
        }
    }
    UNROLLED_FOR (k, BATCH) {
        product[k] = v_splat(1);
    }
    for (int input = lines->count - 1; input >= 0; input--) {
        vreal gradient[BATCH];
        load_batch(storage, lines->inputs[input] + at, x);
        UNROLLED_FOR (k, BATCH) {
            gradient[k] =
                noting(&seen, v_load(kept_for(lines, input, k)) * noting(&seen, product[k]));
            product[k] *= x[k];
        }
        store_gradient(storage, lines->gradients[input], at, upstream, gradient);
    }
    /* With two inputs each gradient is one multiplication, with no partial product to spoil it. */
    return lines->count <= 2 ||
           m_all(m_and(v_less(v_splat(REAL_MIN), seen.least), v_is_finite(seen.greatest)));
}

/* plain_product_gradients with products that cannot go out of range (math/scaled.h). Lanes in which
 * the plain products stayed normal get the same bits again. */
INLINE void scaled_product_loop(enum dtype storage, const struct gradient_lines *lines,
                                ptrdiff_t at) {
    vreal upstream[BATCH];
    vreal x[BATCH];
    struct scaled product[BATCH];
    load_batch(storage, lines->upstream + at, upstream);
    UNROLLED_FOR (k, BATCH) {
        product[k] = scaled_of(upstream[k]);
    }
    for (int input = 0; input < lines->count; input++) {
        load_batch(storage, lines->inputs[input] + at, x);
        UNROLLED_FOR (k, BATCH) {
            v_store(kept_for(lines, input, k), product[k].mantissa);
            v_store(kept_for(lines, input, BATCH + k), product[k].exponent);
            product[k] = scaled_times(product[k], scaled_of(x[k]));
        }
    }
    UNROLLED_FOR (k, BATCH) {
        product[k] = (struct scaled){v_splat(1), v_zero()};
    }
    for (int input = lines->count - 1; input >= 0; input--) {
        vreal gradient[BATCH];
        load_batch(storage, lines->inputs[input] + at, x);
        UNROLLED_FOR (k, BATCH) {
            const struct scaled before = {v_load(kept_for(lines, input, k)),
                                          v_load(kept_for(lines, input, BATCH + k))};
            gradient[k] = scaled_value(scaled_times(before, product[k]));
            product[k] = scaled_times(product[k], scaled_of(x[k]));
        }
        store_gradient(storage, lines->gradients[input], at, upstream, gradient);
    }
}

OUT_OF_LINE void scaled_product_gradients(enum dtype storage, const struct gradient_lines *lines,
                                          ptrdiff_t at) {
    (void)storage; /* unused in float64 */
    WITH_CONSTANT_STORAGE(scaled_product_loop, storage, lines, at);
}

INLINE void eltwise_gradients_loop(enum dtype storage, const struct map_call *call) {
    const struct eltwise_options options = *(const struct eltwise_options *)call->options;
    const struct gradient_lines lines = {call->inputs - 1, call->data[0], call->data + 1,
                                         call->data + call->inputs, call->workspace->bytes};
    real weights[ASCEND_OPS_MAX_INPUTS];
    for (int input = 0; input < lines.count; input++) {
        weights[input] = options.coefficients ? storable(options.coefficients[input]) : 1;
    }
    FOR_EACH_BATCH (i, call->count) {
        const ptrdiff_t at = i * dtype_size(storage);
        if (options.mode == ASCEND_OPS_ELTWISE_SUM) {
            sum_gradients(storage, &lines, weights, at);
        } else if (options.mode == ASCEND_OPS_ELTWISE_MAX) {
            maximum_gradients(storage, &lines, at);
        } else if (__builtin_expect(!plain_product_gradients(storage, &lines, at), 0)) {
            scaled_product_gradients(storage, &lines, at);
        }
    }
}

static void eltwise_gradients_kernel(const struct map_call *call) {
    WITH_CONSTANT_STORAGE(eltwise_gradients_loop, call->storage, call);
}
