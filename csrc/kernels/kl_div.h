/* The terms of kl_div, stored or summed.
 *
 * A batch whose targets are all ordinary takes the short formulas. Any other takes the general
 * ones, which give ordinary lanes the same bits, so a term never depends on its neighbours. */
#pragma once

#include "kernels/columns.h"
#include "math/exp.h"
#include "math/log.h"

INLINE vreal kl_term(vreal x, vreal p) { return p * log_minus(log_split(p, 0), x); }

INLINE vreal kl_term_general(vreal x, vreal p) {
    const vreal ratio = log_minus(log_split_subnormal(p, 0), x);
    /* log_split reads infinity as a finite number, but its logarithm is itself. */
    const vreal term = p * v_select(v_equal(p, v_splat(INFINITY)), p - x, ratio);
    const vreal at_zero = v_select(v_is_nan(x), x, v_zero());
    return v_select(v_less(v_zero(), p), term,
                    v_select(v_equal(p, v_zero()), at_zero, v_splat(NAN)));
}

INLINE vreal kl_log_term(vreal x, vreal log_p) { return exp_scaled(log_p, v_zero()) * (log_p - x); }

INLINE vreal kl_log_term_general(vreal x, vreal log_p) {
    const vreal p = exp_anywhere(log_p);
    /* A probability that only underflowed is still positive, so an infinite x decides. */
    const vmask infinite = m_and(v_equal(v_abs(x), v_splat(INFINITY)), v_is_finite(log_p));
    const vreal term =
        v_select(v_equal(p, v_zero()), v_select(infinite, -x, v_zero()), p * (log_p - x));
    return v_select(v_unordered(x, log_p), v_splat(NAN), term);
}

/* NaN may count as ordinary: the short formulas pass it on. */
INLINE bool kl_targets_are_ordinary(bool log_target, int count, const vreal *target) {
    const vreal floor = v_splat(log_target ? -EXP_NORMAL_LIMIT : REAL_MIN);
    const vreal ceiling = v_splat(log_target ? EXP_NORMAL_LIMIT : INFINITY);
    /* The running bound comes second, so a NaN cannot hide what other vectors hold. */
    vreal lowest = ceiling;
    vreal highest = floor;
    UNROLLED for (int k = 0; k < count; k++) {
        lowest = v_min(target[k], lowest);
        highest = v_max(target[k], highest);
    }
    return m_all(m_and(v_less(floor, lowest), v_less(highest, ceiling)));
}

INLINE void kl_terms(bool log_target, int count, const vreal *x, const vreal *target,
                     vreal *terms) {
    const bool ordinary = __builtin_expect(kl_targets_are_ordinary(log_target, count, target), 1);
    if (ordinary && log_target) {
        UNROLLED for (int k = 0; k < count; k++) { terms[k] = kl_log_term(x[k], target[k]); }
    } else if (ordinary) {
        UNROLLED for (int k = 0; k < count; k++) { terms[k] = kl_term(x[k], target[k]); }
    } else if (log_target) {
        UNROLLED for (int k = 0; k < count; k++) {
            terms[k] = kl_log_term_general(x[k], target[k]);
        }
    } else {
        UNROLLED for (int k = 0; k < count; k++) { terms[k] = kl_term_general(x[k], target[k]); }
    }
}

INLINE void kl_terms_loop(enum dtype storage, bool log_target, bool masked,
                          const struct map_call *call) {
    const ptrdiff_t size = dtype_size(storage);
    const char *xs = call->inputs[KL_X] + call->first * size;
    const char *targets = call->inputs[KL_TARGET] + call->first * size;
    const char *mask = masked ? call->inputs[KL_MASK] + call->first : NULL;
    char *out = call->out;
    const ptrdiff_t count = call->count;
    for (ptrdiff_t i = 0; i < count; i += BATCH_ELEMENTS) {
        vreal x[BATCH];
        vreal target[BATCH];
        vreal terms[BATCH];
        load_batch(storage, xs + i * size, x);
        load_batch(storage, targets + i * size, target);
        kl_terms(log_target, BATCH, x, target, terms);
        if (masked) {
            UNROLLED for (ptrdiff_t k = 0; k < BATCH; k++) {
                terms[k] = v_select(v_nonzero_bytes(mask + i + k * LANES), terms[k], v_zero());
            }
        }
        store_batch(storage, out + i * size, terms);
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
    UNROLLED for (int k = 0; k < count; k++) {
        x[k] = load_vector(self.storage, cursor_line(at, KL_X, line + k));
        target[k] = load_vector(self.storage, cursor_line(at, KL_TARGET, line + k));
    }
    kl_terms(self.variant, count, x, target, terms[KL_SUM]);
    if (self.masked) {
        UNROLLED for (int k = 0; k < count; k++) {
            const vmask kept = v_nonzero_bytes(cursor_line(at, KL_MASK, line + k));
            terms[KL_SUM][k] = v_select(kept, terms[KL_SUM][k], v_zero());
            terms[KL_COUNT][k] = v_select(kept, v_splat(1), v_zero());
        }
    }
}

INLINE void kl_sums_loop(enum dtype storage, bool log_target, bool masked,
                         const struct column_call *call) {
    sum_columns((struct summand){storage, masked, log_target, 1 + masked, NULL}, NULL, kl_summands,
                call);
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
