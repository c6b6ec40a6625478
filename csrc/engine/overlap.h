/* Whether arrays have bytes in common. That is a hard problem for strides in general, so each
 * answer is true if a search of bounded length cannot rule it out. */
#pragma once

#include "engine/layout.h"

bool arrays_may_overlap(const ascend_ops_array *a, const ascend_ops_array *b);

/* Whether two elements of one array may have a byte in common. */
bool array_may_overlap_itself(const ascend_ops_array *array);
