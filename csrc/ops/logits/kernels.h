/* The kernels of every function of logits. math/softmax.h defines p, q, T, Z, depth, weight, gap
 * and centre, and the header that each section names has its method. */
#pragma once

#include "engine/dispatch.h"
#include "engine/kernel_calls.h"

/* Operands. A function of one array of logits has only LOGITS_MODEL and SOLE_GRADIENT. */
enum { LOGITS_MODEL, LOGITS_TARGET, LOGITS_MODEL_GRADIENT, LOGITS_TARGET_GRADIENT };
enum { SOLE_GRADIENT = 1 };

/* Parameters are numbers that a panel keeps for each row. Every list of them below starts with
 * these, or for one softmax with just the first. It ends with a scale and a boost, which make up
 * the factor that multiplies the row's gradients (`struct factor` in steps.h). */
enum { ROW_MODEL_MAX, ROW_TARGET_MAX, ROW_CENTRE };

/* ---- One softmax: math/softmax.h. A gradient is the factor times
 *      weight * (slope * depth + intercept) + offset. */

enum {
    SOFTMAX_SUM = ROW_MODEL_MAX + 1, /* Z or Z - 1, as the operator chooses; no kernel reads it */
    SOFTMAX_INTERCEPT,
    SOFTMAX_OFFSET,
    SOFTMAX_SCALE,
    SOFTMAX_BOOST,
    SOFTMAX_PARAMETERS,
};

/* Classes that tie for the maximum, whose weights are 1, are counted apart from the lower ones. The
 * sum of the lower weights then keeps its digits even when it is far below 1. */
enum { SUM_LOWER_WEIGHTS, SUM_TIES, SUM_OF_DEPTHS, SOFTMAX_SUMS };

/* Which sums a pass takes. */
enum softmax_sums {
    WEIGHTS_ONLY,
    WITH_DROPS,           /* SUM_OF_DEPTHS adds the drops, logit - maximum, times drop_scale */
    WITH_WEIGHTED_DEPTHS, /* SUM_OF_DEPTHS adds weight * depth */
    FINE_WEIGHTS,         /* one sum of all the weights, ties included, by fine_weights_of */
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
};

/* For each row that is `pending`, turns its sums into ROW_KL and ROW_WEIGHT, and adds L to
 * ROW_CENTRE. The row stays pending only if its KL lost too many digits and must be summed
 * again. */
struct kl_finish_call {
    ptrdiff_t rows;
    ptrdiff_t pitch;
    const double *totals;
    double *parameters;
    uint8_t *pending;
};

/* ---- Jensen-Shannon, and KL both ways: math/logits_pair.h. The mixture m is
 *      beta * p + (1 - beta) * q. */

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

/* An entry is a class that the target lists. Entry j of row i is at [j * rows + i] in an array of
 * entries. Whole vectors are loaded, so the two that are read need WIDEST_VECTOR numbers of
 * padding. The other arrays have one number for each row, padded to the panel's pitch. */
struct outcomes_call {
    ptrdiff_t rows, entries, classes;
    double temperature;
    bool target_has_bucket;
    enum dtype precision;                  /* the call's, whose error bound applies */
    const double *logits, *log_probs;      /* of the entries */
    const double *other_max, *other_total; /* of the model's unlisted classes: top logit and Z */
    double *divergences;

    /* NULL unless gradients are wanted. */
    const double *scales, *boosts;
    double *logit_gradients, *log_prob_gradients; /* of the entries */
    double *bucket_surplus;                       /* q - p of the bucket */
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

    /* For the few numbers that each row has, and only in the float64 table. The first three accept
     * NaN and infinities, but the logarithms must not be given a negative number. */
    number_kernel *exp, *log, *log_of_one_plus;
    void (*outcomes)(const struct outcomes_call *call);
};
DECLARE_KERNELS(logits)
