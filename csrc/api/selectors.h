/* Checks of masks, indices and labels, for which only some values of a dtype are valid. */
#pragma once

#include "api/call.h"

#include <math.h>

/* From this size on, a float dtype skips integers, so an index that was stored in it may have been
 * rounded to another. */
double first_inexact_index(enum dtype type);

static inline bool is_exact_index(double value, double first_inexact) {
    return fabs(value) < first_inexact && (double)(int64_t)value == value;
}

/* Checks that a mask holds only 0 and 1, and that float indices and labels are exact. */
bool check_selectors(struct call *call);
