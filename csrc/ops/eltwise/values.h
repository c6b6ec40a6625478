/* The eltwise loop. A batch of results stays in registers while a group of up to GROUP_INPUTS
 * inputs is combined into it. The CPU's prefetchers cannot follow more arrays than that at once, so
 * with more inputs each group in turn goes over a tile, and leaves its partial results for the
 * next. */
#pragma once

#include "engine/loops/storage.h"
#include "math/half_maximum.h"
#include "ops/eltwise/kernels.h"

enum { GROUP_INPUTS = 8, ELTWISE_TILE = 32768 / sizeof(real) };

_Static_assert(ELTWISE_TILE * sizeof(real) <= WORKSPACE_BYTES, "a tile must fit");

/* Every member is a compile-time constant, so branches on them cost nothing. */
struct recipe {
    enum dtype storage;
    ascend_ops_eltwise_mode mode;
    bool weighted;
    bool has_constant; /* there are two inputs, and one has the same value throughout */
};

/* One group's work on one tile. */
struct group {
    int count;
    const char *inputs[GROUP_INPUTS];
    /* ANDed with each input's offset: 0 for a constant input, which has only one batch, else -1. */
    ptrdiff_t offset_masks[2];
    const real *weights;
    bool continues; /* starts from the earlier groups' partial results in `so_far` */
    bool finishes;  /* writes to `out`; otherwise to `so_far` */
    bool streams;
    char *so_far, *out;
};

INLINE const char *batch_of(struct recipe recipe, const struct group *group, int input,
                            ptrdiff_t offset) {
    return group->inputs[input] +
           (recipe.has_constant ? offset & group->offset_masks[input] : offset);
}

INLINE vreal eltwise_step(struct recipe recipe, const struct group *group, int input, vreal so_far,
                          vreal x) {
    switch (recipe.mode) {
    case ASCEND_OPS_ELTWISE_PRODUCT:
        return so_far * x;
    case ASCEND_OPS_ELTWISE_SUM:
        if (recipe.weighted) {
            return v_fma(v_splat(group->weights[input]), x, so_far);
        }
        return so_far + x;
    default:
        return v_maximum(so_far, x);
    }
}

INLINE void join_floats(struct recipe recipe, const struct group *group, ptrdiff_t i) {
    const ptrdiff_t at = i * dtype_size(recipe.storage);
    char *so_far = group->so_far + i * sizeof(real);
    vreal result[BATCH];
    load_batch(recipe.storage, batch_of(recipe, group, 0, at), result);
    if (group->continues) {
        UNROLLED_FOR (k, BATCH) {
            result[k] =
                eltwise_step(recipe, group, 0, v_load(so_far + k * sizeof(vreal)), result[k]);
        }
    } else if (recipe.weighted) {
        UNROLLED_FOR (k, BATCH) {
            result[k] *= group->weights[0];
        }
    }
#pragma GCC unroll 8
    for (int input = 1; input < group->count; input++) {
        vreal x[BATCH];
        load_batch(recipe.storage, batch_of(recipe, group, input, at), x);
        UNROLLED_FOR (k, BATCH) {
            result[k] = eltwise_step(recipe, group, input, result[k], x[k]);
        }
    }
    if (group->finishes) {
        store_or_stream_batch(recipe.storage, group->streams, group->out + at, result);
    } else {
        UNROLLED_FOR (k, BATCH) {
            v_store(so_far + k * sizeof(vreal), result[k]);
        }
    }
}

#if PRECISION == 32
INLINE void join_half_maxima(struct recipe recipe, const struct group *group, ptrdiff_t i) {
    enum { VECTORS = BATCH / 2 };
    const enum dtype storage = recipe.storage;
    const ptrdiff_t at = i * dtype_size(storage);
    char *so_far = group->so_far + at;
    struct extremes all[VECTORS];
    UNROLLED_FOR (k, VECTORS) {
        all[k] = extremes_of(load_halves(batch_of(recipe, group, 0, at), k));
        if (group->continues) {
            all[k] = extremes_with(all[k], load_halves(so_far, k));
        }
    }
#pragma GCC unroll 8
    for (int input = 1; input < group->count; input++) {
        UNROLLED_FOR (k, VECTORS) {
            all[k] = extremes_with(all[k], load_halves(batch_of(recipe, group, input, at), k));
        }
    }
    const uint16_t minus_infinity = storage == DTYPE_BFLOAT16 ? 0xff80 : 0xfc00;
    UNROLLED_FOR (k, VECTORS) {
        const vhalves maximum = maximum_among(all[k], minus_infinity);
        if (__builtin_expect(group->streams && group->finishes, 0)) {
            v_stream(group->out + at + k * sizeof maximum, v_from_bits((vbits)maximum));
        } else {
            store_halves(group->finishes ? group->out + at : so_far, k, maximum);
        }
    }
}
#endif

