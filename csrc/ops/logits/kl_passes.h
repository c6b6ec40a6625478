/* The passes of kl_div_with_logits. math/logits_kl.h has the method. */
#pragma once

#include "engine/loops/columns.h"
#include "math/logits_kl.h"
#include "ops/logits/kernels.h"

INLINE struct row_frame frame_for(const struct column_call *call) {
    const real temperature = (real)((const struct kl_options *)call->options)->temperature;
    const struct coldness coldness = coldness_of(temperature);
    const bool extreme = coldness.before != 1 || coldness.after != 1;
    return (struct row_frame){.model_max = v_zero(),
                              .target_max = v_zero(),
                              .centre = v_zero(),
                              .inverse_temperature = v_splat(extreme ? NAN : coldness.inverse),
                              .coldness = coldness};
}

OUT_OF_LINE void general_classes(const struct row_frame *row, bool recentred,
                                 real logits[CLASS_BATCH][2][LANES],
                                 struct class_terms terms[CLASS_BATCH]) {
    UNROLLED_FOR (k, CLASS_BATCH) {
        terms[k] = general_class_terms(row, recentred, v_load(logits[k][LOGITS_MODEL]),
                                       v_load(logits[k][LOGITS_TARGET]));
    }
}

/* The terms of `count` lines from `line`, at most CLASS_BATCH. */
INLINE void class_batch(enum dtype storage, const struct row_frame *row, bool recentred,
                        struct cursor at, ptrdiff_t line, int count, struct class_terms *terms) {
    struct class_logs logs[CLASS_BATCH];
    UNROLLED_FOR (k, count) {
        logs[k] = class_logs(row, recentred,
                             load_vector(storage, cursor_line(at, LOGITS_MODEL, line + k)),
                             load_vector(storage, cursor_line(at, LOGITS_TARGET, line + k)));
    }
    const vmask ordinary = m_and(is_ordinary_class(logs[0]), is_ordinary_class(logs[count - 1]));
    if (__builtin_expect(m_all(ordinary), 1)) {
        ordinary_class_terms(count, logs, terms);
        return;
    }
    /* Plain arrays, not vectors. general_classes would read vectors with aligned loads, which
     * tests/native/machine_code.py rejects unless it can see that they are from the stack. */
    real logits[CLASS_BATCH][2][LANES];
    struct class_terms general[CLASS_BATCH];
    UNROLLED_FOR (k, CLASS_BATCH) {
        UNROLLED_FOR (input, 2) {
            v_store(logits[k][input],
                    load_vector(storage, cursor_line(at, input, line + k % count)));
        }
    }
    /* Passing `row` itself would force it into memory, and the compiler could then not hoist what
     * depends only on the row out of the loop. */
    const struct row_frame copy = *row;
    general_classes(&copy, recentred, logits, general);
    UNROLLED_FOR (k, count) {
        terms[k] = general[k];
    }
}

struct kl_context {
    const struct row_frame *row;
    bool recentred;
};

INLINE bool kl_summands(struct summand self, struct cursor at, ptrdiff_t line, int count,
                        vreal terms[MOST_ACCUMULATORS][BATCH]) {
    const struct kl_context *context = self.context;
    const int together = count < CLASS_BATCH ? count : CLASS_BATCH;
    UNROLLED_FOR (part, count / together) {
        const ptrdiff_t first = part * together;
        struct class_terms classes[CLASS_BATCH];
        class_batch(self.inputs.storage, context->row, context->recentred, at, line + first,
                    together, classes);
        UNROLLED_FOR (k, together) {
            terms[SUM_WEIGHT][first + k] = classes[k].weight;
            terms[SUM_FIRST][first + k] = classes[k].first;
            terms[SUM_SECOND][first + k] = classes[k].second;
        }
    }
    return true;
}

