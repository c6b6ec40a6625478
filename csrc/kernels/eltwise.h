/* The eltwise loop. A batch stays in registers while a group of inputs joins it. Prefetchers lose
 * track of more streams than a group has, so further groups take turns over a small tile. */
#pragma once

#include "kernels/storage.h"

enum { GROUP_INPUTS = 8, ELTWISE_TILE = 8192 / sizeof(real) };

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

/* Joins inputs [first, end) over elements [start, start + count). `so_far` carries the values from
 * one group to the next; the last group writes the result instead. */
INLINE void eltwise_group(enum dtype storage, enum eltwise_mode mode, const real *weights,
                          const struct map_call *call, int first, int end, ptrdiff_t start,
                          ptrdiff_t count, vreal *so_far) {
    const ptrdiff_t size = dtype_size(storage);
    for (ptrdiff_t done = 0; done < count; done += BATCH_ELEMENTS) {
        const ptrdiff_t i = batch_start(start + done, call->count);
        const ptrdiff_t at = (call->first + i) * size;
        vreal result[BATCH];
        if (first == 0) {
            load_batch(storage, call->inputs[0] + at, result);
            if (weights) {
                UNROLLED_FOR (k, BATCH) {
                    result[k] *= weights[0];
                }
            }
        } else {
            UNROLLED_FOR (k, BATCH) {
                result[k] = so_far[done / LANES + k];
            }
        }
        for (int input = first == 0 ? 1 : first; input < end; input++) {
            vreal x[BATCH];
            load_batch(storage, call->inputs[input] + at, x);
            UNROLLED_FOR (k, BATCH) {
                result[k] =
                    eltwise_step(mode, weights, result[k], x[k], weights ? weights[input] : 1);
            }
        }
        if (end == call->input_count) {
            store_or_stream_batch(storage, call->streams, call->out + i * size, result);
        } else {
            UNROLLED_FOR (k, BATCH) {
                so_far[done / LANES + k] = result[k];
            }
        }
    }
}

INLINE void eltwise_loop(enum dtype storage, enum eltwise_mode mode, const real *weights,
                         const struct map_call *shared_call) {
    /* A copy, so that the compiler knows that stores to the result leave it alone. */
    struct map_call call = *shared_call;
    if (call.input_count == 2) {
        const char *const pair[] = {call.inputs[0], call.inputs[1]};
        call.inputs = pair;
        eltwise_group(storage, mode, weights, &call, 0, 2, 0, call.count, NULL);
        return;
    }
    vreal so_far[ELTWISE_TILE / LANES];
    for (ptrdiff_t start = 0; start < call.count; start += ELTWISE_TILE) {
        const ptrdiff_t count = smaller(call.count - start, ELTWISE_TILE);
        for (int first = 0; first < call.input_count; first += GROUP_INPUTS) {
            const int end = (int)smaller(first + GROUP_INPUTS, call.input_count);
            eltwise_group(storage, mode, weights, &call, first, end, start, count, so_far);
        }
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
