/* The loops of kl_div: its terms, stored or summed.
 *
 * The general formulas have their own loops, and so take no registers from the short ones. */
#pragma once

#include "kernels/columns.h"
#include "math/kl_terms.h"

/* Constants in the short loops, where they fold away. */
struct kl_form {
    enum dtype storage;
    bool log_target, masked;
};

struct kl_line {
    const char *x, *target, *mask;
    char *out;
    bool streams;
};

/* False, with nothing stored, if the batch needs more care than was asked for. */
INLINE bool store_terms(struct kl_form form, bool carefully, struct kl_line line, ptrdiff_t i) {
    const ptrdiff_t at = i * dtype_size(form.storage);
    vreal x[BATCH];
    vreal target[BATCH];
    vreal terms[BATCH];
    load_batch(form.storage, line.target + at, target);
    if (!carefully &&
        __builtin_expect(!kl_targets_are_ordinary(form.log_target, BATCH, target), 0)) {
        return false;
    }
    load_batch(form.storage, line.x + at, x);
    kl_terms(form.log_target, carefully, BATCH, x, target, terms);
    if (form.masked) {
        UNROLLED_FOR (k, BATCH) {
            terms[k] = v_select(v_bytes_equal(line.mask + i + k * LANES, 0), v_zero(), terms[k]);
        }
    }
    store_or_stream_batch(form.storage, line.streams, line.out + at, terms);
    return true;
}

INLINE void careful_terms_loop(enum dtype storage, struct kl_form form, const struct kl_line *line,
                               ptrdiff_t i, ptrdiff_t end) {
    form.storage = storage;
    for (; i < end; i += BATCH_ELEMENTS) {
        store_terms(form, true, *line, i);
    }
}

OUT_OF_LINE void store_terms_carefully(struct kl_form form, struct kl_line line, ptrdiff_t i,
                                       ptrdiff_t end) {
    WITH_CONSTANT_STORAGE(careful_terms_loop, form.storage, form, &line, i, end);
}

INLINE void kl_terms_loop(enum dtype storage, bool log_target, bool masked,
                          const struct map_call *call) {
    /* Unusual values tend to come together. */
    enum { CAREFUL_ELEMENTS = 4 * BATCH_ELEMENTS };
    const struct kl_form form = {storage, log_target, masked};
    const ptrdiff_t skipped = call->first * dtype_size(storage);
    const struct kl_line line = {call->inputs[KL_X] + skipped, call->inputs[KL_TARGET] + skipped,
                                 masked ? call->inputs[KL_MASK] + call->first : NULL, call->out,
                                 call->streams};
    FOR_EACH_STRETCH (stretch, call->count, call->count) {
        const ptrdiff_t end = stretch.start + stretch.count;
        for (ptrdiff_t i = stretch.start; i < end;) {
            while (i < end && __builtin_expect(store_terms(form, false, line, i), 1)) {
                i += BATCH_ELEMENTS;
            }
            if (i < end) {
                const ptrdiff_t stop = smaller(i + CAREFUL_ELEMENTS, end);
                store_terms_carefully(form, line, i, stop);
                i = stop;
            }
        }
    }
}

_Static_assert(MEMO_ELEMENTS / LANES * sizeof(struct kl_target) <= WORKSPACE_BYTES,
               "a line must fit");

INLINE enum memo_state prepare_targets(enum dtype storage, bool log_target,
                                       const struct map_call *call) {
    struct kl_target *prepared = (struct kl_target *)call->workspace->bytes;
    FOR_EACH_STRETCH (batch, call->count, BATCH_ELEMENTS) {
        vreal target[BATCH];
        load_batch(storage,
                   call->inputs[KL_TARGET] + (call->first + batch.start) * dtype_size(storage),
                   target);
        if (!kl_targets_are_ordinary(log_target, BATCH, target)) {
            return NO_MEMO;
        }
        kl_prepare_targets(log_target, target, prepared);
        prepared += BATCH;
    }
    return MEMO_FILLED;
}