INLINE void join_batch(struct recipe recipe, const struct group *group, ptrdiff_t i) {
#if PRECISION == 32
    if (recipe.mode == ASCEND_OPS_ELTWISE_MAX && dtype_is_half(recipe.storage)) {
        join_half_maxima(recipe, group, i);
        return;
    }
#endif
    join_floats(recipe, group, i);
}

/* Joins `count` of a call's `total` inputs, from `first` on. */
INLINE void join_group(struct recipe recipe, const struct map_call *call, const real *weights,
                       int first, int count, int total, struct batches tile) {
    const ptrdiff_t size = dtype_size(recipe.storage);
    struct group group;
    group.count = count;
#pragma GCC unroll 8
    for (int input = 0; input < GROUP_INPUTS; input++) {
        const bool stays = recipe.has_constant && is_constant(call->constant, input);
        group.inputs[input] =
            input < count ? call->data[first + input] + (stays ? 0 : tile.start * size) : NULL;
    }
    UNROLLED_FOR (input, 2) {
        group.offset_masks[input] = is_constant(call->constant, (int)input) ? 0 : -1;
    }
    group.weights = recipe.weighted ? weights + first : NULL;
    group.continues = first > 0;
    group.finishes = first + count == total;
    group.streams = call->streams;
    group.so_far = call->workspace->bytes;
    group.out = call->data[total] + tile.start * size;
    for (ptrdiff_t i = 0; i < tile.count; i += BATCH_ELEMENTS) {
        join_batch(recipe, &group, i);
    }
}

/* Two inputs and a full group each get a loop with a constant count, which keeps every input's
 * address in a register. */
INLINE void eltwise_loop(enum dtype storage, ascend_ops_eltwise_mode mode, bool weighted,
                         const real *weights, const struct map_call *call) {
    const struct recipe recipe = {storage, mode, weighted, false};
    const int total = call->inputs;

    if (call->constant) {
        FOR_BATCHES (line, call->count, call->count) {
            join_group((struct recipe){storage, mode, weighted, true}, call, weights, 0, 2, 2,
                       line);
        }
        return;
    }
    if (total == 2) {
        FOR_BATCHES (line, call->count, call->count) {
            join_group(recipe, call, weights, 0, 2, 2, line);
        }
        return;
    }
    FOR_BATCHES (tile, call->count, ELTWISE_TILE) {
        int first = 0;
        for (; first + GROUP_INPUTS <= total; first += GROUP_INPUTS) {
            join_group(recipe, call, weights, first, GROUP_INPUTS, total, tile);
        }
        if (first < total) {
            join_group(recipe, call, weights, first, total % GROUP_INPUTS, total, tile);
        }
    }
}

static void eltwise_kernel(const struct map_call *call) {
    const struct eltwise_options *options = call->options;
    if (options->mode == ASCEND_OPS_ELTWISE_PRODUCT) {
        WITH_CONSTANT_STORAGE(eltwise_loop, call->storage, ASCEND_OPS_ELTWISE_PRODUCT, false, NULL,
                              call);
    } else if (options->mode == ASCEND_OPS_ELTWISE_MAX) {
        WITH_CONSTANT_STORAGE(eltwise_loop, call->storage, ASCEND_OPS_ELTWISE_MAX, false, NULL,
                              call);
    } else if (!options->coefficients) {
        WITH_CONSTANT_STORAGE(eltwise_loop, call->storage, ASCEND_OPS_ELTWISE_SUM, false, NULL,
                              call);
    } else {
        real weights[ASCEND_OPS_MAX_INPUTS];
        int input = 0;
        do {
            weights[input] = storable(options->coefficients[input]);
        } while (++input < call->inputs);
        WITH_CONSTANT_STORAGE(eltwise_loop, call->storage, ASCEND_OPS_ELTWISE_SUM, true, weights,
                              call);
    }
}
