/* The loops of kl_div: its terms, stored or summed. */
#pragma once

#include "kernels/columns.h"
#include "math/kl_terms.h"

INLINE void kl_terms_loop(enum dtype storage, bool log_target, bool masked,
                          const struct map_call *call) {
    const ptrdiff_t size = dtype_size(storage);
    const char *xs = call->inputs[KL_X] + call->first * size;
    const char *targets = call->inputs[KL_TARGET] + call->first * size;
    const char *mask = masked ? call->inputs[KL_MASK] + call->first : NULL;
    char *out = call->out;
    const bool streams = call->streams;
    FOR_EACH_STRETCH (line, call->count, call->count) {
        for (ptrdiff_t i = line.start; i < line.start + line.count; i += BATCH_ELEMENTS) {
            vreal x[BATCH];
            vreal target[BATCH];
            vreal terms[BATCH];
            load_batch(storage, xs + i * size, x);
            load_batch(storage, targets + i * size, target);
            kl_terms(log_target, BATCH, x, target, terms);
            if (masked) {
                UNROLLED_FOR (k, BATCH) {
                    terms[k] = v_select(v_bytes_equal(mask + i + k * LANES, 0), v_zero(), terms[k]);
                }
            }
            store_or_stream_batch(storage, streams, out + i * size, terms);
        }
    }
}

/* With a mask the storage is never a half type, whose batches are not in the mask's order. */
static void kl_div_terms_kernel(const struct map_call *call) {
    const bool log_target = ((const struct kl_div_options *)call->options)->log_target;
    if (call->input_count > KL_MASK) {
        kl_terms_loop(DTYPE_REAL, log_target, true, call);
    } else if (log_target) {
        WITH_CONSTANT_STORAGE(kl_terms_loop, call->storage, true, false, call);
    } else {
        WITH_CONSTANT_STORAGE(kl_terms_loop, call->storage, false, false, call);
    }
}

INLINE void kl_summands(struct summand self, struct cursor at, ptrdiff_t line, int count,
                        vreal terms[MAX_SUMS][BATCH]) {
    vreal x[BATCH];
    vreal target[BATCH];
    UNROLLED_FOR (k, count) {
        x[k] = load_vector(self.storage, cursor_line(at, KL_X, line + k));
        target[k] = load_vector(self.storage, cursor_line(at, KL_TARGET, line + k));
    }
    kl_terms(self.variant, count, x, target, terms[KL_SUM]);
    if (self.masked) {
        UNROLLED_FOR (k, count) {
            const vmask outside = v_bytes_equal(cursor_line(at, KL_MASK, line + k), 0);
            terms[KL_SUM][k] = v_select(outside, v_zero(), terms[KL_SUM][k]);
            terms[KL_COUNT][k] = v_select(outside, v_zero(), v_splat(1));
        }
    }
}

INLINE void kl_sums_loop(enum dtype storage, bool log_target, bool masked,
                         const struct column_call *call) {
    sum_columns((struct summand){storage, masked, log_target, 1 + masked, NULL}, no_column_entry,
                kl_summands, call);
}

static void kl_div_sums_kernel(const struct column_call *call) {
    const bool log_target = ((const struct kl_div_options *)call->options)->log_target;
    if (call->data[KL_MASK]) {
        WITH_CONSTANT_STORAGE(kl_sums_loop, call->storage, log_target, true, call);
    } else if (log_target) {
        WITH_CONSTANT_STORAGE(kl_sums_loop, call->storage, true, false, call);
    } else {
        WITH_CONSTANT_STORAGE(kl_sums_loop, call->storage, false, false, call);
    }
}