INLINE void prepared_terms_loop(enum dtype storage, bool log_target, const struct map_call *call) {
    const ptrdiff_t size = dtype_size(storage);
    const struct kl_target *prepared = (const struct kl_target *)call->workspace->bytes;
    const char *xs = call->inputs[KL_X] + call->first * size;
    char *out = call->out;
    const bool streams = call->streams;
    FOR_EACH_STRETCH (line, call->count, call->count) {
        for (ptrdiff_t i = line.start; i < line.start + line.count; i += BATCH_ELEMENTS) {
            vreal values[BATCH];
            load_batch(storage, xs + i * size, values);
            UNROLLED_FOR (k, BATCH) {
                values[k] = kl_prepared_term(log_target, prepared++, values[k]);
            }
            store_or_stream_batch(storage, streams, out + i * size, values);
        }
    }
}

INLINE void unmasked_terms(enum dtype storage, bool log_target, const struct map_call *call) {
    if (call->workspace->memo == MEMO_EMPTY) {
        call->workspace->memo = prepare_targets(storage, log_target, call);
    }
    if (call->workspace->memo == MEMO_FILLED) {
        prepared_terms_loop(storage, log_target, call);
    } else {
        kl_terms_loop(storage, log_target, false, call);
    }
}

/* With a mask the storage is never a half type, whose batches are not in the mask's order. */
static void kl_div_terms_kernel(const struct map_call *call) {
    const bool log_target = ((const struct kl_div_options *)call->options)->log_target;
    if (call->input_count > KL_MASK) {
        kl_terms_loop(DTYPE_REAL, log_target, true, call);
    } else if (log_target) {
        WITH_CONSTANT_STORAGE(unmasked_terms, call->storage, true, call);
    } else {
        WITH_CONSTANT_STORAGE(unmasked_terms, call->storage, false, call);
    }
}

INLINE bool kl_summands(struct summand self, bool carefully, struct cursor at, ptrdiff_t line,
                        int count, vreal terms[MAX_SUMS][BATCH]) {
    vreal x[BATCH];
    vreal target[BATCH];
    UNROLLED_FOR (k, count) {
        target[k] = load_vector(self.storage, cursor_line(at, KL_TARGET, line + k));
    }
    if (!carefully && __builtin_expect(!kl_targets_are_summable(self.variant, count, target), 0)) {
        return false;
    }
    UNROLLED_FOR (k, count) {
        x[k] = load_vector(self.storage, cursor_line(at, KL_X, line + k));
    }
    kl_terms(self.variant, carefully, count, x, target, terms[KL_SUM]);
    if (self.masked) {
        UNROLLED_FOR (k, count) {
            const vmask outside = v_bytes_equal(cursor_line(at, KL_MASK, line + k), 0);
            terms[KL_SUM][k] = v_select(outside, v_zero(), terms[KL_SUM][k]);
            terms[KL_COUNT][k] = v_select(outside, v_zero(), v_splat(1));
        }
    }
    return true;
}

INLINE void careful_sum_loop(enum dtype storage, bool masked, struct summand summand,
                             const struct column_call *call, ptrdiff_t first, ptrdiff_t column) {
    summand.storage = storage;
    summand.masked = masked;
    summand.sums = 1 + masked;
    sum_ragged_run(summand, kl_summands, true, call, first, column);
}

OUT_OF_LINE void sum_carefully(struct summand summand, const struct column_call *call,
                               ptrdiff_t first, ptrdiff_t column) {
    if (summand.masked) {
        WITH_CONSTANT_STORAGE(careful_sum_loop, summand.storage, true, summand, call, first,
                              column);
    } else {
        WITH_CONSTANT_STORAGE(careful_sum_loop, summand.storage, false, summand, call, first,
                              column);
    }
}

INLINE void kl_sums_loop(enum dtype storage, bool log_target, bool masked,
                         const struct column_call *call) {
    const struct summand summand = {.storage = storage,
                                    .masked = masked,
                                    .variant = log_target,

                                    .sums = 1 + masked};
    sum_columns(summand, no_column_entry, kl_summands, sum_carefully, call);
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
