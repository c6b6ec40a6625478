/* The kernels of every function of logits. The headers named below explain the quantities. */
#pragma once

#include "engine/dispatch.h"
#include "engine/kernel_calls.h"

/* Operands. A function of one array of logits has SOLE_GRADIENT in place of the last three. */
enum { LOGITS_MODEL, LOGITS_TARGET, LOGITS_MODEL_GRADIENT, LOGITS_TARGET_GRADIENT };
enum { SOLE_GRADIENT = 1 };

/* A row's parameters start with these. One softmax has only the first. */
enum { ROW_MODEL_MAX, ROW_TARGET_MAX, ROW_CENTRE };

/* In each list of parameters the last two, a scale and a boost, are the factor of the gradients. */

/* ---- One softmax: math/softmax.h. A gradient is the factor times
 *      weight * (slope * depth + intercept) + offset. */

enum {
    SOFTMAX_SUM = ROW_MODEL_MAX + 1, /* the operator's own; no kernel reads it */
    SOFTMAX_INTERCEPT,
    SOFTMAX_OFFSET,
    SOFTMAX_SCALE,
    SOFTMAX_BOOST,
    SOFTMAX_PARAMETERS,
};

/* Classes that tie for the maximum are counted apart, so that the others' weight keeps its digits
 * however small it is beside theirs. */
enum { SUM_LOWER_WEIGHTS, SUM_TIES, SUM_OF_DEPTHS, SOFTMAX_SUMS };

enum softmax_sums {
    WEIGHTS_ONLY,
    WITH_DROPS, /* each logit less the maximum, times drop_scale */
    WITH_WEIGHTED_DEPTHS,
    FINE_WEIGHTS, /* all in the first sum, ties too */
    SOFTMAX_KERNELS,
};

/* Keeps the sum of the drops from overflowing, or for a tiny T keeps them from underflowing. */
static inline double drop_scale(enum dtype precision, double temperature) {
    return temperature < 0x1p-60 ? 1 : precision == DTYPE_FLOAT64 ? 0x1p-40 : 0x1p-6;
}

struct softmax_options {
    double temperature;
    double slope;
};

/* ---- KL: math/logits_kl.h. */

enum {
    ROW_KL = ROW_CENTRE + 1,
    ROW_WEIGHT, /* W */
    ROW_GRADIENT_SCALE,
    ROW_GRADIENT_BOOST,
    ROW_PARAMETERS,
};

enum { SUM_WEIGHT, SUM_FIRST, SUM_SECOND, KL_SUMS };

struct kl_options {
    double temperature;
    bool recentred; /* some ROW_CENTRE may be other than 0 */
};

/* For each row that is `pending`, turns its sums into ROW_KL and ROW_WEIGHT, moves ROW_CENTRE to
 * where the two distributions have equal mass, and leaves it pending only if the KL lost too many
 * digits. */
struct kl_finish_call {
    ptrdiff_t rows;
    ptrdiff_t pitch;
    const double *totals;
    double *parameters;
    uint8_t *pending;
};

/* ---- Jensen-Shannon, and KL both ways: math/logits_pair.h. */

enum {
    JS_MODEL_KL = ROW_CENTRE + 1, /* KL(q || m) */
    JS_TARGET_PART,               /* beta * KL(p || m) */
    JS_WEIGHT,                    /* the sum of the target's weights; NaN if the row is not valid */
    JS_SCALE,
    JS_BOOST,
    JS_PARAMETERS,
};

enum { SUM_SURPLUS, SUM_JS, SUM_MODEL_KL, JS_SUMS };
enum { SUM_FORWARD_KL = SUM_SURPLUS + 1, SUM_REVERSE_KL, BOTH_KL_SUMS };

struct js_options {
    double temperature;
    double target_share, model_share, pivot;
};

/* ---- Sparse KL: outcomes.h. */

/* Entry j of row i is at [j * rows + i] in an array of entries. One that is read has WIDEST_VECTOR
 * more numbers after its last. The other arrays have a number for each row, and a panel's pitch. */
struct outcomes_call {
    ptrdiff_t rows, entries, classes;
    double temperature;
    bool target_has_bucket;
    enum dtype precision;                  /* whose bound must be met */
    const double *logits, *log_probs;      /* of the entries */
    const double *other_max, *other_total; /* of the model's classes that are not listed */
    double *divergences;

    /* NULL unless gradients are wanted. */
    const double *scales, *boosts;
    double *logit_gradients, *log_prob_gradients; /* of the entries */
    double *bucket_surplus;                       /* q - p */
};

/* Replaces each of some numbers with a function of it. */
typedef void number_kernel(double *numbers, ptrdiff_t count);

struct logits_kernels {
    column_kernel *maxima[2];    /* of one input and of two, numbered as the operands are */
    column_kernel *first_maxima; /* of two */
    column_kernel *softmax_sums[SOFTMAX_KERNELS], *softmax_gradients;
    column_kernel *kl_sums, *kl_gradients;
    void (*kl_finish)(const struct kl_finish_call *call);
    column_kernel *js_sums, *js_gradients;
    column_kernel *both_kl_sums; /* at a temperature of 1 */

    /* For the few numbers that each row has. Only the float64 table has these. The first three take
     * NaN and infinities, and the logarithms take no negative number. */
    number_kernel *exp, *log, *log_of_one_plus;
    void (*outcomes)(const struct outcomes_call *call);
};
DECLARE_KERNELS(logits)