INLINE void kl_sums_loop(enum dtype storage, bool recentred, const struct column_call *call) {
    struct row_frame row = frame_for(call);
    const struct kl_context context = {&row, recentred};
    const struct summand summand = {
        .inputs = {storage, 2, false},
        .sums = KL_SUMS,
        /* Few long rows are summed a second time, so a special loop for that would not pay. */
        .special_loops = recentred ? NO_SPECIAL_LOOP : FOLDED_LOOP,
        .parameter_places = {&row.model_max, &row.target_max, &row.centre},
        .context = &context};
    sum_columns(summand, kl_summands, call);
}

static void kl_sums_kernel(const struct column_call *call) {
    if (((const struct kl_options *)call->options)->recentred) {
        WITH_CONSTANT_STORAGE(kl_sums_loop, call->storage, true, call);
    } else {
        WITH_CONSTANT_STORAGE(kl_sums_loop, call->storage, false, call);
    }
}

/* Divides in float64, because a float32 G may overflow where G / W does not. */
INLINE vreal sum_over_weight(const double *totals, ptrdiff_t pitch, ptrdiff_t sum) {
    double ratios[LANES];
    FOR_EACH_LANE {
        ratios[lane] = totals[2 * pitch * sum + lane] / totals[2 * pitch * SUM_WEIGHT + lane];
    }
    return load_doubles(ratios);
}

INLINE void record_estimate(const struct kl_finish_call *call, ptrdiff_t row,
                            struct row_estimate estimate) {
    const ptrdiff_t pitch = call->pitch;
    double *parameters = call->parameters + row;
    const vmask pending = m_not(v_bytes_equal(call->pending + row, 0));
    const vmask defined = m_and(v_is_finite(load_doubles(parameters + ROW_MODEL_MAX * pitch)),
                                v_is_finite(load_doubles(parameters + ROW_TARGET_MAX * pitch)));
    const vreal kl = v_select(defined, estimate.kl, v_splat(NAN));
    double *kls = parameters + ROW_KL * pitch;
    double *centres = parameters + ROW_CENTRE * pitch;
    store_doubles(kls, v_select(pending, kl, load_doubles(kls)));
    double *weights = parameters + ROW_WEIGHT * pitch;
    const vreal weight = load_doubles(call->totals + 2 * pitch * SUM_WEIGHT + row);
    store_doubles(weights, v_select(pending, weight, load_doubles(weights)));
    store_doubles(centres,
                  load_doubles(centres) + v_select(pending, estimate.centre_error, v_zero()));

    const vmask is_pending_again = m_and(m_and(pending, defined), estimate.cancelled);
    uint8_t *flags = call->pending + row;
    memset(flags, 0, LANES);
    if (m_any(is_pending_again)) {
        real again[LANES];
        v_store(again, v_select(is_pending_again, v_splat(1), v_zero()));
        FOR_EACH_LANE {
            flags[lane] = again[lane] != 0;
        }
    }
}

INLINE void finish_vectors(const struct kl_finish_call *call, ptrdiff_t row, int count) {
    vreal firsts[BATCH];
    vreal seconds[BATCH];
    struct row_estimate estimates[BATCH];
    uint8_t any_pending = 0;
    for (ptrdiff_t k = 0; k < count * (ptrdiff_t)LANES; k++) {
        any_pending |= call->pending[row + k];
    }
    if (!any_pending) {
        return;
    }
    UNROLLED_FOR (k, count) {
        firsts[k] = sum_over_weight(call->totals + row + k * LANES, call->pitch, SUM_FIRST);
        seconds[k] = sum_over_weight(call->totals + row + k * LANES, call->pitch, SUM_SECOND);
    }
    estimate_rows(count, firsts, seconds, estimates);
    UNROLLED_FOR (k, count) {
        record_estimate(call, row + k * LANES, estimates[k]);
    }
}

static void kl_finish_kernel(const struct kl_finish_call *shared_call) {
    const struct kl_finish_call call = *shared_call;
    ptrdiff_t row = 0;
    for (; row + BATCH_ELEMENTS <= call.rows; row += BATCH_ELEMENTS) {
        finish_vectors(&call, row, BATCH);
    }
    for (; row < call.rows; row += LANES) {
        finish_vectors(&call, row, 1);
    }
}
