#pragma once

#include "runtime/layout.h"

/* Both take the operands x, target, the mask if there is one, then the result, and return false if
 * there is no memory for scratch. */

bool op_kl_div_terms(struct layout *layout, enum dtype precision, bool log_target);

/* Sums over the layout's reduced axes and divides by `divisor`, or, if that is DIVIDE_BY_COUNT, by
 * the number of terms inside the mask. */
enum { DIVIDE_BY_COUNT = -1 };
bool op_kl_div_sums(struct layout *layout, enum dtype precision, bool log_target,
                    ptrdiff_t divisor);
