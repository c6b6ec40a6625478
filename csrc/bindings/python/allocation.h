/* Memory for fresh results. */
#pragma once

#include "bindings/python/dtypes.h"

#include "api/call.h"

bool prepare_allocation(void);

/* Makes an ordinary array that owns its data, with the descriptor's dtype, shape and dense strides,
 * and sets the descriptor's data and flags. It is zeroed only where that is free and pays. */
PyObject *allocate(ascend_ops_array *array, enum zeroing zeroing);

/* The same, but the descriptor's strides may be any, and are replaced with dense ones in the same
 * order. They belong to the new array. */
PyObject *allocate_like(ascend_ops_array *array);
