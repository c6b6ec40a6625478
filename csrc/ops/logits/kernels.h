/* math/logits.h explains the quantities. */
#pragma once

#include "engine/dispatch.h"
#include "engine/kernel_calls.h"

/* Operands. */
enum { LOGITS_MODEL, LOGITS_TARGET, LOGITS_MODEL_GRADIENT, LOGITS_TARGET_GRADIENT };

/* A row's parameters. Its gradients are multiplied by the scale once and by the boost twice, as
 * that product may be out of range where a gradient is not. */
enum {
    ROW_MODEL_MAX,
    ROW_TARGET_MAX,
    ROW_CENTRE,
    ROW_KL,
    ROW_WEIGHT, /* W */
    ROW_GRADIENT_SCALE,
    ROW_GRADIENT_BOOST,
    ROW_PARAMETERS,
};

/* The accumulators of `sums`. Those of `maxima` are numbered as the operands are. */
enum { SUM_WEIGHT, SUM_FIRST, SUM_SECOND, LOGITS_SUMS };

struct logits_options {
    double temperature;
    bool recentred; /* some ROW_CENTRE may be other than 0 */
};

/* For each row that is `pending`, turns its sums into ROW_KL and ROW_WEIGHT, moves ROW_CENTRE to
 * where the two distributions have equal mass, and leaves it pending only if the KL lost too many
 * digits. */
struct logits_finish_call {
    ptrdiff_t rows;
    ptrdiff_t pitch;
    const double *totals;
    double *parameters;
    uint8_t *pending;
};

struct logits_kernels {
    column_kernel *maxima;
    column_kernel *sums;
    void (*finish)(const struct logits_finish_call *call);
    column_kernel *gradients; /* reads no vector of columns whose scales are all 0 */
};
DECLARE_KERNELS(logits)
