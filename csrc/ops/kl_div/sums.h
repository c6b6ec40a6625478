/* The sums of kl_div's terms. Each run tries the short formulas of math/kl_terms.h, and is summed
 * again by the general ones where those fail. */
#pragma once

#include "engine/loops/columns.h"
#include "math/kl_terms.h"
#include "ops/kl_div/kernels.h"

struct kl_formula {
    bool log_target, general;
    vreal *one_target; /* if not NULL, the target of every line, which then takes one logarithm */
};

INLINE bool kl_summands(struct summand self, struct cursor at, ptrdiff_t line, int count,
                        vreal terms[MOST_ACCUMULATORS][BATCH]) {
    const struct kl_formula *formula = self.context;
    vreal x[BATCH];
    vreal target[BATCH];
    UNROLLED_FOR (k, count) {
        target[k] = formula->one_target
                        ? *formula->one_target
                        : load_vector(self.inputs.storage, cursor_line(at, KL_TARGET, line + k));
    }
    if (!formula->general &&
        __builtin_expect(!kl_targets_are_summable(formula->log_target, count, target), 0)) {
        return false;
    }
    load_lines(self.inputs.storage, at, KL_X, line, count, x);
    kl_terms(formula->log_target, formula->general, count, x, target, terms[KL_SUM]);
    if (self.inputs.masked) {
        UNROLLED_FOR (k, count) {
            const vmask outside = v_bytes_equal(cursor_line(at, KL_MASK, line + k), 0);
            terms[KL_SUM][k] = v_select(outside, v_zero(), terms[KL_SUM][k]);
            terms[KL_COUNT][k] = v_select(outside, v_zero(), v_splat(1));
        }
    }
    return true;
}

INLINE struct summand kl_summand(enum dtype storage, bool masked,
                                 const struct kl_formula *formula) {
    const bool has_targets = !formula->one_target;
    return (struct summand){
        .inputs = {storage, 1 + has_targets, masked},
        .sums = 1 + masked,
        .special_loops = has_targets && !masked ? FOLDED_LOOP | REPEATED_INPUT_LOOP : FOLDED_LOOP,
        .parameter_places = {formula->one_target},
        .context = formula};
}

INLINE bool has_log_target(const struct column_call *call) {
    return ((const struct kl_div_options *)call->options)->log_target;
}

INLINE void general_run(enum dtype storage, bool masked, vreal *one_target,
                        const struct column_call *call, ptrdiff_t first, ptrdiff_t column) {
    const struct kl_formula formula = {has_log_target(call), true, one_target};
    sum_one_run(kl_summand(storage, masked, &formula), kl_summands, call, first, column);
}

OUT_OF_LINE void sum_by_general_formulas(const struct column_call *call, ptrdiff_t first,
                                         ptrdiff_t column) {
    vreal target;
    if (call->data[KL_MASK]) {
        WITH_CONSTANT_STORAGE(general_run, call->storage, true, NULL, call, first, column);
    } else if (call->data[KL_TARGET]) {
        WITH_CONSTANT_STORAGE(general_run, call->storage, false, NULL, call, first, column);
    } else { /* sums_of_one_target_kernel has the target as a parameter, not as an operand */
        WITH_CONSTANT_STORAGE(general_run, call->storage, false, &target, call, first, column);
    }
}

INLINE void kl_sums_loop(enum dtype storage, bool log_target, bool masked,
                         const struct column_call *call) {
    const struct kl_formula formula = {log_target, false, NULL};
    sum_columns_with_fallback(kl_summand(storage, masked, &formula), kl_summands,
                              sum_by_general_formulas, call);
}

static void kl_div_sums_kernel(const struct column_call *call) {
    if (call->data[KL_MASK]) {
        WITH_CONSTANT_STORAGE(kl_sums_loop, call->storage, has_log_target(call), true, call);
    } else if (has_log_target(call)) {
        WITH_CONSTANT_STORAGE(kl_sums_loop, call->storage, true, false, call);
    } else {
        WITH_CONSTANT_STORAGE(kl_sums_loop, call->storage, false, false, call);
    }
}

INLINE void one_target_loop(enum dtype storage, bool log_target, const struct column_call *call) {
    vreal target;
    const struct kl_formula formula = {log_target, false, &target};
    sum_columns_with_fallback(kl_summand(storage, false, &formula), kl_summands,
                              sum_by_general_formulas, call);
}

static void sums_of_one_target_kernel(const struct column_call *call) {
    if (has_log_target(call)) {
        WITH_CONSTANT_STORAGE(one_target_loop, call->storage, true, call);
    } else {
        WITH_CONSTANT_STORAGE(one_target_loop, call->storage, false, call);
    }
}
