/* The passes of kl_div_with_logits. math/logits_kl.h has the method. */
#pragma once

#include "engine/loops/columns.h"
#include "math/logits_kl.h"
#include "ops/logits/kernels.h"

INLINE struct pair_frame frame_for(const struct column_call *call) {
    const real temperature = (real)((const struct kl_options *)call->options)->temperature;
    return (struct pair_frame){v_zero(), v_zero(), v_zero(), coldness_of(temperature)};
}

OUT_OF_LINE void general_classes(const struct pair_frame *row, int count,
                                 real logits[BATCH][2][LANES], struct class_terms terms[BATCH]) {
    for (int k = 0; k < count; k++) {
        terms[k] = general_class_terms(row, v_load(logits[k][LOGITS_MODEL]),
                                       v_load(logits[k][LOGITS_TARGET]));
    }
}

/* The first half of the work on `count` lines from `line`. Tells whether they are all ordinary. */
INLINE bool weigh_lines(enum dtype storage, const struct pair_frame *row, struct cursor at,
                        ptrdiff_t line, int count, struct weighed_class *weighed) {
    vreal models[BATCH];
    vreal targets[BATCH];
    load_lines(storage, at, LOGITS_MODEL, line, count, models);
    load_lines(storage, at, LOGITS_TARGET, line, count, targets);
    return weigh_classes(row, count, models, targets, weighed);
}

/* The second half, given what the first returned and wrote. */
INLINE void terms_of_lines(enum dtype storage, const struct pair_frame *row, struct cursor at,
                           ptrdiff_t line, int count, bool are_ordinary,
                           const struct weighed_class *weighed, struct class_terms *terms) {
    if (__builtin_expect(are_ordinary, 1)) {
        ordinary_class_terms(count, weighed, terms);
        return;
    }
    /* Plain arrays, not vectors. general_classes would read vectors with aligned loads, which
     * tests/native/machine_code.py rejects unless it can see that they are from the stack. */
    real logits[BATCH][2][LANES];
    struct class_terms general[BATCH];
    UNROLLED_FOR (k, count) {
        UNROLLED_FOR (input, 2) {
            v_store(logits[k][input], load_vector(storage, cursor_line(at, input, line + k)));
        }
    }
    /* Passing `row` itself would force it into memory, and the compiler could then not hoist what
     * depends only on the row out of the loop. */
    const struct pair_frame copy = *row;
    general_classes(&copy, count, logits, general);
    UNROLLED_FOR (k, count) {
        terms[k] = general[k];
    }
}

/* The classes of a run, between its two steps. */
struct kl_run {
    struct weighed_class classes[RUN_LINES];
    bool are_ordinary[RUN_LINES]; /* for the batch that starts at each line */
};

struct kl_context {
    const struct pair_frame *row;
    struct kl_run *run;
};

INLINE bool kl_summands(struct summand self, struct cursor at, ptrdiff_t line, int count,
                        vreal terms[MOST_ACCUMULATORS][BATCH]) {
    const struct kl_context *context = self.context;
    struct kl_run *run = context->run;
    const enum dtype storage = self.inputs.storage;
    if (self.step == 0) {
        run->are_ordinary[line] =
            weigh_lines(storage, context->row, at, line, count, run->classes + line);
        return true;
    }
    struct class_terms classes[BATCH];
    terms_of_lines(storage, context->row, at, line, count, run->are_ordinary[line],
                   run->classes + line, classes);
    UNROLLED_FOR (k, count) {
        terms[SUM_WEIGHT][k] = classes[k].weight;
        terms[SUM_FIRST][k] = classes[k].first;
        terms[SUM_SECOND][k] = classes[k].second;
    }
    return true;
}

INLINE void kl_sums_loop(enum dtype storage, const struct column_call *call) {
    struct pair_frame row = frame_for(call);
    struct kl_run run;
    const struct summand summand = {
        .inputs = {storage, 2, false},
        .sums = KL_SUMS,
        .special_loops = FOLDED_LOOP,
        .parameter_places = {&row.model_max, &row.target_max, &row.centre},
        .context = &(struct kl_context){&row, as_unaligned(&run)},
        .early_steps = 1};
    sum_columns(summand, kl_summands, call);
}

static void kl_sums_kernel(const struct column_call *call) {
    WITH_CONSTANT_STORAGE(kl_sums_loop, call->storage, call);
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
