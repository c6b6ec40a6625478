/* The loops that store the terms of kl_div.
 *
 * "Careful" code uses the general formulas of math/kl_terms.h. It has loops of its own, so that it
 * takes no registers from the loops of the short formulas.
 *
 * When every line of a tile has the same target, a memo keeps its logarithms from the first line. A
 * target that is a constant takes one logarithm per line. Neither applies with a mask, or to a
 * target line with a zero or another unusual value. */
#pragma once

#include "engine/loops/storage.h"
#include "math/kl_terms.h"
#include "ops/kl_div/kernels.h"

/* In the loops of the short formulas these are compile-time constants, so tests of them vanish. */
struct kl_form {
    enum dtype storage;
    bool log_target, masked;
};

struct kl_line {
    const char *x, *target, *mask;
    char *out;
    bool streams;
};

/* The half types are limited by arithmetic, not by memory, and streaming only slows them down. */
INLINE void write_terms(enum dtype storage, bool streams, char *to, const vreal terms[BATCH]) {
    store_or_stream_batch(storage, streams && storage == DTYPE_REAL, to, terms);
}

/* False, with nothing stored, if the batch has an unusual target and `carefully` is not set. */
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
    write_terms(form.storage, line.streams, line.out + at, terms);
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
    /* Unusual values tend to come together, so after one a few batches skip the short formulas. */
    enum { CAREFUL_ELEMENTS = 4 * BATCH_ELEMENTS };
    const struct kl_form form = {storage, log_target, masked};
    const struct kl_line line = {call->data[KL_X], call->data[KL_TARGET],
                                 masked ? call->data[KL_MASK] : NULL, call->data[call->inputs],
                                 call->streams};
    FOR_BATCHES (whole, call->count, call->count) {
        const ptrdiff_t end = whole.start + whole.count;
        for (ptrdiff_t i = whole.start; i < end;) {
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
    FOR_BATCHES (batch, call->count, BATCH_ELEMENTS) {
        vreal target[BATCH];
        load_batch(storage, call->data[KL_TARGET] + batch.start * dtype_size(storage), target);
        if (!kl_targets_are_ordinary(log_target, BATCH, target)) {
            return NO_MEMO;
        }
        kl_prepare_targets(log_target, BATCH, target, prepared);
        prepared += BATCH;
    }
    return MEMO_FILLED;
}

INLINE void prepared_terms_loop(enum dtype storage, bool log_target, const struct map_call *call) {
    const ptrdiff_t size = dtype_size(storage);
    const struct kl_target *prepared = (const struct kl_target *)call->workspace->bytes;
    const char *xs = call->data[KL_X];
    char *out = call->data[call->inputs];
    const bool streams = call->streams;
    FOR_EACH_BATCH (i, call->count) {
        vreal values[BATCH];
        load_batch(storage, xs + i * size, values);
        UNROLLED_FOR (k, BATCH) {
            values[k] = kl_prepared_term(log_target, prepared++, values[k]);
        }
        write_terms(storage, streams, out + i * size, values);
    }
}

INLINE void terms_of_one_target(enum dtype storage, bool log_target, const struct map_call *call) {
    const ptrdiff_t size = dtype_size(storage);
    const vreal target = load_vector(storage, call->data[KL_TARGET]);
    const char *xs = call->data[KL_X];
    char *out = call->data[call->inputs];
    const bool streams = call->streams;
    if (!kl_targets_are_ordinary(log_target, 1, &target)) {
        FOR_EACH_BATCH (i, call->count) {
            const struct kl_line batch = {xs + i * size, call->data[KL_TARGET], NULL,
                                          out + i * size, streams};
            store_terms_carefully((struct kl_form){storage, log_target, false}, batch, 0,
                                  BATCH_ELEMENTS);
        }
        return;
    }
    struct kl_target prepared;
    kl_prepare_targets(log_target, 1, &target, &prepared);
    FOR_EACH_BATCH (i, call->count) {
        vreal values[BATCH];
        load_batch(storage, xs + i * size, values);
        UNROLLED_FOR (k, BATCH) {
            values[k] = kl_prepared_term(log_target, &prepared, values[k]);
        }
        write_terms(storage, streams, out + i * size, values);
    }
}

INLINE void unmasked_terms(enum dtype storage, bool log_target, const struct map_call *call) {
    if (call->constant) {
        terms_of_one_target(storage, log_target, call);
        return;
    }
    if (call->workspace->memo == MEMO_EMPTY) {
        call->workspace->memo = prepare_targets(storage, log_target, call);
    }
    if (call->workspace->memo == MEMO_FILLED) {
        prepared_terms_loop(storage, log_target, call);
    } else {
        kl_terms_loop(storage, log_target, false, call);
    }
}

static void kl_div_terms_kernel(const struct map_call *call) {
    const bool log_target = ((const struct kl_div_options *)call->options)->log_target;
    if (call->inputs > KL_MASK) {
        kl_terms_loop(DTYPE_REAL, log_target, true, call);
    } else if (log_target) {
        WITH_CONSTANT_STORAGE(unmasked_terms, call->storage, true, call);
    } else {
        WITH_CONSTANT_STORAGE(unmasked_terms, call->storage, false, call);
    }
}
