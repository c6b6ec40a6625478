/* The eltwise loop: a batch stays in registers while every input joins it. */
#pragma once

#include "kernels/storage.h"

INLINE vreal eltwise_step(enum eltwise_mode mode, bool weighted, vreal so_far, vreal x,
                          real weight) {
    switch (mode) {
    case ELTWISE_PRODUCT:
        return so_far * x;
    case ELTWISE_SUM:
        if (weighted) {
            return v_fma(v_splat(weight), x, so_far);
        }
        return so_far + x;
    default:
        return v_maximum(so_far, x);
    }
}

INLINE void eltwise_loop(enum dtype storage, enum eltwise_mode mode, const real *weights,
                         const struct map_call *shared_call) {
    const struct map_call call = *shared_call;
    const ptrdiff_t size = dtype_size(storage);
    for (ptrdiff_t done = 0; done < call.count; done += BATCH_ELEMENTS) {
        const ptrdiff_t at = (call.first + done) * size;
        vreal result[BATCH];
        load_batch(storage, call.inputs[0] + at, result);
        if (weights) {
            UNROLLED_FOR (k, BATCH) {
                result[k] *= weights[0];
            }
        }
        for (int input = 1; input < call.input_count; input++) {
            vreal x[BATCH];
            load_batch(storage, call.inputs[input] + at, x);
            UNROLLED_FOR (k, BATCH) {
                result[k] =
                    eltwise_step(mode, weights, result[k], x[k], weights ? weights[input] : 1);
            }
        }
        store_batch(storage, call.out + done * size, result);
    }
}

static void eltwise_kernel(const struct map_call *call) {
    const struct eltwise_options *options = call->options;
    if (options->mode == ELTWISE_PRODUCT) {
        WITH_CONSTANT_STORAGE(eltwise_loop, call->storage, ELTWISE_PRODUCT, NULL, call);
    } else if (options->mode == ELTWISE_MAX) {
        WITH_CONSTANT_STORAGE(eltwise_loop, call->storage, ELTWISE_MAX, NULL, call);
    } else if (!options->coefficients) {
        WITH_CONSTANT_STORAGE(eltwise_loop, call->storage, ELTWISE_SUM, NULL, call);
    } else {
        real weights[ELTWISE_MAX_INPUTS];
        weights[0] = (real)options->coefficients[0];
        for (int input = 1; input < call->input_count; input++) {
            weights[input] = (real)options->coefficients[input];
        }
        WITH_CONSTANT_STORAGE(eltwise_loop, call->storage, ELTWISE_SUM, weights, call);
    }
}
