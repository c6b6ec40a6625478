/* The passes over one softmax, and those that find maxima. */
#pragma once

#include "engine/loops/columns.h"
#include "engine/loops/gradients.h"
#include "engine/loops/maxima.h"
#include "math/softmax.h"
#include "ops/logits/kernels.h"

/* These three ignore NaN. It still reaches the result, through the sums that follow. */
static void maxima_of_one_kernel(const struct column_call *call) {
    WITH_CONSTANT_STORAGE(maxima_of_columns, call->storage, 1, call);
}

static void maxima_of_two_kernel(const struct column_call *call) {
    WITH_CONSTANT_STORAGE(maxima_of_columns, call->storage, 2, call);
}

static void first_maxima_kernel(const struct column_call *call) {
    WITH_CONSTANT_STORAGE(first_maxima_of_columns, call->storage, 2, call);
}

struct softmax_frame {
    vreal maximum;
    struct coldness coldness;
    real drop_scale;
    enum softmax_sums kind;
};

INLINE bool softmax_summands(struct summand self, struct cursor at, ptrdiff_t line, int count,
                             vreal terms[MOST_ACCUMULATORS][BATCH]) {
    const struct softmax_frame *row = self.context;
    vreal logits[BATCH];
    load_lines(self.inputs.storage, at, LOGITS_MODEL, line, count, logits);
    if (row->kind == FINE_WEIGHTS) {
        fine_weights_of(row->coldness, count, logits, row->maximum, terms[0]);
        return true;
    }
    vreal depths[BATCH];
    vreal weights[BATCH];
    depths_of(row->coldness, count, logits, row->maximum, depths);
    UNROLLED_FOR (k, count) {
        depths[k] = floored(depths[k]);
    }
    weights_of(count, depths, weights);
    UNROLLED_FOR (k, count) {
        const vmask is_tie = v_equal(depths[k], v_zero());
        terms[SUM_LOWER_WEIGHTS][k] = v_select(is_tie, v_zero(), weights[k]);
        terms[SUM_TIES][k] = v_select(is_tie, v_splat(1), v_zero());
        terms[SUM_OF_DEPTHS][k] = weights[k] * depths[k];
        if (row->kind == WITH_DROPS) {
            terms[SUM_OF_DEPTHS][k] =
                v_fma(logits[k], v_splat(row->drop_scale), row->maximum * -row->drop_scale);
        }
    }
    return true;
}

INLINE void softmax_sums_loop(enum dtype storage, enum softmax_sums kind,
                              const struct column_call *call) {
    const struct softmax_options *options = call->options;
    struct softmax_frame row = {v_zero(), coldness_of((real)options->temperature),
                                (real)drop_scale(DTYPE_REAL, options->temperature), kind};
    const struct summand summand = {.inputs = {storage, 1, false},
                                    .sums = kind == FINE_WEIGHTS   ? 1
                                            : kind == WEIGHTS_ONLY ? SUM_OF_DEPTHS
                                                                   : SOFTMAX_SUMS,
                                    .special_loops =
                                        kind == WITH_DROPS ? NO_SPECIAL_LOOP : FOLDED_LOOP,
                                    .parameter_places = {&row.maximum},
                                    .context = &row};
    sum_columns(summand, softmax_summands, call);
}

static void weights_kernel(const struct column_call *call) {
    WITH_CONSTANT_STORAGE(softmax_sums_loop, call->storage, WEIGHTS_ONLY, call);
}

static void drops_kernel(const struct column_call *call) {
    WITH_CONSTANT_STORAGE(softmax_sums_loop, call->storage, WITH_DROPS, call);
}

static void weighted_depths_kernel(const struct column_call *call) {
    WITH_CONSTANT_STORAGE(softmax_sums_loop, call->storage, WITH_WEIGHTED_DEPTHS, call);
}

static void fine_weights_kernel(const struct column_call *call) {
    WITH_CONSTANT_STORAGE(softmax_sums_loop, call->storage, FINE_WEIGHTS, call);
}

struct softmax_slope {
    struct coldness coldness;
    real slope;
};

INLINE void softmax_gradients(struct slopes self, const vreal *parameters, struct cursor at,
                              int count, vreal gradients[MOST_GRADIENTS][BATCH]) {
    const struct softmax_slope *common = self.context;
    vreal depths[BATCH];
    vreal weights[BATCH];
    UNROLLED_FOR (k, count) {
        const vreal logit = load_vector(self.inputs.storage, cursor_line(at, LOGITS_MODEL, k));
        depths[k] = floored(depth_of(common->coldness, logit, parameters[ROW_MODEL_MAX]));
    }
    weights_of(count, depths, weights);
    UNROLLED_FOR (k, count) {
        const vreal line = v_fma(depths[k], v_splat(common->slope), parameters[SOFTMAX_INTERCEPT]);
        gradients[0][k] = times_factor(v_fma(weights[k], line, parameters[SOFTMAX_OFFSET]),
                                       parameters[SOFTMAX_SCALE], parameters[SOFTMAX_BOOST]);
    }
}

INLINE void softmax_gradients_loop(enum dtype storage, const struct column_call *call) {
    const struct softmax_options *options = call->options;
    struct softmax_slope common = {coldness_of((real)options->temperature), (real)options->slope};
    const struct slopes slopes = {
        {storage, 1, false}, SOFTMAX_PARAMETERS, SOFTMAX_SCALE, BATCH, &common};
    gradients_of_columns(slopes, softmax_gradients, call);
}

static void softmax_gradients_kernel(const struct column_call *call) {
    WITH_CONSTANT_STORAGE(softmax_gradients_loop, call->storage, call);
}
