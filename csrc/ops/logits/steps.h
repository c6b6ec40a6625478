/* The steps that the functions of logits share. Each works on the rows that `panel->wanted` marks,
 * and may leave garbage for the others. */
#pragma once

#include "api/row_function.h"
#include "ops/logits/kernels.h"

enum {
    BOTH_INPUTS = 1 << LOGITS_MODEL | 1 << LOGITS_TARGET,
    BOTH_GRADIENTS = 1 << LOGITS_MODEL_GRADIENT | 1 << LOGITS_TARGET_GRADIENT,
};

/* The table that has exp, log and the outcomes kernel, whatever the call's precision. */
static inline const struct logits_kernels *number_kernels(void) {
    return logits_kernels(DTYPE_FLOAT64);
}

/* Checks an option that must lie in [0, 1]. */
bool check_share(struct call *call, const char *name, double value);

/* Zeroes the first `count` parameters, and tells whether any row is wanted. */
bool start_measuring(struct panel *panel, int count);

/* Sets ROW_MODEL_MAX and, for a call with two arrays of logits, ROW_TARGET_MAX. */
void find_maxima(const struct call *call, struct panel *panel, bool swapped,
                 const struct holes *holes);

/* Leaves the sums of that kind in the panel's totals, for the logits of `input`. */
void sum_softmax(const struct call *call, struct panel *panel, enum softmax_sums kind, int input,
                 const struct holes *holes);

/* From those totals, each row's excess: Z - 1, which keeps digits that Z would round away. It is
 * NaN for a row that is not valid, which is one with a NaN, with +inf or with no finite logit. */
void take_excess(struct panel *panel, double *excess);

/* Finds the excess of both inputs, and from them the true ROW_CENTRE. The maxima must be known. */
void centre_pair(const struct call *call, struct panel *panel, double *model_excess,
                 double *target_excess);

/* (logit - maximum) / T, where the difference alone may overflow. */
static inline double depth_below(double maximum, double logit, double temperature) {
    const double difference = logit - maximum;
    return isinf(difference) && temperature > 1 ? logit / temperature - maximum / temperature
                                                : difference / temperature;
}

/* The depth of each row's label in the logits of `input`, whose maxima are known. */
void pick_depths(const struct call *call, struct panel *panel, int input, double *depths);

void zero_unwanted(const struct panel *panel, double *values);

/* Unlike fmax, this keeps a NaN. */
static inline double not_negative(double value) { return value < 0 ? 0 : value; }

/* What multiplies a row's gradients: its upstream gradient / (its total weight * T). That can be
 * out of range when the gradients are not, so it is held as scale * boost * boost. The three are in
 * range and on the same side of 1, so no partial product overshoots the result. */
struct factor {
    double scale, boost;
};

static inline double with_factor(struct factor factor, double value) {
    return value * factor.scale * factor.boost * factor.boost;
}

/* Sets parameter `scale` and the next, the boost, to each row's factor: 0 if its upstream gradient
 * is 0, and otherwise NaN if its total weight is NaN. `weights` has those totals, or is NULL for
 * all ones. Tells whether any factor is other than 0. */
bool set_factors(const struct call *call, struct panel *panel, const double *weights, int scale);

/* Writes the gradient of one softmax by the formula in kernels.h. The maximum, intercept and offset
 * must be set, and `weights` is as for set_factors. */
void write_softmax_gradient(const struct call *call, struct panel *panel, const double *weights,
                            double slope);
