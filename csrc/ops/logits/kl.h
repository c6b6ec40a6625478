/* KL as a function of rows, which js.c and compare.c use too. */
#pragma once

#include "ops/logits/steps.h"

/* KL(target || model), and KL(model || target). */
extern const struct row_function KL_OF_ROWS, REVERSE_KL_OF_ROWS;
