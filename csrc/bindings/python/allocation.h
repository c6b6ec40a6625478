/* Memory for fresh results. */
#pragma once

#include "bindings/python/dtypes.h"

#include "api/call.h"

bool prepare_allocation(void);

/* Makes an ordinary array that owns its data, with the descriptor's dtype, shape and dense strides,
 * and sets the descriptor's data and flags. The array is zeroed, and flagged ZEROED, only if it is
 * large enough for new pages to give the zeros for free, and `zeroing` says that they help. */
PyObject *allocate(ascend_ops_array *array, enum zeroing zeroing);

/* As allocate, but the descriptor may have any strides. They are replaced with the new array's own,
 * which are dense and keep the order of the axes in memory. */
PyObject *allocate_like(ascend_ops_array *array);
